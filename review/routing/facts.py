"""Load what the routing rule needs, for many cases at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current_version
from judgegov.base.rows import fetch_joined
from review.cases.models import Case
from review.judges.catalogue import bare_name
from review.judges.judgments import Vote, confidence_of, load_margins, load_votes, stable_verdict
from review.judges.lineage import LineageTable
from review.judges.models import Grant, Judge, JudgeState, ScopeEntry
from review.judges.queries import all_judges, grant_in_force, judges_of
from review.routing.policy import RoutingPolicy, rules_digest
from review.routing.risk import OTHER_JUDGE, Adviser, Risk, RiskFormula, Signals
from review.routing.rules import Ballot, Facts, Scope
from review.routing.slices import Traits, length_band

Votes = Mapping[tuple[int, int], Sequence[Vote]]


@dataclass(frozen=True)
class Lineup:
    """Who judges traffic now: the judge with the grant (else the live one), and the panel. And under which policy."""

    judge: Judge | None
    panel: Sequence[Judge]
    grant: Grant | None
    scope: Scope
    policy: RoutingPolicy
    policy_version: int


def current_lineup(workspace: Workspace) -> Lineup:
    grant = grant_in_force(workspace)
    judges = all_judges(workspace)
    judge = grant.judge if grant else next((each for each in judges if each.state.mode == "live"), None)
    panel = [each for each in judges if each.state.mode == JudgeState.Mode.PANEL and each != judge]
    policy, version = current_version(workspace, RoutingPolicy)
    scope = scope_of(grant, rules_digest(policy, [each.pk for each in panel])) if grant else Scope()
    return Lineup(judge, panel, grant, scope, policy, version)


# Asked for every posted case.
_BINDING = """
    SELECT e.* FROM judges_scopeentry e JOIN judges_judge j ON j.id = e.judge_id
    WHERE j.workspace_id = %s AND (j.id = %s OR e.effect = %s)
        AND e.withdrawn_at IS NULL AND coalesce(e.expires_at > %s, true)"""


def scope_of(grant: Grant, rules: str) -> Scope:
    """A certified slice counts only under the rules that it was certified with. A closed one binds every judge."""
    terms = [grant.workspace_id, grant.judge_id, ScopeEntry.Effect.BLOCK.value, timezone.now()]
    entries = [entry for (entry,) in fetch_joined((ScopeEntry,), _BINDING, terms)]
    allowed = [entry for entry in entries if entry.effect == ScopeEntry.Effect.ALLOW and entry.rules in ("", rules)]
    blocked, certified = (
        [entry for entry in entries if entry.effect == ScopeEntry.Effect.BLOCK],
        [entry.slice for entry in allowed],
    )
    return Scope(
        () if grant.kind == Grant.Kind.CERTIFIED else grant.impacts,
        grant.domains,
        [(entry.slice, entry.impacts) for entry in allowed],
        [(entry.slice, [spared for spared in entry.unless if spared in certified]) for entry in blocked],
    )


def model_of(judge: Judge) -> str:
    return judge.model or judge.state.pinned_model or judge.name


def lineage_of(judge: Judge, table: LineageTable) -> str:
    return judge.lineage.lower() or table.of(model_of(judge))


def load_facts(
    workspace: Workspace, case_ids: Sequence[int], judge: Judge | None, panel: Sequence[Judge], policy: RoutingPolicy
) -> dict[int, Facts]:
    table = LineageTable(policy.lineages)
    judges = [*filter(None, [judge]), *panel]
    formula = risk_formula(workspace, policy)
    votes = load_votes(case_ids, {*(each.pk for each in judges), *(formula.advisers if formula else ())})
    own_about, *panel_about = [
        (each.pk, lineage_of(each, table), each.required_repeats, each.state.pinned_model) if each else (0,)
        for each in (judge, *panel)
    ]
    own_model = bare_name(model_of(judge)) if judge else None

    def ballot(case_id: int, about: Any) -> Ballot:
        return Ballot(votes.get((case_id, about[0]), ()), *about[1:])

    @cache
    def generators(*models: str) -> tuple[list[str], bool]:
        return sorted(set(map(table.of, models)) - {""}), own_model in set(map(bare_name, models))

    risk_of = _risk_scorer(formula, judge, case_ids, votes) if formula and judge else None
    facts, pairwise = {}, workspace.is_pairwise
    for row in _described(case_ids):
        case_id, domain, impact, hard_types, model_a, model_b, release = row[:7]
        lengths, (has_context, has_media, is_partial) = row[7:9], row[9:]
        own, (lineages, own_work) = ballot(case_id, own_about), generators(model_a, model_b)
        verdict, confidence = stable_verdict(own.votes), confidence_of(own.votes)
        traits = Traits(domain, impact, hard_types, length_band(max(lengths)), lineages, confidence, verdict, release)
        others = [ballot(case_id, about) for about in panel_about]
        risk = risk_of(case_id, traits, lengths, own.votes) if risk_of else None
        facts[case_id] = Facts(
            traits, pairwise, has_context, own, others, has_media, lengths, risk, own_work, is_partial
        )
    return facts


@composed_once
def _described(case_ids: Sequence[int]) -> QuerySet[Any]:
    cases = Case.objects.filter(any_of("id", case_ids)).order_by("id")
    labels = ("domain", "impact", "hard_types", "model_a", "model_b", "release", "length_a", "length_b")
    return cases.values_list("id", *labels, "has_context", "has_media", "is_partial")


def as_if_unseen(workspace: Workspace, policy: RoutingPolicy, facts: dict[int, Facts]) -> dict[int, Facts]:
    """For estimates. A rule flatters itself on its own labels, so there the fits that left a case out speak for it."""
    held_out = workspace.risk_rules.get(pk=policy.risk_rule).held_out if policy.risk_rule else {}
    unseen = dict(facts)
    for case_id, own in facts.items():
        if own.risk and OTHER_JUDGE not in own.risk.causes and str(case_id) in held_out:
            unseen[case_id] = own._replace(risk=own.risk._replace(over_cut=held_out[str(case_id)] <= 0.5))
    return unseen


def risk_formula(workspace: Workspace, policy: RoutingPolicy) -> RiskFormula | None:
    if not policy.risk_rule:
        return None
    return workspace.risk_rules.defer("report", "held_out").get(pk=policy.risk_rule).formula


def recorded_voices(workspace: Workspace, lineup: Lineup) -> set[int]:
    """The judges that routing reads whose verdicts a pipeline sends, perhaps after the case."""
    judges = [*filter(None, [lineup.judge]), *lineup.panel]
    if formula := risk_formula(workspace, lineup.policy):
        judges += judges_of(workspace).filter(pk__in=list(formula.advisers), state__mode=JudgeState.Mode.SHADOW)
    return {judge.pk for judge in judges if judge.speaker.is_recorded}


def _risk_scorer(formula: RiskFormula, judge: Judge, case_ids: Sequence[int], votes: Votes) -> Callable[..., Any]:
    if judge.pk != formula.judge_id:
        return lambda *_: Risk(1.0, True, [OTHER_JUDGE])
    advisers, score, margins = formula.advisers, formula.assess, {}
    if formula.reads_margins:
        margins = load_margins(case_ids, Judge.objects.filter(pk__in=[judge.pk, *advisers]))

    def risk_of(case_id: int, traits: Traits, lengths: tuple[int, int], own: Sequence[Vote]) -> Risk | None:
        if traits.verdict is None:
            return None
        return score(Signals(traits, lengths, own, advice_on(case_id, votes, advisers), margins))

    return risk_of


def advice_on(case_id: int, votes: Votes, advisers: Mapping[int, Adviser]) -> dict[int, Sequence[Vote]]:
    return {pk: cast for pk, adviser in advisers.items() if adviser.is_heard(cast := votes.get((case_id, pk), ()))}
