"""A cascade as it is stored, and what it reads of each of its judges."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from math import log, nan
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np
from django.db.models import QuerySet
from pydantic import BaseModel

from calibration.stats.risk import Regression
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from review.criteria.rules import score_margin
from review.judges.models import Judge, Judgment

Row = Mapping[str, Any]
Rows = dict[tuple[int, int], list[Row]]
_READ = (
    *("case_id", "judge_id", "order", "repeat", "verdict", "failure", "confidence", "score", "scores_a", "scores_b"),
    *("criteria", "failed_critical", "evidence_found", "served_model"),
)
_SIDE = {"pass": 1, "a": 1, "tie": 0, "fail": -1, "b": -1}
# Stored regressions have a number for each of these, for each judge, so the list can never change.
INPUTS = ("side", "tie", "confidence", "margin", "score")


class StoredRegression(BaseModel, frozen=True):
    intercept: float
    slopes: list[float]
    centres: list[float]
    lows: list[float]
    highs: list[float]
    spreads: list[float]

    @classmethod
    def of(cls, fitted: Regression) -> Self:
        return cls(**{name: np.asarray(value).tolist() for name, value in fitted._asdict().items()})

    def restored(self) -> Regression:
        return Regression(self.intercept, *(np.array(getattr(self, name)) for name in Regression._fields[1:]))


class Stage(BaseModel, frozen=True):
    judge_id: int
    orders: int  # In how many its judge saw the pairs that it was fitted on.
    regressions: dict[str, StoredRegression]  # By verdict, over the inputs of this judge and those before it.


class CascadeSettings(BaseModel, frozen=True):
    stages: list[Stage]
    sure_from: dict[str, float]  # By verdict.


class Hearing(NamedTuple):
    """What one judge has said of one case."""

    given: Sequence[Row] = ()
    failure: str = ""
    has_begun: bool = False
    has_ended: bool = False

    @property
    def is_whole(self) -> bool:
        return self.has_ended and not self.failure

    def inputs(self, judge: Judge) -> list[float]:
        """As in `INPUTS`. Each is NaN unless all its judgments say it. Positive leans to `pass`, or to answer A."""
        if not self.is_whole:
            return [nan] * len(INPUTS)
        return [fmean(column) for column in zip(*(_inputs(judge, row) for row in self.given), strict=True)]


def _inputs(judge: Judge, row: Row) -> tuple[float, ...]:
    side, chance = _SIDE.get(row["verdict"], nan), row["confidence"]
    chance = nan if chance is None else min(max(chance, 1e-5), 1 - 1e-5)
    margin = score_margin(judge.table, row["scores_a"], row["scores_b"]) if row["scores_a"] else nan
    score = nan if row["score"] is None else row["score"]
    return side, row["verdict"] == "tie", side * log(chance / (1 - chance)), margin, score


def hear(judge: Judge, orders: int, rows: Sequence[Row]) -> Hearing:
    """From its judgments, oldest first. A bare score needs no pass mark here: the labels say what it means."""
    latest = {(row["order"], row["repeat"]): row for row in rows}
    failures = [row["failure"] for row in latest.values() if row["failure"] not in ("", "unmarked")]
    given = [row for row in rows if row["failure"] in ("", "unmarked")]
    if (pinned := judge.state.pinned_model) and not {row["served_model"] for row in given} <= {"", pinned}:
        failures.append("other_model")
    has_ended = len({order for order, _ in latest}) >= orders and len(latest) >= orders * judge.required_repeats
    return Hearing(given, next(iter(failures), ""), bool(rows), has_ended)


def rows_of(case_ids: Collection[int], judge_ids: Collection[int], run_id: int | None = None) -> Rows:
    """Judgments by (case, judge), oldest first."""
    rows: Rows = defaultdict(list)
    for values in _in_run(case_ids, judge_ids, run_id) if run_id else _standing(case_ids, judge_ids):
        rows[values[:2]].append(dict(zip(_READ, values, strict=True)))
    return rows


def _in_run(case_ids: Collection[int], judge_ids: Collection[int], run_id: int | None = None) -> QuerySet[Any]:
    found = Judgment.objects.filter(any_of("case_id", case_ids), any_of("judge__unindexed", judge_ids), run=run_id)
    return found.order_by("id").values_list(*_READ)


_standing = composed_once(_in_run)  # For every posted case.
