"""Fit a cascade on a gold set, and save it as a judge. The fit sends nothing to any model."""

from collections.abc import Sequence
from statistics import fmean, median_low

import numpy as np

from calibration.cascades.report import CascadePoint, CascadeReport, CascadeRequest, CascadeSetup
from calibration.stats.cascade import CascadeTable, Setup, Stages, best_of
from calibration.stats.rates import rate
from calibration.stats.risk import ErrorLimit
from calibration.trust.labels import gold_history
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import leak_target
from calibration.trust.slices import verdicts_of
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.db import any_of
from judgegov.base.errors import Conflict, Refused
from judgegov.base.jobs.tasks import Report
from judgegov.base.policies.queries import current
from review.calls.batches import fill_missing
from review.calls.failures import UNHEARD
from review.calls.queries import mean_call_cost
from review.calls.runner import finish
from review.cases.models import CaseText
from review.judges.actions import register_judge
from review.judges.homework import homework_among
from review.judges.kinds.stages import CascadeSettings, Hearing, Stage, StoredRegression, hear, rows_of
from review.judges.models import Judge, JudgeState
from review.judges.queries import find_judge

LEAST_CASES, LEAST_OF_EACH = 30, 5
# The cases that a judge was asked about may be the hard ones, so it must have judged nearly all.
LEAST_JUDGED = 0.8


def fit_cascade(*, actor: Actor, workspace: Workspace, request: CascadeRequest) -> CascadeReport:
    require(actor, Ability.MANAGE if request.name else Ability.READ, workspace)
    fit = CascadeFit(workspace, request)
    curves = fit.table.curves()
    best = {stages: best_of(curve, request.review_cost) for stages, curve in curves.items()}
    everyone = tuple(range(len(fit.judges)))
    ranked = _ranked(best, request.review_cost)
    chosen = ranked[0] if request.review_cost is not None and best[ranked[0]] else everyone
    setups = {stages: fit.describe(stages, best[stages], curves[stages]) for stages in ranked}
    report = CascadeReport(
        cases=len(fit.cases),
        limits={claim: limit.share for claim, limit in fit.table.limits.items()},
        review_cost=request.review_cost,
        unpriced=[each.name for each, price in zip(fit.judges, fit.prices, strict=True) if price is None],
        stages=setups[chosen].stages,
        proposed=setups[chosen].best,
        curve=setups[chosen].curve,
        setups=list(setups.values()),
    )
    if request.name and (proposed := best[chosen]):
        report.judge = fit.save(actor, proposed).name
    return report


def judge_the_gold_set(*, actor: Actor, workspace: Workspace, request: CascadeRequest, report: Report) -> None:
    """Make, here and now, the calls that a fit lacks."""
    judges = _judges_of(workspace, request)
    cases = _labels(workspace, request, judges)
    for judge in judges:
        finish(fill_missing(actor=actor, judge=judge, case_ids=cases, purpose="cascade"), report)


def may_be_a_stage(judge: Judge) -> bool:
    return not (judge.parts or judge.criterion or judge.state.mode == JudgeState.Mode.RETIRED)


def _judges_of(workspace: Workspace, request: CascadeRequest) -> list[Judge]:
    if workspace.judges.filter(name=request.name).exists():
        raise Conflict(f"A judge “{request.name}” already exists. A changed judge needs a new name.", field="name")
    judges = [find_judge(workspace, each.judge) for each in request.stages]
    for judge in judges:
        if judges.count(judge) > 1:
            raise Refused(f"{judge} is named twice.", field="stages")
        if not may_be_a_stage(judge):
            raise Refused(
                f"{judge} can't be a stage. A stage judges the whole case, is not made of others and is not retired.",
                field="stages",
            )
    return judges


def _labels(workspace: Workspace, request: CascadeRequest, judges: Sequence[Judge]) -> dict[int, str]:
    history = gold_history(workspace, request.gold)
    fair = history.without(homework_among(history.cases, *judges))
    return {case: label.verdict for case, label in sorted(fair.cases.items())}


def _ranked(best: dict[Stages, Setup | None], review_cost: float | None) -> list[Stages]:
    left, ranked = list(filter(None, best.values())), []
    while first := best_of(left, review_cost):
        left.remove(first)
        ranked.append(first.stages)
    return ranked + [stages for stages in best if stages not in ranked]


class CascadeFit:
    def __init__(self, workspace: Workspace, request: CascadeRequest) -> None:
        self.workspace, self.request, self.judges = workspace, request, _judges_of(workspace, request)
        labels = _labels(workspace, request, self.judges)
        self.rows = rows_of(list(labels), [each.pk for each in self.judges])
        self.orders = {each: self._orders(each, labels) for each in self.judges}
        heard = [self._hearings(each, labels) for each in self.judges]
        self.cases = [case for case in labels if all(case in own for own in heard)]
        truth = [labels[case] for case in self.cases]
        if len(truth) < LEAST_CASES or sum(truth.count(each) >= LEAST_OF_EACH for each in set(truth)) < 2:
            raise Refused(
                f"A cascade needs {LEAST_CASES} labelled cases that all its judges have judged, with {LEAST_OF_EACH}"
                f" each of two verdicts. {request.gold} has {len(truth)} such cases.",
                field="gold",
            )
        self.prices = [
            mean_call_cost(judge) if asked.price is None else asked.price
            for judge, asked in zip(self.judges, request.stages, strict=True)
        ]
        calls = [fmean(len(own[case].given) or 1 for case in self.cases) for own in heard]
        digests = dict(CaseText.stored.filter(any_of("case_id", self.cases)).values_list("case_id", "digest"))
        numbers: dict[str | None, int] = {}
        self.table = CascadeTable(
            said=[
                np.array([own[case].inputs(judge) for case in self.cases], float)
                for judge, own in zip(self.judges, heard, strict=True)
            ],
            prices=[(price or 0) * made for price, made in zip(self.prices, calls, strict=True)],
            truth=np.array(truth),
            copies=np.array([numbers.setdefault(digests.get(case), len(numbers)) for case in self.cases]),
            limits=self._limits(truth.count("fail")),
        )

    def _orders(self, judge: Judge, labels: dict[int, str]) -> int:
        if not judge.is_recorded:
            return 2 if self.workspace.is_pairwise and judge.both_orders else 1
        seen = [len({row["order"] for row in rows}) for case in labels if (rows := self.rows[case, judge.pk])]
        return median_low(seen or [1])

    def _hearings(self, judge: Judge, labels: dict[int, str]) -> dict[int, Hearing]:
        """A bad reply is part of how the judge does. An outage is not."""
        hearings = {case: hear(judge, self.orders[judge], self.rows[case, judge.pk]) for case in labels}
        judged = {case: each for case, each in hearings.items() if each.has_ended and each.failure not in UNHEARD}
        if len(judged) < LEAST_JUDGED * len(labels):
            remedy = "Import its verdicts." if judge.is_recorded else "Calibrate it on that set, which makes the calls."
            raise Refused(
                f"{judge} has judged {len(judged)} of the {len(labels)} cases of {self.request.gold}. {remedy}",
                field="stages",
            )
        return judged

    def _limits(self, failures: int) -> dict[str, ErrorLimit]:
        trust = current(self.workspace, TrustPolicy)
        limits = {each.get("verdict", ""): ErrorLimit(trust.limit(each)) for each in verdicts_of(self.workspace)}
        if "pass" in limits:
            limits["pass"] = limits["pass"]._replace(weight=failures * leak_target(self.workspace, trust).limit)
        return limits

    def describe(self, stages: Stages, best: Setup | None, curve: Sequence[Setup]) -> CascadeSetup:
        return CascadeSetup(
            stages=[self.judges[each].name for each in stages],
            best=self._point(best) if best else None,
            curve=[self._point(each) for each in curve if each.decided >= 1],
        )

    def _point(self, setup: Setup) -> CascadePoint:
        errors, review_cost = rate(round(setup.wrong), round(setup.decided)), self.request.review_cost
        return CascadePoint(
            sure_from=dict(setup.sure_from),
            share=setup.share,
            error=setup.wrong / setup.decided,
            cost=setup.cost,
            cost_with_reviews=None if review_cost is None else setup.cost_with(review_cost),
            within_limit=setup.is_within_limits,
            decided=round(setup.decided),
            wrong=round(setup.wrong),
            error_interval=(errors.low or 0, errors.high or 1),
            asked={self.judges[each].name: share for each, share in zip(setup.stages, setup.reached, strict=True)},
        )

    def save(self, actor: Actor, setup: Setup) -> Judge:
        judges, stages = [self.judges[each] for each in setup.stages], []
        for place, judge in enumerate(judges, 1):
            fitted = map(StoredRegression.of, self.table.fit(setup.stages[:place]))
            regressions = dict(zip(self.table.verdicts, fitted, strict=True))
            stages.append(Stage(judge_id=judge.pk, orders=self.orders[judge], regressions=regressions))
        return register_judge(
            actor=actor,
            workspace=self.workspace,
            name=self.request.name,
            kind=Judge.CASCADE,
            parts=[each.pk for each in judges],
            settings=CascadeSettings(stages=stages, sure_from=dict(setup.sure_from)).model_dump(),
            both_orders=all(each.orders == 2 for each in stages),
            shaped_by={*self.cases, *(case for each in judges for case in each.shaped_by)},
            prompt=f"A cascade that asks {', then '.join(each.name for each in judges)}, until one stage is sure.",
        )
