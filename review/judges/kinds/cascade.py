"""A judge that asks others in turn, until one stage is sure. If none is, routing sends its best guess to people."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from calibration.stats.cascade import chances
from calibration.stats.risk import Regression
from review.judges.judgments import Judged
from review.judges.kinds.composite import Composite
from review.judges.kinds.stages import CascadeSettings, Hearing, Row, Rows, hear, rows_of
from review.judges.models import Judge

_NEWS = ("verdict", "failure", "confidence", "failed_critical", "evidence_found", "order", "repeat")


class Progress(NamedTuple):
    """How far a case has come: the stages that it has reached, and what the last of them makes of it."""

    hearings: Sequence[Hearing]
    verdict: str
    confidence: float
    is_sure: bool


class Cascade(Composite):
    def derive(self, heard: Sequence[Judged]) -> list[Judged]:
        return [each for run, case_ids in self.cases_by_run(heard).items() for each in self._judge(case_ids, run)]

    def settle(self, case_ids: Collection[int]) -> list[Judged]:
        return self._judge(case_ids, None, final=True)

    def reached(self, case_ids: Collection[int], run_id: int | None = None) -> dict[int, list[tuple[Judge, Hearing]]]:
        """By case, the judges whose word counts, up to the first that is sure or has yet to speak."""
        rows = self._rows(case_ids, run_id)
        found: dict[int, list[tuple[Judge, Hearing]]] = {case_id: [] for case_id in case_ids}
        for case_id in case_ids:
            for each in zip(self.judge.stages, self._progress(case_id, rows).hearings, strict=False):
                found[case_id].append(each)
                if not each[1].has_begun:
                    break
        return found

    @cached_property
    def settings(self) -> CascadeSettings:
        return CascadeSettings(**self.judge.settings)

    @cached_property
    def _regressions(self) -> list[list[Regression]]:
        return [[stage.regressions[each].restored() for each in self._verdicts] for stage in self.settings.stages]

    @cached_property
    def _verdicts(self) -> list[str]:
        return sorted(self.settings.sure_from)

    def _progress(self, case_id: int, rows: Rows) -> Progress:
        """What a judge has not said counts as the worst that it could have said, so no case is surer for it."""
        hearings, inputs = [], []
        for judge, stage, regressions in zip(self.judge.stages, self.settings.stages, self._regressions, strict=True):
            hearings.append(hearing := hear(judge, stage.orders, rows[case_id, judge.pk]))
            inputs += hearing.inputs(judge)
            [chance] = chances(regressions, np.array([inputs], float))
            verdict, confidence = self._verdicts[chance.argmax()], round(float(chance.max()), 6)
            if is_sure := hearing.is_whole and confidence >= self.settings.sure_from[verdict]:
                break
        return Progress(hearings, verdict, confidence, is_sure)

    def _judge(self, case_ids: Collection[int], run_id: int | None, *, final: bool = False) -> list[Judged]:
        rows = self._rows(case_ids, run_id)
        judged: list[Judged] = []
        for case_id in sorted(case_ids):
            progress = self._progress(case_id, rows)
            has_begun = any(each.has_begun for each in progress.hearings)
            if not (all(each.has_ended for each in progress.hearings) or (final and has_begun)):
                continue
            anew, before = _judgments(progress), rows[case_id, self.judge.pk]
            if not before or any(anew[-1][name] != before[-1][name] for name in _NEWS):
                common = {"case_id": case_id, "judge_id": self.judge.pk, "run_id": run_id}
                judged += [(fields | common, None) for fields in anew]
        return judged

    def _rows(self, case_ids: Collection[int], run_id: int | None) -> Rows:
        """A run can't ask recorded judges afresh unless all are, so there their standing judgments take part."""
        mixed = run_id and not self.judge.is_recorded
        standing = [each.pk for each in self.judge.stages if mixed and each.is_recorded]
        rows = rows_of(case_ids, [pk for pk in (self.judge.pk, *self.judge.parts) if pk not in standing], run_id)
        if standing:
            rows.update(rows_of(case_ids, standing))
        return rows


def _judgments(progress: Progress) -> list[dict[str, Any]]:
    """One for each order and repeat that all the judges behind the verdict have made."""
    whole = [each.given for each in progress.hearings if each.is_whole]
    if not progress.is_sure and len(whole) < len(progress.hearings):
        failure = next((each.failure for each in progress.hearings if each.failure), "no_verdict")
        return [dict.fromkeys(_NEWS) | {"failure": failure, "failed_critical": [], "order": "ab", "repeat": 0}]
    said = [row for given in whole for row in given]
    agreeing = [row for row in said if row["verdict"] == progress.verdict]
    quotes = {row["evidence_found"] for row in agreeing}
    fields = {
        "verdict": progress.verdict,
        "failure": "",
        "confidence": progress.confidence,
        "criteria": _named(agreeing, "criteria"),
        # No other judge outweighs a critical failure of the answer that is approved. In a pair it is the winner's.
        "failed_critical": _named(said if progress.verdict == "pass" else agreeing, "failed_critical"),
        "evidence_found": False if False in quotes else True if quotes == {True} else None,
    }
    orders, repeats = (min(len({row[name] for row in given}) for given in whole) for name in ("order", "repeat"))
    return [fields | {"order": order, "repeat": repeat} for repeat in range(repeats) for order in ("ab", "ba")[:orders]]


def _named(rows: Sequence[Row], field: str) -> list[str]:
    return sorted({key for row in rows for key in row[field]})
