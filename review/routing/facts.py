"""Load what the routing rule needs, for many cases at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from math import inf
from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet, TextField
from django.db.models.functions import Cast

from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current_version
from review.authority.state import Authority, Scope
from review.cases.models import Case
from review.cases.slices import ABOVE_ALL_STEPS, Traits, length_band, read_step
from review.judges.authority_models import Grant
from review.judges.catalogue import bare_name
from review.judges.judgments import confidence_of, load_votes, stable_verdict
from review.judges.lineage import LineageTable
from review.judges.models import Judge, JudgeState
from review.judges.queries import all_judges, judges_of
from review.labels.reasons import ONLY_AUTHORITY
from review.routing.checks import not_cleared
from review.routing.models import RiskRule
from review.routing.own_rules import Filter, meeting_any, names_met
from review.routing.policy import RoutingPolicy, rules_digest
from review.routing.risk import OTHER_JUDGE, Risk, RiskFormula, claim_of
from review.routing.rules import Ballot, Facts
from review.routing.scoring import Votes, advice_on, assess, margins_for, scores_of
from review.routing.steps import ActiveLadder, active_ladders


@dataclass(frozen=True)
class Lineup:
    """Who judges traffic now: the judge with the grant (else the live one), and the panel. And under which rules."""

    authority: Authority
    judge: Judge | None
    panel: Sequence[Judge]
    scope: Scope
    policy: RoutingPolicy
    policy_version: int
    ladders: Sequence[ActiveLadder] = ()

    @property
    def grant(self) -> Grant | None:
        return self.authority.grant

    def scope_for(self, facts: Facts, *, owner_asks: bool = False) -> Scope:
        """Nothing for traffic that is only watched. For a case from before a restart, nothing until an owner asks."""
        if self.policy.watch_only and facts.is_traffic:
            return Scope()
        relies_from = None if owner_asks else self.authority.relies_from
        if relies_from and facts.received_at and facts.received_at < relies_from:
            return Scope()
        return self.scope.without_certificates() if facts.is_untested else self.scope

    @cached_property
    def untested(self) -> list[Filter]:
        """The filters of the own rules that are gone, and whose cases the certificates do not cover yet."""
        in_force = [rule.filter for rule in self.policy.own_rules]
        return [each for each in self.scope.untested if each not in in_force]

    def facts(self, case_ids: Sequence[int]) -> dict[int, Facts]:
        return load_facts(
            self.authority.workspace, case_ids, self.judge, self.panel, self.policy, self.ladders, self.untested
        )

    @cached_property
    def climbing(self) -> ActiveLadder | None:
        """The ladder whose next step people's reviews are to prove."""
        if not self.policy.earning or self.policy.watch_only or self.authority.suspension:
            return None
        return next((each for each in self.ladders if each.aims), None)

    def climbs(self, verdict: str | None) -> bool:
        return bool(verdict and self.climbing and claim_of(verdict) in self.climbing.aims)

    def takes_turn(self, verdict: str | None, reasons: Sequence[str]) -> bool:
        """Whether a new case joins those whose reviews, in the order of their draws, are the judge's evidence."""
        if self.judge is None or self.authority.suspension or self.policy.watch_only:
            return False
        if reasons and self.scope.is_empty(verdict if reasons == ONLY_AUTHORITY else None):
            return True
        return self.climbs(verdict) and reasons in ([], ONLY_AUTHORITY)

    def delay(self, verdict: str | None, reasons: Sequence[str], steps: Sequence[str]) -> int:
        """While a step is being proven, its cases are called up as they are needed. Until then the riskiest lead."""
        if not (self.climbing and self.climbs(verdict) and reasons == ONLY_AUTHORITY):
            return 0
        percent = dict(map(read_step, steps)).get(self.climbing.id)
        return 0 if percent is None else 1 + ABOVE_ALL_STEPS - percent

    def has_left_its_step(self, traits: Traits, steps_before: Sequence[str]) -> bool:
        """Whether an adviser's later word has moved a case out of the step that it was decided in."""
        covers = partial(self.scope.covers, certified_only=self.policy.require_certified)
        return bool(steps_before) and covers(traits._replace(steps=steps_before)) and not covers(traits)

    def why_idle(self) -> str:
        """Why the rules send every case to people although the judge holds a grant, if they do."""
        if self.grant is None or self.policy.watch_only:
            return ""
        if (
            formula := risk_formula(self.authority.workspace, self.policy)
        ) and formula.judge_id not in self.grant.judge.line:
            return f"The risk rule was fitted for another judge than {self.judge}, so every case goes to people."
        if self.policy.require_certified and not self.scope.allowed:
            return f"Only certified slices may be decided and {self.judge} has none, so every case goes to people."
        return ""


def current_lineup(workspace: Workspace) -> Lineup:
    authority, judges = Authority(workspace), all_judges(workspace)
    authority.live = next((each for each in judges if each.state.mode == JudgeState.Mode.LIVE), None)  # Saves a query.
    panel = [each for each in judges if each.state.mode == JudgeState.Mode.PANEL and each != authority.judge]
    policy, version = current_version(workspace, RoutingPolicy)
    scope = authority.scope(rules_digest(policy, [each.pk for each in panel])) if authority.grant else Scope()
    ladders = active_ladders(authority)
    return Lineup(authority, authority.judge, panel, scope, policy.under(authority.grant), version, ladders)


def model_of(judge: Judge) -> str:
    return judge.model or judge.state.pinned_model or judge.name


def lineage_of(judge: Judge, table: LineageTable) -> str:
    return judge.lineage.lower() or table.of(model_of(judge))


def load_facts(
    workspace: Workspace,
    case_ids: Sequence[int],
    judge: Judge | None,
    panel: Sequence[Judge],
    policy: RoutingPolicy,
    ladders: Sequence[ActiveLadder] = (),
    untested: Sequence[Filter] = (),
) -> dict[int, Facts]:
    table = LineageTable(policy.lineages)
    judges = [*filter(None, [judge]), *panel]
    formula = risk_formula(workspace, policy)
    ladders = [each for each in ladders if judge and each.rule.formula.judge_id == judge.pk]
    formulas = [*filter(None, [formula]), *(each.rule.formula for each in ladders)]
    votes = load_votes(case_ids, {*(each.pk for each in judges), *(pk for each in formulas for pk in each.advisers)})
    own_about, *panel_about = [
        (each.pk, lineage_of(each, table), each.required_repeats, each.state.pinned_model, each.sure_from)
        if each
        else (0,)
        for each in (judge, *panel)
    ]
    # A team or a cascade shares a lineage with a generator if any of its judges does.
    speakers = judge.colleagues or [judge] if judge else []
    own_models = {bare_name(model_of(each)) for each in speakers}
    own_lineages = {lineage_of(each, table) for each in speakers} - {""} if judge and judge.colleagues else set()

    def ballot(case_id: int, about: Any) -> Ballot:
        return Ballot(votes.get((case_id, about[0]), ()), *about[1:])

    @cache
    def generators(*models: str) -> tuple[list[str], bool]:
        lineages = set(map(table.of, models)) - {""}
        return sorted(lineages), bool(own_models & set(map(bare_name, models)) or own_lineages & lineages)

    facts, pairwise = {}, workspace.is_pairwise
    checked = {}
    for row in _described(case_ids):
        case_id, domain, impact, hard_types, model_a, model_b, release = row[:7]
        lengths, (has_context, has_media, *marks, checked_by) = row[7:9], row[9:]
        has_media = has_media and not (judge and judge.sees_images)
        own, (lineages, own_work) = ballot(case_id, own_about), generators(model_a, model_b)
        verdict, confidence = stable_verdict(own.votes), confidence_of(own.votes)
        traits = Traits(domain, impact, hard_types, length_band(max(lengths)), lineages, confidence, verdict, release)
        others = [ballot(case_id, about) for about in panel_about]
        facts[case_id] = Facts(traits, pairwise, has_context, own, others, has_media, lengths, None, own_work, *marks)
        if checked_by and verdict == "pass":
            checked[case_id] = checked_by
    for case_id in not_cleared(checked, judge) if checked and judge else ():
        facts[case_id].failed_at_source = True
    if policy.own_rules or untested:
        traits_of, judge_id = {case_id: own.traits for case_id, own in facts.items()}, judge.pk if judge else None
        for case_id, names in names_met(workspace, policy.own_rules, judge_id, traits_of).items():
            facts[case_id].own_rules = names
        for case_id in meeting_any(workspace, untested, judge_id, traits_of):
            facts[case_id].is_untested = True
    if formula and judge and (stable := {case_id: own for case_id, own in facts.items() if own.traits.verdict}):
        for scored, risk in zip(stable.values(), _risks(formula, judge, stable, votes), strict=True):
            scored.risk = risk
    for ladder in ladders:
        assert judge is not None
        _put_on_steps(ladder, judge, policy, facts, votes)
    return facts


def _put_on_steps(
    ladder: ActiveLadder, judge: Judge, policy: RoutingPolicy, facts: dict[int, Facts], votes: Votes
) -> None:
    stable = {case_id: own for case_id, own in facts.items() if own.traits.verdict}
    scores = scores_of(ladder.rule.formula, judge, ladder.advisers(judge, policy), stable, votes)
    score_of = dict(zip(stable, scores, strict=True))
    for case_id, own in facts.items():
        step = ladder.step_of(own.traits.verdict, score_of.get(case_id, inf))
        own.traits = own.traits._replace(steps=(*own.traits.steps, step))
        own.one_order_is_audited |= ladder.rule.one_order


@composed_once
def _described(case_ids: Sequence[int]) -> QuerySet[Any]:
    cases = Case.objects.filter(any_of("id", case_ids)).order_by("id")
    labels = ("domain", "impact", "hard_types", "model_a", "model_b", "release", "length_a", "length_b")
    marks = ("is_partial", "failed_at_source", "received_at")
    is_traffic = ExpressionWrapper(Q(origin=Case.Origin.TRAFFIC), BooleanField())
    return cases.values_list("id", *labels, "has_context", "has_media", *marks, is_traffic, "checked_by")


def as_if_unseen(workspace: Workspace, policy: RoutingPolicy, facts: dict[int, Facts]) -> dict[int, Facts]:
    """For estimates. A rule flatters itself on its own labels, so there the fits that left a case out speak for it."""
    held_out = workspace.risk_rules.get(pk=policy.risk_rule).held_out if policy.risk_rule else {}
    unseen = dict(facts)
    for case_id, own in facts.items():
        if own.risk and OTHER_JUDGE not in own.risk.causes and str(case_id) in held_out:
            unseen[case_id] = replace(own, risk=own.risk._replace(over_cut=held_out[str(case_id)] <= 0.5))
    return unseen


def risk_formula(workspace: Workspace, policy: RoutingPolicy) -> RiskFormula | None:
    if not policy.risk_rule:
        return None
    [(numbers,)] = _numbers(workspace.pk, policy.risk_rule)
    return _parsed(numbers)


@composed_once
def _numbers(workspace_id: int, rule_id: int) -> QuerySet[Any]:
    return RiskRule.objects.filter(workspace=workspace_id, pk=rule_id).values_list(Cast("numbers", TextField()))


_parsed = lru_cache(RiskFormula.model_validate_json)


def recorded_voices(workspace: Workspace, lineup: Lineup) -> set[int]:
    """The judges that routing reads whose verdicts a pipeline sends, perhaps after the case."""
    judges = [*filter(None, [lineup.judge]), *lineup.panel]
    if formula := risk_formula(workspace, lineup.policy):
        judges += judges_of(workspace).filter(pk__in=list(formula.advisers), state__mode=JudgeState.Mode.SHADOW)
    if lineup.judge and (read := {pk for x in lineup.ladders for pk in x.advisers(lineup.judge, lineup.policy)}):
        judges += [
            each for each in all_judges(workspace) if each.pk in read and each.state.mode != JudgeState.Mode.RETIRED
        ]
    return {voice.pk for judge in judges for voice in judge.voices if any(each.is_recorded for each in voice.sources)}


def _risks(formula: RiskFormula, judge: Judge, stable: dict[int, Facts], votes: Votes) -> list[Risk]:
    if formula.judge_id not in judge.line:
        return [Risk(1.0, True, [OTHER_JUDGE])] * len(stable)
    margins = margins_for(formula, judge, stable)
    return [assess(formula, own, advice_on(case, formula.advisers, votes), margins) for case, own in stable.items()]
