"""The failures that a judge let through, as those who sign for it are shown them."""

from typing import NamedTuple

from calibration.stats.rates import Rate, rate
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.db import any_of
from review.authority.grounds import Grounds
from review.cases.models import Case
from review.labels.blindness import masked

MOST_LISTED = 20


class ShownMisses(NamedTuple):
    where: str
    share: Rate
    cases: list[Case]

    @property
    def unlisted(self) -> int:
        return self.share.count - len(self.cases)


def shown_misses(actor: Actor, workspace: Workspace, grounds: Grounds | None) -> list[ShownMisses]:
    """Cases of a sealed set, and those that this person may still have to rate, are counted but not named."""
    if grounds is None or workspace.is_pairwise:
        return []
    visible = Case.objects.filter(workspace=workspace, sealed=False).exclude(masked(actor, workspace)).order_by("id")
    return [
        ShownMisses(
            each.where, rate(each.missed, each.failures), list(visible.filter(any_of("id", each.cases))[:MOST_LISTED])
        )
        for each in grounds.all_samples()
    ]
