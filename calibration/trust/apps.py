from django.apps import AppConfig
from django.db.models.signals import post_migrate


class TrustConfig(AppConfig):
    name = "calibration.trust"

    def ready(self) -> None:
        post_migrate.connect(_retest, sender=self)


def _retest(**arguments: object) -> None:
    from calibration.trust.upgrading import retest_certificates  # Only an upgrade should pay for these imports.

    retest_certificates(**arguments)
