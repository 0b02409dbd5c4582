"""Fit a risk rule on labelled cases, and work out what it would do and cost. Nothing here writes."""

from collections.abc import Collection, Mapping, Sequence

from django.utils import timezone

from calibration.gold.queries import latest_versions
from calibration.risk.report import (
    AdviserValue,
    CheaperAdvisers,
    CurvePoint,
    ErrorAmongKept,
    RiskOutcome,
    RiskReport,
    RiskRequest,
)
from calibration.stats.risk import ErrorLimit, HeldOut, hold_out, weigh_advisers
from calibration.trust.labels import gold_history, traffic_history
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import leak_target
from calibration.trust.replay import PER_CASES
from calibration.trust.slices import verdicts_of
from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from judgegov.base.policies.queries import current
from review.calls.queries import mean_call_cost
from review.cases.models import Case
from review.judges.homework import homework_among
from review.judges.judgments import load_votes
from review.judges.models import Judge, JudgeState
from review.judges.queries import find_judge, judges_of
from review.queue.capacity import recent_pace
from review.routing.facts import as_if_unseen, current_lineup, load_facts
from review.routing.policy import MOST_ADVISERS, RoutingPolicy
from review.routing.risk import RiskFormula
from review.routing.rules import reasons_for
from review.routing.training import Training, usually_heard

LEAST_CASES, LEAST_OF_EACH = 50, 10
NEARLY_AS_GOOD = 0.03


class RiskFit:
    """The live judge's verdicts on labelled cases, with all else that routing would have known of them."""

    def __init__(self, workspace: Workspace, request: RiskRequest) -> None:
        lineup, policy = current_lineup(workspace), current(workspace, RoutingPolicy)
        if lineup.judge is None:
            raise Refused("There is no live judge to fit a risk rule for.")
        self.workspace, self.request, self.policy = workspace, request, policy
        self.judge, self.panel = lineup.judge, lineup.panel
        self.history = gold_history(workspace, request.gold) if request.gold else traffic_history(workspace)
        unsealed = Case.objects.filter(any_of("id", self.history.cases), sealed=False).values_list("id", flat=True)
        cases = set(unsealed) - homework_among(self.history.cases, self.judge, *self.panel)
        judges = list(judges_of(workspace))
        self.votes = load_votes(cases, [each.pk for each in judges])
        self.advisers = self._choose_advisers(judges, cases)
        cases -= homework_among(cases, *self.advisers)
        self.facts = load_facts(workspace, list(cases), self.judge, self.panel, policy)
        self.labels = {case: self.history.cases[case] for case in self.facts}
        self.population = sum(label.weight for label in self.labels.values())
        self.with_unrepresented = self.population + self.history.unrepresented
        bare = policy.without_optional_rules().model_copy(update={"risk_rule": None})
        self.stable = [case for case, facts in self.facts.items() if not reasons_for(facts, bare, None)]
        self.waiting = load_facts(workspace, list(self.history.waiting), self.judge, self.panel, policy)
        self.traffic = sum(self.history.weights[case] for case in (*self.labels, *self.waiting))
        self.may_be_kept = [case for case, facts in self.waiting.items() if not reasons_for(facts, bare, None)]
        trust = current(workspace, TrustPolicy)
        self.limits = {each.get("verdict", ""): ErrorLimit(trust.limit(each)) for each in verdicts_of(workspace)}
        if "pass" in self.limits:
            failures = sum(label.weight for label in self.labels.values() if label.verdict == "fail")
            self.limits["pass"] = self.limits["pass"]._replace(weight=failures * leak_target(workspace, trust).limit)
        self.hours_a_review = policy.raters * recent_pace(workspace, timezone.now()).seconds_per_rating / 3600
        stated = {find_judge(workspace, name): price for name, price in request.prices.items()}
        self.kept: dict[int, float] = {}
        self.prices = {each: stated.get(each, mean_call_cost(each)) for each in judges}

    def run(self) -> tuple[RiskFormula | None, RiskReport]:
        wrong = sum(map(self._is_wrong, self.stable))
        unseen = as_if_unseen(self.workspace, self.policy, self.facts | self.waiting)
        today = {case: 1.0 for case, facts in unseen.items() if not reasons_for(facts, self.policy, None)}
        report = RiskReport(
            request=self.request,
            judge=self.judge.name,
            source=self.history.source,
            labelled=len(self.labels),
            fitted_on=len(self.stable),
            wrong=wrong,
            unrepresented=self.history.unrepresented,
            limits={claim: limit.share for claim, limit in self.limits.items()},
            today=self._outcome(today, self._advisers_today()),
        )
        if len(self.stable) < LEAST_CASES or min(wrong, len(self.stable) - wrong) < LEAST_OF_EACH:
            report.obstacle = (
                f"There are too few labels. A rule needs {LEAST_CASES} labelled cases with a stable verdict, of which"
                f" {LEAST_OF_EACH} are wrong and {LEAST_OF_EACH} right; there are {len(self.stable)}, {wrong} wrong."
            )
            report.advice = self._ways_to_more_labels(wrong)
            return None, report
        training = Training(
            self.judge,
            self.advisers,
            {case: self.facts[case] for case in self.stable},
            self.votes,
            {case: label.verdict for case, label in self.labels.items()},
            {case: label.weight for case, label in self.labels.items()},
        )
        held_out = hold_out(training.table)
        found = held_out.auroc
        assert found is not None
        report.auroc, report.intervals, report.signal = found.value, {"auroc": found[1:]}, held_out.has_signal
        report.curve = [
            CurvePoint(share=kept.weight / self.with_unrepresented, error=kept.error) for kept in held_out.curve()
        ]
        cuts = held_out.cuts(self.limits) if report.signal else {}
        if not cuts:
            report.obstacle, report.advice = self._why_no_cut(report)
            return None, report
        formula, report.causes = training.formula(cuts)
        self.kept = kept = dict(zip(self.stable, map(float, held_out.how_often_kept(cuts)), strict=True))
        report.rule = self._outcome(kept, self.advisers, unscored=self.may_be_kept)
        beside = self.policy.model_copy(update={"risk_rule": None})
        both = {case: often for case, often in kept.items() if not reasons_for(self.facts[case], beside, None)}
        unsent = [case for case in self.may_be_kept if not reasons_for(self.waiting[case], beside, None)]
        report.rule_and_today = self._outcome(both, self.advisers, unscored=unsent)
        report.advisers, report.cheaper = self._weigh_advisers(held_out)
        return formula, report

    def _choose_advisers(self, judges: Sequence[Judge], cases: set[int]) -> list[Judge]:
        if self.request.advisers is not None:
            named = {find_judge(self.workspace, name) for name in self.request.advisers}
            if self.judge in named:
                raise Refused(f"{self.judge.name} is the live judge, so it can't be its own adviser.", field="advisers")
            return [each for each in judges if each in named]
        others = [each for each in judges if each != self.judge and each.state.mode != JudgeState.Mode.RETIRED]
        # One that was tuned on these labels would cost the fit all of those.
        untuned = [each for each in others if cases.isdisjoint(each.shaped_by)]
        return usually_heard(untuned, self.votes, len(cases))[:MOST_ADVISERS]

    def _advisers_today(self) -> list[Judge]:
        in_force = self.workspace.risk_rules.filter(pk=self.policy.risk_rule or 0).first()
        return [each for each in self.prices if in_force and each.pk in in_force.formula.advisers]

    def _is_wrong(self, case: int) -> bool:
        return self.facts[case].traits.verdict != self.labels[case].verdict

    def _outcome(
        self, kept: Mapping[int, float], advisers: Collection[Judge], unscored: Collection[int] | None = None
    ) -> RiskOutcome:
        """`kept` says of each case how often, over the repeats, it is decided alone.

        A rule's scores are for labelled cases only, so any of the waiting ones that are `unscored` may be kept too.
        """
        mistakes = {case for case in kept if case in self.labels and self._is_wrong(case)}
        wrong = self.history.error_share({**dict.fromkeys(unscored or (), 1), **kept}, mistakes, self.waiting)
        if unscored is None:
            share = sum(self.history.weights[case] for case in kept) / (self.traffic or 1)
        else:
            share = wrong.population / self.with_unrepresented
        errors = ErrorAmongKept(**wrong.as_json() | {"count": round(wrong.count), "n": round(wrong.n)})
        calls, spend = self._cost([self.judge, *self.panel, *advisers])
        hours = PER_CASES * (1 - share * (1 - self.policy.audit_rate)) * self.hours_a_review
        return RiskOutcome(share=share, errors=errors, reviewer_hours=hours, model_calls=calls, model_spend=spend)

    def _cost(self, judges: Collection[Judge]) -> tuple[float, float | None]:
        """Calls and spend for 1,000 cases. An adviser that judgegov calls is asked only where the verdict is stable."""
        calls, spend = 0.0, []
        for each in set(judges):
            on_demand = not each.is_recorded and each != self.judge and each not in self.panel
            cases = self.stable if on_demand else self.labels
            made = sum(self.labels[case].weight * len(self.votes.get((case, each.pk), ())) for case in cases)
            calls += (own := PER_CASES * made / (self.population or 1))
            spend.append(None if (price := self.prices[each]) is None else price * own)
        return calls, None if None in spend else sum(filter(None, spend))

    def _weigh_advisers(self, held_out: HeldOut) -> tuple[list[AdviserValue], CheaperAdvisers | None]:
        costs = {each: self._cost([each]) for each in self.advisers}
        priced = all(spend is not None for _, spend in costs.values())
        # The panel is asked whether the rule reads it or not.
        dearness = {str(each.pk): 0 if each in self.panel else costs[each][priced] or 0 for each in self.advisers}
        worth = weigh_advisers(held_out.table, dearness, self.limits, NEARLY_AS_GOOD * self.population)
        values = [
            AdviserValue(
                name=each.name, adds=worth.adds[str(each.pk)] / self.with_unrepresented, calls=calls, spend=spend
            )
            for each, (calls, spend) in costs.items()
        ]
        fewer = [each for each in self.advisers if str(each.pk) in worth.cheapest]
        calls, spend = self._cost([self.judge, *self.panel, *fewer])
        cheaper = CheaperAdvisers(
            advisers=[each.name for each in fewer],
            share=worth.cheapest_keeps / self.with_unrepresented,
            model_calls=calls,
            model_spend=spend,
        )
        return sorted(values, key=lambda each: -each.adds), cheaper if len(fewer) < len(self.advisers) else None

    def _ways_to_more_labels(self, wrong: int) -> list[str]:
        if len(self.stable) >= LEAST_CASES and wrong < LEAST_OF_EACH:
            return ["A judge that errs this seldom may need no rule: let blind audits certify it as it is."]
        advice = ["Review more cases, or import labels that you already have."]
        if len(self.stable) < len(self.labels) / 2:
            advice.append(f"Most labelled cases have no stable verdict from {self.judge.name}. Have it judge them.")
        sets = [each.gold_set.name for each in latest_versions(self.workspace) if not each.gold_set.is_sealed]
        if sets and not self.request.gold:
            advice.append(f"Fit on a gold set: {', '.join(sets)}.")
        return advice

    def _why_no_cut(self, report: RiskReport) -> tuple[str, list[str]]:
        advice = [
            "Add a judge from another model family in shadow, and have it judge the labelled cases.",
            "Label more cases, or improve the judge itself.",
        ]
        if all(facts.traits.confidence is None for facts in self.facts.values()):
            advice.insert(1, "Use a judge that gives a confidence, or let it judge each case several times.")
        if not report.signal:
            return (
                "No signal: nothing known at routing time tells the judge's wrong verdicts from its right ones.",
                advice,
            )
        limits = " and ".join(f"{limit * 100:g}%" for limit in report.limits.values())
        return (
            f"There is some signal, but even the safest verdicts are wrong too often for a limit of {limits}.",
            advice,
        )
