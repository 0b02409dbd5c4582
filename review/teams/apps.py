from typing import Any

from django.apps import AppConfig

from review.criteria.signals import criteria_published


class TeamsConfig(AppConfig):
    name = "review.teams"

    def ready(self) -> None:
        criteria_published.connect(_follow)


def _follow(actor: Any, workspace: Any, **_: Any) -> None:
    from review.teams.actions import follow_criteria  # Too much for every command to load.

    follow_criteria(actor, workspace)
