"""The evidence that a road brings to the gate. A grant keeps it, so that it can be shown and tested again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import Self

from pydantic import BaseModel, Field

from calibration.stats.false_passes import Crosstab, crosstab
from calibration.stats.scoring import JudgeAnswer, Observation
from judgegov.base.db import any_of
from review.authority.state import Authority, critical_members
from review.criteria.table import Criterion
from review.judges.homework import homework_among
from review.judges.models import Judge, Judgment
from review.labels.by_criterion import CriterionLabels
from review.labels.models import Review

# Of each of people's verdicts, so that rare failures are not crowded out.
NEWEST_LABELS = 1000
# A case, its resolution, and people's verdict on it.
Labelled = tuple[int, int | None, str | None]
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
    members: dict[str, "Grounds"] = Field({}, description="Of a team: those of each critical criterion's judge.")

    def all_samples(self) -> list[Misses]:
        """Its own, then those of each member."""
        samples = list(self.samples)
        for key, own in self.members.items():
            samples += [each.model_copy(update={"where": f"{each.where}, on {key}"}) for each in own.samples]
        return samples

    def with_member(self, criterion: str, grounds: "Grounds") -> Self:
        return self.model_copy(update={"members": self.members | {criterion: grounds}})


def verdicts_in(observations: Iterable[Observation]) -> Verdicts:
    """People's verdict and the judge's, by case."""
    return {seen.case: (seen.truth, seen.outcome) for seen in observations}


def truths_for(judge: Judge, labelled: Iterable[Labelled]) -> dict[int, str]:
    """What the judge is measured against, by case: people's verdict on its criterion, or else on the case."""
    settled = [(case, resolution, verdict) for case, resolution, verdict in labelled if resolution and verdict]
    if not judge.criterion:
        return {case: verdict for case, _, verdict in settled}
    return CriterionLabels({case: resolution for case, resolution, _ in settled}).on(judge.table.criteria[0])


def observe(
    judge: Judge, truths: Mapping[int, str], *, since: datetime | None = None, run_id: int | None = None
) -> list[Observation]:
    """The labelled cases that it has a verdict on, leaving out those that shaped it."""
    judged = Judgment.objects.filter(any_of("case_id", truths), any_of("judge__unindexed", judge.line), run=run_id)
    judged = judged.filter(created_at__gte=since) if since else judged
    votes = defaultdict(list)
    for case, verdict in judged.filter(verdict__isnull=False).values_list("case_id", "verdict"):
        votes[case].append(JudgeAnswer(verdict))
    fair = sorted(votes.keys() - homework_among(votes, judge))
    return [Observation(case, truths[case], tuple(votes[case])) for case in fair]


def observe_on(
    judge: Judge, criterion: Criterion, truths: Mapping[int, str], *, since: datetime | None = None
) -> list[Observation]:
    """A judge of the whole case caught a failure on this criterion only if its score for this criterion says so."""
    if judge.criterion:
        return observe(judge, truths, since=since)
    scored = Judgment.objects.filter(any_of("case_id", truths), judge__unindexed=judge.pk, run=None)
    lowest: dict[int, float] = {}
    for case, scores in scored.values_list("case_id", "scores_a"):
        if (score := (scores or {}).get(criterion.key)) is not None:
            lowest[case] = min(score, lowest.get(case, score))
    return [
        Observation(case, truths[case], (JudgeAnswer("pass" if lowest[case] >= criterion.pass_mark else "fail"),))
        for case in sorted(lowest.keys() - homework_among(lowest, judge))
    ]


def of_members(
    team: Judge, where: str, sample: Mapping[int, int], *, run_id: int | None = None, since_suspension: bool = False
) -> dict[str, Grounds]:
    """The grounds of each critical criterion's judge, from one sample of resolutions by case. One label serves all."""
    if not (members := critical_members(team)):
        return {}
    authority, labels, found = Authority(team.workspace), CriterionLabels(sample), {}
    for key, member in members.items():
        since = suspension.created_at if (suspension := authority.last_suspension(key)) else None
        truths, own_run = labels.on(member.table.criteria[0]), None if member.is_recorded else run_id
        seen = observe(member, truths, since=since if since_suspension else None, run_id=own_run)
        found[key] = Grounds(labels=labelled_since(member, since, seen), samples=[Misses.among(where, seen)])
    return found


def labelled_since(judge: Judge, since: datetime | None, also: Iterable[Observation] = ()) -> Crosstab:
    """The newest labelled cases that the judge has spoken on since then, traffic and gold alike.

    They need not be a random sample: however the cases were chosen, a rubber stamp catches none of them.
    """
    reviews = Review.objects.standing().filter(workspace=judge.workspace_id).order_by("-id")
    rows = reviews.values_list("case", "resolution", "resolution__verdict")
    newest = (rows.filter(resolution__verdict=verdict)[:NEWEST_LABELS] for verdict in judge.workspace.verdicts)
    truths = truths_for(judge, chain.from_iterable(newest))
    judged = Judgment.objects.filter(any_of("case_id", truths), any_of("judge__unindexed", judge.line))
    judged = judged.filter(verdict__isnull=False)
    judged = judged.filter(created_at__gte=since) if since else judged
    said = dict(judged.order_by("id").values_list("case_id", "verdict"))
    verdicts = {case: (truths[case], said[case]) for case in said.keys() - homework_among(said, judge)}
    return crosstab((verdicts | verdicts_in(also)).values())
