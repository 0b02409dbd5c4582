from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate

from review.routing.signals import audit_answered


class TrustConfig(AppConfig):
    name = "calibration.trust"

    def ready(self) -> None:
        post_migrate.connect(_retest, sender=self)
        audit_answered.connect(_act)


# These import what they call only when it is needed, since that is too much for every command to load.


def _retest(**arguments: Any) -> None:
    from calibration.trust.upgrading import retest_certificates

    retest_certificates(**arguments)


def _act(workspace_id: int, in_turn: bool, overturns: bool, **_: Any) -> None:
    from calibration.trust.tasks import act_on_overturn, act_on_review
    from judgegov.base.tasks import wake

    if in_turn:
        wake(act_on_review, workspace_id)
    if overturns:
        wake(act_on_overturn, workspace_id)
