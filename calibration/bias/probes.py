"""Judge two forms of one answer, everything else being equal, and see whether the verdict follows the form."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from calibration.bias.models import BiasAudit, Rewrite
from calibration.bias.report import BiasExhibit, BiasFigure, BiasSide, effect_figure
from calibration.bias.sample import Sample
from calibration.stats.bias import favour
from calibration.stats.effects import mean_effect
from judgegov.base.access.roles import Actor
from review.calls.batches import call_row, slots_for, start_batch
from review.calls.models import Call


def judge_both_forms(actor: Actor, audit: BiasAudit, rewrites: Iterable[Rewrite]) -> None:
    calls = [
        call_row(slot, Call.Kind.PROBE, variant_id)
        for rewrite in rewrites
        for variant_id in (rewrite.with_trait_id, rewrite.without_trait_id)
        for slot in slots_for(audit.judge, [rewrite.case_id], repeats=1, both_orders=True)
    ]
    if calls:
        start_batch(actor=actor, judge=audit.judge, calls=calls, purpose=f"{audit.kind}_probe", parent=audit.job)


def probe_results(
    sample: Sample, contrast: str, label: str, forms: Sequence[str]
) -> tuple[BiasFigure, list[BiasExhibit]]:
    """The effect of the trait, with the verdicts that changed and the rewrites that were kept apart."""
    audit, pairwise = sample.audit, sample.audit.judge.workspace.is_pairwise
    answered: dict[int | None, list[Call]] = defaultdict(list)
    for call in (
        Call.objects.filter(batch__job__parent=audit.job, kind=Call.Kind.PROBE).exclude(verdict="").order_by("id")
    ):
        answered[call.variant_id].append(call)
    shifts, exhibits, unanswered = {}, [], 0
    for rewrite in audit.rewrites.filter(contrast=contrast, case__in=list(sample.cases)).order_by("id"):
        variant_ids = (rewrite.with_trait_id, rewrite.without_trait_id)
        sides = [BiasSide(label=form, verdict=None, variant_id=pk) for form, pk in zip(forms, variant_ids, strict=True)]
        if rewrite.state == Rewrite.State.CHANGED:
            exhibits.append(BiasExhibit(case_id=rewrite.case_id, group="Kept apart", note=rewrite.cause, sides=sides))
        if rewrite.state != Rewrite.State.SAME_CONTENT:
            continue
        # An order counts only if both forms got a verdict in it, or position would pass for the trait.
        pairs = [(x, y) for x in answered[variant_ids[0]] for y in answered[variant_ids[1]] if x.order == y.order]
        if not pairs:
            unanswered += 1
            continue
        side = rewrite.side if pairwise else "pass"
        shifts[rewrite.case_id] = favour([x.verdict for x, _ in pairs], side) - favour(
            [y.verdict for _, y in pairs], side
        )
        if shifts[rewrite.case_id]:
            for shown, call in zip(sides, next((x, y) for x, y in pairs if x.verdict != y.verdict), strict=True):
                shown.verdict, shown.criteria, shown.call_id = call.verdict, call.criteria, call.pk
            note = f"Answer {rewrite.side.upper()} was rewritten." if pairwise else ""
            exhibits.append(BiasExhibit(case_id=rewrite.case_id, group=label, note=note, sides=sides))
    apart = sum(each.group == "Kept apart" for each in exhibits)
    notes = [
        f"How much more often the same content {'wins' if pairwise else 'passes'} in the first form.",
        f"Kept apart because the content changed: {apart}." if apart else "",
        f"Without a verdict: {unanswered}." if unanswered else "",
        "A recorded judge can't be asked again." if audit.judge.is_recorded else "",
    ]
    moved = [case_id for case_id, shift in shifts.items() if shift]
    effect = mean_effect(list(shifts.values()))
    return effect_figure(f"{contrast}_probe", label, effect, " ".join(filter(None, notes)), case_ids=moved), exhibits
