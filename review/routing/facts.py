"""Load what the routing rule needs, for many cases at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db.models import Q
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current
from review.cases.models import Case
from review.judges.catalogue import bare_name
from review.judges.judgments import Vote, confidence_of, load_margins, load_votes, stable_verdict
from review.judges.lineage import LineageTable
from review.judges.models import Grant, Judge, JudgeState, ScopeEntry
from review.judges.queries import grant_in_force, judges_of
from review.routing.policy import RoutingPolicy, rules_digest
from review.routing.risk import OTHER_JUDGE, Adviser, Risk, RiskFormula, Signals
from review.routing.rules import Ballot, Facts, Scope
from review.routing.slices import Traits, length_band

Votes = Mapping[tuple[int, int], Sequence[Vote]]


@dataclass(frozen=True)
class Lineup:
    """Who judges traffic now: the judge with the grant (else the live one), and the panel."""

    judge: Judge | None
    panel: Sequence[Judge]
    grant: Grant | None
    scope: Scope


def current_lineup(workspace: Workspace) -> Lineup:
    grant = grant_in_force(workspace)
    sitting = list(judges_of(workspace).filter(state__mode__in=[JudgeState.Mode.LIVE, JudgeState.Mode.PANEL]))
    judge = grant.judge if grant else next((each for each in sitting if each.state.mode == "live"), None)
    panel = [each for each in sitting if each.state.mode == JudgeState.Mode.PANEL and each != judge]
    if grant is None:
        return Lineup(judge, panel, None, Scope())
    rules = rules_digest(current(workspace, RoutingPolicy), [each.pk for each in panel])
    return Lineup(judge, panel, grant, scope_of(grant, rules))


def scope_of(grant: Grant, rules: str) -> Scope:
    """A certified slice counts only under the rules that it was certified with. A closed one binds every judge."""
    in_force = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    binding = Q(judge=grant.judge_id) | Q(effect=ScopeEntry.Effect.BLOCK, judge__workspace=grant.workspace_id)
    entries = list(ScopeEntry.objects.filter(in_force, binding, withdrawn_at=None))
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
    about = {each.pk: (lineage_of(each, table), each.required_repeats, each.state.pinned_model) for each in judges}

    def ballot(case_id: int, of: Judge | None) -> Ballot:
        return Ballot(votes.get((case_id, of.pk), ()), *about[of.pk]) if of else Ballot(())

    own_model = bare_name(model_of(judge)) if judge else None
    facts, pairwise = {}, workspace.is_pairwise
    cases = Case.objects.filter(any_of("id", case_ids)).order_by("id")
    labels = ("domain", "impact", "hard_types", "model_a", "model_b", "release")
    flags = ("has_context", "has_media", "is_partial")
    for case in cases.values_list("id", *labels, "length_a", "length_b", *flags, named=True):
        case_id, domain, impact, hard_types, model_a, model_b, release, length_a, length_b = case[: -len(flags)]
        own = ballot(case_id, judge)
        confidence = confidence_of(own.votes)
        lineages = sorted({table.of(model_a), table.of(model_b)} - {""})
        length = length_band(max(length_a, length_b))
        traits = Traits(domain, impact, hard_types, length, lineages, confidence, stable_verdict(own.votes), release)
        others = [ballot(case_id, other) for other in panel]
        own_work = own_model in (bare_name(model_a), bare_name(model_b))
        facts[case_id] = Facts(
            traits,
            pairwise,
            case.has_context,
            own,
            others,
            case.has_media,
            (length_a, length_b),
            own_work=own_work,
            is_partial=case.is_partial,
        )
    return _with_risk(facts, judge, formula, votes) if formula and judge else facts


def as_if_unseen(workspace: Workspace, policy: RoutingPolicy, facts: dict[int, Facts]) -> dict[int, Facts]:
    """For estimates. A rule flatters itself on its own labels, so there the fits that left a case out speak for it."""
    held_out = workspace.risk_rules.get(pk=policy.risk_rule).held_out if policy.risk_rule else {}
    unseen = dict(facts)
    for case_id, own in facts.items():
        if own.risk and OTHER_JUDGE not in own.risk.causes and str(case_id) in held_out:
            unseen[case_id] = own._replace(risk=own.risk._replace(over_cut=held_out[str(case_id)] <= 0.5))
    return unseen


def risk_formula(workspace: Workspace, policy: RoutingPolicy) -> RiskFormula | None:
    rules = workspace.risk_rules.defer("report", "held_out")
    return rules.get(pk=policy.risk_rule).formula if policy.risk_rule else None


def recorded_voices(workspace: Workspace, lineup: Lineup, policy: RoutingPolicy) -> set[int]:
    """The judges that routing reads whose verdicts a pipeline sends, perhaps after the case."""
    judges = [*filter(None, [lineup.judge]), *lineup.panel]
    if formula := risk_formula(workspace, policy):
        judges += judges_of(workspace).filter(pk__in=list(formula.advisers), state__mode=JudgeState.Mode.SHADOW)
    return {judge.pk for judge in judges if judge.speaker.is_recorded}


def _with_risk(facts: dict[int, Facts], judge: Judge, formula: RiskFormula, votes: Votes) -> dict[int, Facts]:
    if judge.pk != formula.judge_id:
        return {case_id: own._replace(risk=Risk(1.0, True, [OTHER_JUDGE])) for case_id, own in facts.items()}
    advisers = formula.advisers
    margins = load_margins(facts, Judge.objects.filter(pk__in=[judge.pk, *advisers])) if formula.reads_margins else {}
    for case_id, own in facts.items():
        if own.traits.verdict:
            facts[case_id] = own._replace(risk=formula.assess(signals_of(case_id, own, votes, advisers, margins)))
    return facts


def signals_of(
    case_id: int, facts: Facts, votes: Votes, advisers: Mapping[int, Adviser], margins: Mapping[int, float]
) -> Signals:
    advice = {pk: cast for pk, adviser in advisers.items() if adviser.is_heard(cast := votes.get((case_id, pk), ()))}
    return Signals(facts.traits, facts.lengths, facts.ballot.votes, advice, margins)
