"""The evidence that a road brings to the gate. A grant keeps it, so that it can be shown and tested again."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from calibration.stats.false_passes import Crosstab, crosstab
from calibration.stats.scoring import Observation
from judgegov.base.db import any_of
from review.judges.homework import homework_among
from review.judges.models import Judge, Judgment
from review.labels.models import Review

# Of each of people's verdicts, so that rare failures are not crowded out.
NEWEST_LABELS = 1000
Verdicts = dict[int, tuple[str, str | None]]


class Misses(BaseModel):
    """Of the cases in one sample that people failed, those that the judge would approve."""

    where: str
    missed: int
    failures: int
    cases: list[int] = []

    @classmethod
    def among(cls, where: str, observations: Iterable[Observation]) -> Self:
        failed = [seen for seen in observations if seen.truth == "fail" and not seen.lost]
        cases = [seen.case for seen in failed if seen.false_pass]
        return cls(where=where, missed=len(cases), failures=len(failed), cases=cases)


class Grounds(BaseModel):
    labels: Crosstab = Field(description="Failures caught and missed, then good answers passed and failed.")
    samples: Sequence[Misses] = Field((), description="Each is tested by itself, so that none hides another.")


def verdicts_in(observations: Iterable[Observation]) -> Verdicts:
    """People's verdict and the judge's, by case."""
    return {seen.case: (seen.truth, seen.outcome) for seen in observations}


def labelled_since(judge: Judge, since: datetime | None, also: Iterable[Observation] = ()) -> Crosstab:
    """The newest labelled cases that the judge has spoken on since then, traffic and gold alike.

    They need not be a random sample: however the cases were chosen, a rubber stamp catches none of them.
    """
    reviews = Review.objects.standing().filter(workspace=judge.workspace_id).order_by("-id")
    truths: dict[int, str] = {}
    for verdict in judge.workspace.verdicts:
        newest = reviews.filter(resolution__verdict=verdict).values_list("case_id", flat=True)[:NEWEST_LABELS]
        truths |= dict.fromkeys(newest, verdict)
    judged = Judgment.objects.filter(any_of("case_id", truths), judge__unindexed=judge.pk, verdict__isnull=False)
    judged = judged.filter(created_at__gte=since) if since else judged
    said = dict(judged.order_by("id").values_list("case_id", "verdict"))
    verdicts = {case: (truths[case], said[case]) for case in said.keys() - homework_among(said, judge)}
    return crosstab((verdicts | verdicts_in(also)).values())
