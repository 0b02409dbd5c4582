"""Fit a ladder when one is due: a risk rule on people's labels, and steps from the traffic, which need none."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from pydantic import BaseModel
from scipy.special import expit

from calibration.stats.risk import hold_out
from calibration.stats.steps import FIRST_LABELS, Rung, best_step, edges_of, limit_in_reach, promise, step_target
from calibration.trust.basis import Basis
from calibration.trust.labels import MOST_CASES
from calibration.trust.models import Certificate
from calibration.trust.policy import TrustPolicy
from calibration.trust.slices import verdicts_of
from calibration.trust.steps import NEWEST_CASES, cases_ahead
from judgegov.base.access.roles import SYSTEM
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.rows import reserve_ids
from review.authority.state import DEFAULT_IMPACTS, Authority
from review.judges.homework import homework_among
from review.judges.judgments import load_votes
from review.judges.models import Judge, JudgeState
from review.judges.queries import all_judges
from review.labels.models import Review
from review.routing.facts import load_facts
from review.routing.models import Ladder, Routing
from review.routing.policy import MOST_ADVISERS
from review.routing.risk import LadderStep, RiskFormula, StepRule, claim_of
from review.routing.rules import Facts, reasons_for
from review.routing.scoring import scores_of
from review.routing.steps import still_fits
from review.routing.training import Training, usually_heard

LEAST_CASES, LEAST_OF_EACH = 60, 5
# The steps' edges are taken from so many of the newest cases.
TRAFFIC_READ = 2000
ALWAYS = 0.9
# Outdated steps decide next to nothing, so their successor does not wait for the labels to double.
LABELS_WHILE_OUTDATED = 100
# A challenger costs audits and confidence, so it must promise this much more of the traffic.
WORTH_A_CHALLENGE = 0.1


class Finding(BaseModel):
    """What a fit saw. It stands until the next one, so that the advice holds still."""

    fitted_on: int = 0
    wrong: int = 0
    has_signal: bool = False
    has_confidence: bool = False
    limits_in_reach: dict[str, float | None] = {}  # For each claim that has no step in reach.
    candidates: list[str] = []  # Judges that have judged these cases, and could be named as advisers.


def labelled(basis: Basis) -> QuerySet[Review]:
    """A case that still waits for its turn is kept from the fit, since it may yet be an audit."""
    reviews = Review.objects.standing().filter(workspace=basis.workspace, resolution__verdict__isnull=False)
    return reviews.filter(
        case__routing__is_traffic=True, case__routing__turn__in=["", Routing.Turn.TAKEN], case__sealed=False
    )


def named_advisers(basis: Basis) -> list[Judge]:
    """Those that an owner has named, and a team's own judges. A suspended judge's word may decide nothing."""
    judge = basis.lineup.judge
    assert judge is not None
    others = [each for each in all_judges(basis.workspace) if each != judge]
    named = [each for each in others if each.name in basis.policy.advisers]
    suspended = [judge.members.get(key) for key in basis.lineup.authority.suspended_criteria]
    return [each for each in dict.fromkeys([*judge.members.values(), *named]) if each not in suspended]


def last_fit(basis: Basis) -> Ladder | None:
    return basis.workspace.ladders.filter(basis=basis.key).order_by("id").last()


def labels_to_next_fit(basis: Basis, last: Ladder | None, *, has_ladder: bool, is_outdated: bool = False) -> int:
    """As many again as the last fit learned from, or half as many while there is no ladder.

    Older labels teach a first fit, but it waits for this basis's own: its steps need traffic, and closed slices audits.
    """
    if last is None:
        return FIRST_LABELS - labelled(basis).filter(case__in=basis.routings().values("case")).count()
    learned_from = max(last.finding["fitted_on"], FIRST_LABELS)
    wait = LABELS_WHILE_OUTDATED if is_outdated else learned_from if has_ladder else learned_from // 2
    return last.labels + wait - labelled(basis).count()


def fit_if_due(basis: Basis, policy: TrustPolicy, shares: Mapping[str, float], *, is_outdated: bool) -> Ladder | None:
    """`shares` has the claims that want steps, with what their steps decide now. Call it holding no lock."""
    last, ladders = last_fit(basis), basis.lineup.ladders
    advisers = named_advisers(basis)
    limits = [policy.error_limit, policy.rejection_limit, policy.confidence]
    terms = {"advisers": sorted(each.pk for each in advisers), "limits": limits}
    is_due = (
        not basis.lineup.climbing
        and labels_to_next_fit(basis, last, has_ladder=bool(ladders), is_outdated=is_outdated) <= 0
    )
    if last and not is_due:
        is_due = terms["advisers"] != last.terms["advisers"] or (not ladders and terms != last.terms)
        is_due = is_due or _failed_since(last) or not still_fits(basis.lineup.authority, last.judge_id, last.created_at)
    if not is_due:
        return None
    attempt, labels = (last.attempt if last else 0) + 1, labelled(basis).count()
    # Where the traffic has changed, steps from older cases would be outdated at once.
    traffic = NEWEST_CASES if is_outdated else TRAFFIC_READ
    rule, finding = _Fit(basis, policy, advisers, attempt, traffic).run(shares)
    return _store(basis, last, rule, labels=labels, terms=terms, finding=finding.model_dump(mode="json"))


def _failed_since(last: Ladder) -> bool:
    endings = [Certificate.Ending.FAILING, Certificate.Ending.OVERTURNS]
    ended = Certificate.objects.filter(basis=last.basis, ending__in=endings, ended_at__gt=last.created_at)
    return ended.filter(slice__has_key="step").exists()


@transaction.atomic
def _store(basis: Basis, last: Ladder | None, rule: StepRule | None, **seen: Any) -> Ladder | None:
    lock(Lock.CONFIGURATION, basis.workspace.pk)
    if last_fit(basis) != last:  # Another process was quicker.
        return None
    if Authority(basis.workspace).relies_from != basis.lineup.authority.relies_from:  # It may read a suspended judge.
        return None
    assert basis.lineup.judge is not None
    ladder = Ladder.objects.create(
        workspace=basis.workspace,
        judge=basis.lineup.judge,
        basis=basis.key,
        attempt=(last.attempt if last else 0) + bool(rule),
        numbers=rule.model_dump(mode="json") if rule else None,
        after_audit=reserve_ids(Review, 1)[0],
        **seen,
    )
    attest = {Ladder: [ladder.pk]}
    record(SYSTEM, "steps.fitted", basis.workspace, ladder, attest=attest, labels=ladder.labels, tested=bool(rule))
    return ladder if rule else None


class _Fit:
    def __init__(self, basis: Basis, policy: TrustPolicy, named: Sequence[Judge], attempt: int, traffic: int) -> None:
        assert basis.lineup.judge is not None
        self.basis, self.judge, self.named = basis, basis.lineup.judge, named
        self.targets = {
            claim_of(each.get("verdict")): step_target(policy.limit(each), 1 - policy.confidence, attempt)
            for each in verdicts_of(basis.workspace)
        }
        self.cases_ahead = cases_ahead(basis, policy)
        newest = basis.routings().order_by("-case").values_list("pk", flat=True)[:traffic]
        self.traffic = self._facts(list(newest))
        judged = [facts.has_one_order for facts in self.traffic.values() if facts.traits.verdict]
        self.one_order = bool(judged) and fmean(judged) >= ALWAYS

    def _facts(self, case_ids: Sequence[int]) -> dict[int, Facts]:
        lineup = self.basis.lineup
        return load_facts(self.basis.workspace, case_ids, self.judge, lineup.panel, lineup.policy)

    def _allowed(self, cases: Mapping[int, Facts]) -> dict[int, Facts]:
        """Those that a step could decide."""
        lineup = self.basis.lineup
        for facts in cases.values():
            facts.one_order_is_audited = self.one_order and not lineup.scope.impacts
        return {
            case: facts
            for case, facts in cases.items()
            if facts.traits.impact in DEFAULT_IMPACTS and not reasons_for(facts, lineup.policy, None)
        }

    def run(self, shares: Mapping[str, float]) -> tuple[StepRule | None, Finding]:
        training, finding = self._training()
        rule = None
        if finding.fitted_on >= LEAST_CASES and LEAST_OF_EACH <= finding.wrong <= finding.fitted_on - LEAST_OF_EACH:
            finding.has_signal = hold_out(training.table).has_signal
        # A cascade's confidence was fitted on labels already. Among its sure cases that signal would take long to show.
        if finding.has_signal or (self.judge.stages and finding.fitted_on >= LEAST_CASES):
            formula, causes = training.formula(cuts={})
            steps, claims = self._steps(formula), tuple(shares)
            rule = StepRule(formula=formula, steps=steps, causes=causes, one_order=self.one_order, fitted_for=claims)
        is_worth_a_test = False
        for claim, share in shares.items():
            target = self.targets[claim]
            rungs = [Rung(x.percent, x.share, x.error) for x in rule.steps.get(claim, ())] if rule else []
            if not best_step(rungs, 0, target, self.cases_ahead, begun=False):
                safest = rungs[0] if rungs else _all_of(claim, training)
                finding.limits_in_reach[claim] = limit_in_reach(safest, target) if safest else None
            elif not share or promise(rungs, target, self.cases_ahead) >= share + WORTH_A_CHALLENGE:
                is_worth_a_test = True
        return rule if is_worth_a_test else None, finding

    def _training(self) -> tuple[Training, Finding]:
        newest = labelled(self.basis).order_by("-id").values_list("case", "resolution__verdict")[:MOST_CASES]
        truths = {case: verdict for case, verdict in reversed(newest) if verdict}
        tuned_on = homework_among(truths, self.judge, *self.named)
        facts = self._allowed(self._facts(sorted(truths.keys() - tuned_on)))
        others = [
            each
            for each in all_judges(self.basis.workspace)
            if each != self.judge and each.state.mode != JudgeState.Mode.RETIRED
        ]
        votes = load_votes(facts, [each.pk for each in others])
        heard = usually_heard(others, votes, len(facts))
        own = {source for each in (self.judge, *self.named) for source in (each, *each.sources)}
        finding = Finding(
            fitted_on=len(facts),
            wrong=sum(facts[case].traits.verdict != truths[case] for case in facts),
            has_confidence=any(each.traits.confidence is not None for each in facts.values()),
            candidates=[each.name for each in heard if each not in own][:MOST_ADVISERS],
        )
        advisers = [each for each in self.named if each in heard]
        return Training(self.judge, advisers, facts, votes, truths), finding

    def _steps(self, formula: RiskFormula) -> dict[str, tuple[LadderStep, ...]]:
        allowed, found = self._allowed(self.traffic), {}
        votes = load_votes(allowed, formula.advisers)
        scores = np.array(scores_of(formula, self.judge, formula.advisers, allowed, votes))
        claims = np.array([claim_of(facts.traits.verdict) for facts in allowed.values()])
        for claim in set(claims.tolist()):
            own = scores[claims == claim]
            found[claim] = tuple(
                LadderStep(
                    percent=percent,
                    edge=edge,
                    share=np.count_nonzero(own <= edge) / len(self.traffic),
                    error=expit(own[own <= edge]).mean(),
                )
                for percent, edge in edges_of(own).items()
            )
        return found


def _all_of(claim: str, training: Training) -> Rung | None:
    """Where nothing tells the safe verdicts from the others, all of them are the only step."""
    verdicts = {case: own.traits.verdict for case, own in training.facts.items()}
    wrong = [said != training.truths[case] for case, said in verdicts.items() if claim_of(said) == claim]
    return Rung(100, 1.0, fmean(wrong)) if len(wrong) >= LEAST_CASES else None
