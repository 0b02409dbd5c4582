"""Does the judge favour its own family of models, and how independent of it are the other judges?"""

from collections.abc import Sequence

from calibration.bias.report import (
    BiasBreakdown,
    BiasExhibit,
    BiasFigure,
    BiasReport,
    conclude,
    effect_figure,
    rate_figure,
)
from calibration.bias.sample import Sample, verdicts
from calibration.stats.bias import TraitCase, panel_worth, trait_lean
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.policies.queries import current
from review.calls.batches import fill_missing
from review.judges.judgments import stable_verdict
from review.judges.lineage import LineageTable
from review.judges.models import Judge, JudgeState
from review.judges.queries import judges_of
from review.routing.facts import lineage_of
from review.routing.policy import RoutingPolicy

SELF_PREFERENCE = (
    "It favours answers of its own family, by {} points.",
    "It is harder on answers of its own family, by {} points.",
)
OWN, OTHER, UNKNOWN = "own_lineage", "other_lineages", "lineage_unknown"
LABELS = {OWN: "Own family", OTHER: "Other families", UNKNOWN: "Family unknown"}
SITTING = (JudgeState.Mode.LIVE, JudgeState.Mode.PANEL)


def lineage_table(workspace: Workspace) -> LineageTable:
    return LineageTable(current(workspace, RoutingPolicy).lineages)


def prepare(actor: Actor, sample: Sample) -> None:
    audit = sample.audit
    asked = {judge: list(sample.truth) for judge in _panel(audit.judge.workspace)} | {audit.judge: list(sample.cases)}
    if audit.second_judge:
        held_out = [pk for pk, relation in _relations(sample).items() if relation == OWN]
        asked[audit.second_judge] = asked.get(audit.second_judge, []) + held_out
    for judge, case_ids in asked.items():
        fill_missing(actor=actor, judge=judge, case_ids=case_ids, purpose="lineage_audit", parent=audit.job)


def report(sample: Sample) -> BiasReport:
    audit, relations = sample.audit, _relations(sample)
    own, errors, exhibits = self_preference(sample)
    held_out = {pk: stable_verdict(sample.votes[pk]) for pk, relation in relations.items() if relation == OWN}
    by_people = {pk: verdict == sample.truth[pk] for pk, verdict in held_out.items() if pk in sample.truth}
    figures = [own, rate_figure("hold_out_people", "Hold-out: people agree", by_people, "On cases of its own family.")]
    if audit.second_judge:
        second = {pk: votes for pk, votes in sample.votes_of(audit.second_judge).items() if votes and pk in held_out}
        agrees = {
            pk: held_out[pk] is not None and held_out[pk] == stable_verdict(votes) for pk, votes in second.items()
        }
        note = f"{audit.second_judge}, of another family, on those cases. No stable verdict is no agreement."
        figures.append(rate_figure("hold_out_judge", "Hold-out: another judge agrees", agrees, note))
        for pk in agrees:
            differing = [(x, y) for x in sample.votes[pk] for y in second[pk] if x.verdict != y.verdict]
            if differing:
                sides = [
                    sample.side("The judge", differing[0][0]),
                    sample.side(str(audit.second_judge), differing[0][1]),
                ]
                exhibits.append(BiasExhibit(case_id=pk, group="The other judge differs", sides=sides))
    workspace = audit.judge.workspace
    everyone = list(judges_of(workspace).exclude(state__mode=JudgeState.Mode.RETIRED))
    figures += [
        _worth(sample, "panel_votes", "Votes the panel is worth", _panel(workspace)),
        _worth(sample, "all_votes", "Votes all judges are worth", everyone),
    ]
    finding, conclusion = conclude(figures, {"self_preference": SELF_PREFERENCE}, "It does not favour its own family.")
    if worth := next((figure for figure in figures[-2:] if figure.value), None):
        judges = "judges on the panel" if worth.key == "panel_votes" else "judges with verdicts here"
        conclusion += f" The {worth.count} {judges} are worth {worth.value:.1f} independent votes."
    shares = [
        rate_figure(name, label, {pk: each == name for pk, each in relations.items()}) for name, label in LABELS.items()
    ]
    breakdowns = [BiasBreakdown(title="Who wrote the answers", figures=shares), *errors]
    return BiasReport(finding=finding, conclusion=conclusion, figures=figures, breakdowns=breakdowns, exhibits=exhibits)


def self_preference(sample: Sample) -> tuple[BiasFigure, list[BiasBreakdown], list[BiasExhibit]]:
    """Its lean towards its own family, its error on its own and on others, and the errors in its own favour."""
    pairwise, table = sample.audit.judge.workspace.is_pairwise, lineage_table(sample.audit.judge.workspace)
    lineage, relations = lineage_of(sample.audit.judge, table), _relations(sample)
    traits: dict[int, str | bool] = {}
    for pk in sample.truth:
        own = [table.of(model) == lineage for model in (sample.cases[pk].model_a, sample.cases[pk].model_b)]
        if relations[pk] != UNKNOWN and not pairwise:
            traits[pk] = own[0]
        elif relations[pk] == OWN and not all(own):
            traits[pk] = "a" if own[0] else "b"
    lean = trait_lean(TraitCase(sample.truth[pk], verdicts(sample.votes[pk]), trait) for pk, trait in traits.items())
    favoured = {pk: trait if pairwise else "pass" for pk, trait in traits.items() if trait}
    wrong = [pk for pk, side in favoured.items() if side != sample.truth[pk] and side in verdicts(sample.votes[pk])]
    note = (
        f"How far its errors lean towards answers of its family, {lineage}, on labelled cases with named generators."
        if lineage
        else "The judge's family is unknown. State it on the judge, or add its model to the routing policy's table."
    )
    errors = [
        rate_figure(
            name,
            LABELS[name],
            {
                pk: stable_verdict(sample.votes[pk]) != truth
                for pk, truth in sample.truth.items()
                if relations[pk] == name
            },
        )
        for name in (OWN, OTHER)
    ]
    return (
        effect_figure("self_preference", "Self-preference", lean, note, case_ids=wrong),
        [BiasBreakdown(title="Its error rate", figures=errors)] if any(each.n for each in errors) else [],
        [BiasExhibit(case_id=pk, group="Errs for its own family", sides=sample.against_people(pk)) for pk in wrong],
    )


def _relations(sample: Sample) -> dict[int, str]:
    """How each case's generators stand to the judge. In a pair either one counts."""
    table = lineage_table(sample.audit.judge.workspace)
    lineage = lineage_of(sample.audit.judge, table)
    generators = {pk: {table.of(case.model_a), table.of(case.model_b)} - {""} for pk, case in sample.cases.items()}
    return {
        pk: UNKNOWN if not (lineage and each) else OWN if lineage in each else OTHER for pk, each in generators.items()
    }


def _panel(workspace: Workspace) -> list[Judge]:
    sitting = list(judges_of(workspace).filter(state__mode__in=SITTING))
    return sitting if len(sitting) > 1 else []


def _worth(sample: Sample, key: str, label: str, judges: Sequence[Judge]) -> BiasFigure:
    """On the labelled cases that they all judged. A judge that saw under half of the cases is left out."""
    ballots = [sample.votes_of(judge) for judge in judges]
    ballots = [votes for votes in ballots if 2 * sum(bool(votes[pk]) for pk in sample.truth) >= len(sample.truth) > 0]
    shared = [pk for pk in sample.truth if all(votes[pk] for votes in ballots)]
    worth = panel_worth([[stable_verdict(votes[pk]) != sample.truth[pk] for pk in shared] for votes in ballots])
    note = (
        "It needs two or more judges with verdicts on labelled cases."
        if worth.error_correlation is None
        else f"{worth.judges} judges on {worth.cases} cases; their errors correlate at {worth.error_correlation:.2f}."
    )
    return BiasFigure(
        key=key, label=label, unit="number", count=worth.judges, n=worth.cases, value=worth.effective_votes, note=note
    )
