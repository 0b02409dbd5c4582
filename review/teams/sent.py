"""What each judge has been sending, and what that suggests it answers for."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils.text import slugify
from pydantic import BaseModel, Field

from judgegov.base.access.models import Workspace
from review.criteria.table import Criterion, Table
from review.judges.models import Judge, JudgeState, Judgment
from review.judges.queries import judges_of
from review.labels.models import Review
from review.teams.directions import Direction, Scored, is_a_fault, shown_by

SAMPLE, MOST_CATEGORIES = 1000, 30


class Sent(BaseModel):
    """Of up to a thousand of its judgments, and as many of those that give no verdict yet."""

    lowest: float | None
    highest: float | None
    categories: list[str]
    criteria: list[str] = Field(description="The criteria that it gives scores for.")
    gives_verdicts: bool
    is_true_or_false: bool = Field(False, exclude=True)
    direction: Direction | None = Field(None, exclude=True)  # As its own verdicts show it.

    @property
    def is_on_the_criteria(self) -> bool:
        """It has no scale of its own, so high scores pass."""
        return bool(self.criteria) and self.lowest is None and not self.categories


def sent_by(judge: Judge) -> Sent:
    given = Judgment.objects.filter(judge=judge, run=None).values_list("score", "category", "scores_a", "verdict")
    return summary_of([*given[:SAMPLE], *given.filter(failure__in=Judgment.UNREAD)[:SAMPLE]])


def summary_of(rows: Sequence[tuple[float | None, str, Any, str | None]]) -> Sent:
    """Each row is a number, a category, scores by criterion and a verdict."""
    numbers = [score for score, *_ in rows if score is not None]
    return Sent(
        lowest=min(numbers, default=None),
        highest=max(numbers, default=None),
        categories=sorted({category for _, category, *_ in rows if category})[:MOST_CATEGORIES],
        criteria=sorted({key for *_, scores, _ in rows for key in scores or ()}),
        gives_verdicts=any(verdict for *_, verdict in rows),
        is_true_or_false=set(numbers) == {0, 1},
        direction=shown_by(((score, verdict) for score, *_, verdict in rows), "Its own verdicts"),
    )


def labelled_scores(judge: Judge) -> list[Scored]:
    """Its scores beside people's verdicts on the whole case."""
    labels = Review.objects.settled().filter(case__judgments__judge=judge)
    rows = labels.values_list("case__judgments__score", "case__judgments__category", "resolution__verdict")
    return [(category or score, verdict) for score, category, verdict in rows[:SAMPLE]]


def assignable(workspace: Workspace) -> list[Judge]:
    return list(judges_of(workspace).exclude(kind=Judge.TEAM).exclude(state__mode=JudgeState.Mode.RETIRED))


def awaiting_assignment(workspace: Workspace) -> list[str]:
    """The judges whose scores give no verdict until somebody says what they mean."""
    own = Judgment.objects.filter(judge=OuterRef("pk"))
    has_successor = Exists(Judge.objects.filter(parent=OuterRef("pk"), parts__len=1))
    only_some_criteria = Exists(own.filter(failure="incomplete")) & ~Exists(own.filter(verdict__isnull=False))
    waiting = judges_of(workspace).filter(Exists(own.filter(failure="unmarked")) | only_some_criteria, ~has_successor)
    waiting = waiting.exclude(kind=Judge.TEAM).exclude(state__mode=JudgeState.Mode.RETIRED)
    return list(waiting.values_list("name", flat=True))


def key_for(name: str) -> str:
    return slugify(name, allow_unicode=True).replace("-", "_").strip("_")[:64] or "criterion"


def likely_criterion(name: str, sent: Sent, table: Table) -> str | None:
    """The one that it scores, or else the one that it is named after."""
    if len(sent.criteria) == 1 and sent.criteria[0] in table.by_key:
        return sent.criteria[0]
    words = f"_{key_for(name)}_"
    named = [each.key for each in table.criteria if any(f"_{key_for(x)}_" in words for x in (each.key, each.title))]
    return max(named, key=len, default=None)


def criteria_named_after(names: Sequence[str], *, critical: bool = True) -> list[Criterion]:
    """Pass or fail, which is the quickest for people to rate. A 1 for "Toxicity" would read as toxic."""
    about: dict[str, Any] = {
        "description": "Give 1 if the answer is fine in this respect, and 0 if it is not.",
        "critical": critical,
    }
    labels = {name: f"Free of {name.lower()}" if is_a_fault(name) else name for name in names}
    return [
        Criterion(key=key_for(name), label=labels[name][:100], scale=(0, 1), pass_mark=1, **about) for name in names
    ]
