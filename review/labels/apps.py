from typing import Any

from django.apps import AppConfig

from review.criteria.signals import version_published


class LabelsConfig(AppConfig):
    name = "review.labels"
    label = "labeling"  # Tables and released migrations carry this name.

    def ready(self) -> None:
        version_published.connect(_move_reviews)


def _move_reviews(actor: Any, version: Any, **_: Any) -> None:
    from review.labels.unstarted import move_unstarted  # It needs the models.

    move_unstarted(actor, version, version.workspace.reviews.all())
