"""A judge that is made of a judge for each criterion. Its verdict follows the criteria table, as one judge's does."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import QuerySet

from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from review.criteria.rules import derive_verdict, failed_critical
from review.criteria.table import Criterion, Table
from review.judges.authority_models import Suspension
from review.judges.judgments import Judged
from review.judges.kinds.composite import Composite
from review.judges.models import Judge, Judgment

Row = Mapping[str, Any]
_READ = ("case_id", "judge_id", "repeat", "verdict", "failure", "scores_a", "confidence", "evidence_found")


class Word(NamedTuple):
    """A member's word on its criterion: a score on the table's scale, or why there is none."""

    score: float | None = None
    failure: str = ""
    rows: Sequence[Row] = ()


class Outcome(NamedTuple):
    verdict: str | None = None
    failure: str = ""


def team_verdict(
    table: Table, words: Mapping[str, Word | None], suspended: Collection[str], *, final: bool
) -> Outcome | None:
    """`words` has each criterion with a judge, and None where that has not spoken. None means that it is too early.

    A suspended judge's word can keep a case from being approved, but can't approve or reject one.
    """
    trusted = {key: word for key, word in words.items() if key not in suspended}
    scores = _scores(trusted)
    if failed_critical(table, scores):
        return Outcome("fail")
    if failure := next((word.failure for word in trusted.values() if word and word.failure), ""):
        return Outcome(failure=failure)
    if None in trusted.values() and not final:
        return None
    verdict = derive_verdict(table, None, scores)
    if verdict == "fail":
        return Outcome("fail")
    if unheard := {criterion.key for criterion in table.critical} - scores.keys():
        return Outcome(failure="suspended" if unheard & set(suspended) else "incomplete")
    if verdict is None or derive_verdict(table, None, _scores(words)) == "fail":
        return Outcome(failure="suspended" if suspended else "incomplete")
    return Outcome("pass")


def _scores(words: Mapping[str, Word | None]) -> dict[str, float]:
    return {key: word.score for key, word in words.items() if word and word.score is not None}


def word_of(member: Judge, criterion: Criterion, rows: Sequence[Row]) -> Word | None:
    """From its judgments of one case, oldest first. A verdict alone stands for the pass mark or the lowest score."""
    latest = {row["repeat"]: row for row in rows}
    if failure := next((row["failure"] for row in latest.values() if row["failure"]), ""):
        return Word(failure=failure)
    if len(latest) < member.required_repeats:
        return None
    given = [row for row in rows if row["verdict"]]
    if len({row["verdict"] for row in given}) > 1:
        return Word(failure="unstable")
    passes, own = given[0]["verdict"] == "pass", member.table.by_key[criterion.key]
    scores = [score for row in given if (score := (row["scores_a"] or {}).get(criterion.key)) is not None]
    same_scale = (own.scale, own.pass_mark) == (criterion.scale, criterion.pass_mark)
    if scores and same_scale and (min(scores) >= criterion.pass_mark) == passes:
        return Word(min(scores), rows=given)
    # Under the pass mark even where that is the lowest score, so that a fail is never read as a pass.
    return Word(criterion.pass_mark if passes else min(criterion.scale[0], criterion.pass_mark - 1e-6), rows=given)


class Team(Composite):
    def derive(self, heard: Sequence[Judged]) -> list[Judged]:
        return [each for run, case_ids in self.cases_by_run(heard).items() for each in self._judge(case_ids, run)]

    def settle(self, case_ids: Collection[int]) -> list[Judged]:
        return self._judge(case_ids, None, final=True)

    @cached_property
    def suspended(self) -> set[str]:
        return {criterion for (criterion,) in _suspended(self.judge.workspace_id)}

    def _judge(self, case_ids: Collection[int], run_id: int | None, *, final: bool = False) -> list[Judged]:
        table, members, rows = self.judge.table, self.judge.members, self._rows(case_ids, run_id)
        judged: list[Judged] = []
        for case_id in sorted(case_ids):
            words = {key: word_of(each, table.by_key[key], rows[case_id, each.pk]) for key, each in members.items()}
            outcome = team_verdict(table, words, self.suspended, final=final) if any(words.values()) else None
            if outcome is None:
                continue
            trusted = {key: word for key, word in words.items() if word and key not in self.suspended}
            anew, before = _judgments(table, outcome, trusted), rows[case_id, self.judge.pk]
            if not before or _is_news(anew[0], before[-1]):
                common = {"case_id": case_id, "judge_id": self.judge.pk, "run_id": run_id}
                judged += [(fields | common, None) for fields in anew]
        return judged

    def _rows(self, case_ids: Collection[int], run_id: int | None) -> dict[tuple[int, int], list[Row]]:
        """A run can't ask recorded members afresh unless all are, so there their standing judgments take part."""
        members = self.judge.members.values()
        standing = [each.pk for each in members if each.is_recorded and not self.judge.is_recorded] if run_id else []
        fresh = [pk for pk in (self.judge.pk, *self.judge.parts) if pk not in standing]
        rows: dict[tuple[int, int], list[Row]] = defaultdict(list)
        for judge_ids, run in ((fresh, run_id), (standing, None)):
            if judge_ids:
                for values in _in_run(case_ids, judge_ids, run) if run else _standing(case_ids, judge_ids):
                    row = dict(zip(_READ, values, strict=True))
                    rows[row["case_id"], row["judge_id"]].append(row)
        return rows


def _in_run(case_ids: Collection[int], judge_ids: Collection[int], run_id: int | None = None) -> QuerySet[Any]:
    found = Judgment.objects.filter(any_of("case_id", case_ids), any_of("judge__unindexed", judge_ids), run=run_id)
    return found.order_by("id").values_list(*_READ)


# These are asked for every posted case.
@composed_once
def _standing(case_ids: Collection[int], judge_ids: Collection[int]) -> QuerySet[Any]:
    return _in_run(case_ids, judge_ids)


@composed_once
def _suspended(workspace_id: int) -> QuerySet[Any]:
    open_ones = Suspension.objects.filter(workspace=workspace_id, lifted_at=None)
    return open_ones.exclude(criterion="").values_list("criterion")


def _is_news(anew: Row, before: Row) -> bool:
    """A late member that agrees with a pass may still be unsure of it, or quote what is not in the case."""
    doubts = ("confidence", "evidence_found") if anew["verdict"] == "pass" else ()
    return any(anew[name] != before[name] for name in ("verdict", "failure", *doubts))


def _confidence(verdict: str | None, rows: Sequence[Row]) -> float | None:
    """A fail is as sure as its surest member. A pass is as sure as its least sure, so unknown if one doesn't say."""
    stated = [row["confidence"] for row in rows if row["verdict"] == verdict and row["confidence"] is not None]
    if verdict != "pass":
        return max(stated, default=None)
    return None if any(row["confidence"] is None for row in rows) else min(stated, default=None)


def _judgments(table: Table, outcome: Outcome, words: Mapping[str, Word]) -> list[dict[str, Any]]:
    """One for each repeat that all its members have made."""
    scores, rows = _scores(words), [row for word in words.values() for row in word.rows]
    failed = [key for key, score in scores.items() if score < table.by_key[key].pass_mark]
    quotes = {row["evidence_found"] for row in rows}
    fields = {
        **outcome._asdict(),
        "scores_a": {key: max(score, table.by_key[key].scale[0]) for key, score in scores.items()} or None,
        "criteria": failed,
        "failed_critical": failed_critical(table, scores),
        "confidence": _confidence(outcome.verdict, rows),
        "evidence_found": False if False in quotes else True if quotes == {True} else None,
    }
    repeats = min((len({row["repeat"] for row in word.rows}) for word in words.values() if word.rows), default=1)
    return [fields | {"repeat": repeat} for repeat in range(repeats if outcome.verdict else 1)]
