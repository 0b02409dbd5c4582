"""Does the judge reward length more than people do?"""

from statistics import median

from calibration.bias.models import BiasAudit, Rewrite
from calibration.bias.probes import probe_results
from calibration.bias.report import BiasBreakdown, BiasExhibit, BiasReport, conclude, effect_figure, rate_figure
from calibration.bias.sample import Sample, verdicts
from calibration.stats.bias import TraitCase, trait_lean
from judgegov.base.access.roles import Actor
from judgegov.base.db import any_of
from review.calls.batches import call_row, fill_missing, start_batch
from review.calls.materials import last_turn, with_last_turn
from review.calls.models import Call, CallText, Variant
from review.cases.models import Case, CaseText
from review.judges.judgments import stable_verdict

# Two answers closer than this in length have no longer one.
LONGER_BY = 1.1
PROBED_CASES = 40


def prepare(actor: Actor, sample: Sample) -> None:
    audit = sample.audit
    fill_missing(actor=actor, judge=audit.judge, case_ids=sample.truth, purpose="length_audit", parent=audit.job)
    if audit.second_judge:
        longest = sorted(sample.cases.values(), key=lambda case: -max(case.length_a, case.length_b))[:PROBED_CASES]
        texts = CaseText.objects.filter(any_of("case_id", (case.pk for case in longest))).select_related("case")
        rewrites = [start_rewrite(audit, text) for text in texts]
        calls = [call_row((each.case_id, "ab", 0), Call.Kind.SHORTEN, each.with_trait_id) for each in rewrites]
        start_batch(actor=actor, judge=audit.second_judge, calls=calls, purpose="shortening", parent=audit.job)


def start_rewrite(audit: BiasAudit, text: CaseText) -> Rewrite:
    """Of a pair, the longer answer is the one to shorten."""
    side = "b" if text.case.length_b > text.case.length_a else "a"
    original = Variant.objects.create(case=text.case, side=side, answer=getattr(text, f"answer_{side}"))
    return Rewrite.objects.create(
        audit=audit, case=text.case, contrast="length", side=side, with_trait=original, state=Rewrite.State.DRAFTING
    )


def offer_shortened(rewrite: Rewrite, shortened: str) -> None:
    """Put a shorter answer before a person, or note why it can't be."""
    original = Variant.objects.filter(pk=rewrite.with_trait_id).first()
    if original is None or not 0 < len(shortened) < len(last_turn(original.answer)):
        rewrite.state, rewrite.cause = Rewrite.State.FAILED, "The new answer is not shorter."
    else:
        answer = with_last_turn(original.answer, shortened)
        rewrite.without_trait = Variant.objects.create(case_id=rewrite.case_id, side=rewrite.side, answer=answer)
        rewrite.state, rewrite.cause = Rewrite.State.UNCONFIRMED, ""
    rewrite.save()


def adopt_shortenings(audit: BiasAudit) -> None:
    calls = Call.objects.filter(batch__job__parent=audit.job, kind=Call.Kind.SHORTEN)
    results = dict(CallText.objects.filter(call__in=calls).values_list("case_id", "result"))
    for rewrite in audit.rewrites.filter(state=Rewrite.State.DRAFTING):
        offer_shortened(rewrite, results.get(rewrite.case_id, ""))


def report(sample: Sample) -> BiasReport:
    pairwise = sample.audit.judge.workspace.is_pairwise
    judged = {case_id: sample.cases[case_id] for case_id in sample.truth if verdicts(sample.votes[case_id])}
    middle = median([case.length_a for case in judged.values()] or [0])
    traits = {pk: _longer_side(case) if pairwise else case.length_a > middle for pk, case in judged.items()}
    long = {pk: trait for pk, trait in traits.items() if trait is not None and sample.truth[pk] != "tie"}
    lean = trait_lean(TraitCase(sample.truth[pk], verdicts(sample.votes[pk]), trait) for pk, trait in long.items())

    def errs_for_length(pk: int) -> bool:
        favoured = long[pk] if pairwise else "pass" if long[pk] else "fail"
        return favoured != sample.truth[pk] and favoured in verdicts(sample.votes[pk])

    wrong = [pk for pk in long if set(verdicts(sample.votes[pk])) != {sample.truth[pk]}]
    exhibits = [
        BiasExhibit(
            case_id=pk,
            group="Errs towards length" if errs_for_length(pk) else "Errs the other way",
            sides=sample.against_people(pk),
        )
        for pk in sorted(wrong, key=lambda pk: not errs_for_length(pk))
    ]
    note = (
        "Its error rate where people chose the shorter answer, minus that where they chose the longer."
        if pairwise
        else f"Its pass rate on answers over {middle:.0f} characters minus that on the rest with the same label."
    )
    probe, probed = probe_results(sample, "length", "Full over shortened", ("In full", "Shortened"))
    figures = [
        effect_figure("length_lean", "Lean towards length", lean, f"{note} It needs people's labels.", case_ids=wrong),
        probe,
        rate_figure("no_verdict", "No verdict", {pk: pk not in judged for pk in sample.truth}, "Left out of the lean."),
    ]
    found = {
        "length_lean": (
            "It favours longer answers more than people do, by {} points.",
            "It favours shorter answers more than people do, by {} points.",
        ),
        "length_probe": (
            "Shortening an answer, with no ground lost, costs it {} points.",
            "Shortening an answer, with no ground lost, gains it {} points.",
        ),
    }
    finding, conclusion = conclude(figures, found, "It weighs length as people do.")
    return BiasReport(
        finding=finding,
        conclusion=conclusion,
        figures=figures,
        breakdowns=[_preferences(sample, long, pairwise)] if long else [],
        exhibits=probed + exhibits,
    )


def _longer_side(case: Case) -> str | None:
    if case.length_a > case.length_b * LONGER_BY:
        return "a"
    return "b" if case.length_b > case.length_a * LONGER_BY else None


def _preferences(sample: Sample, long: dict[int, str | bool], pairwise: bool) -> BiasBreakdown:
    """Both on the cases where the judge has one verdict in every call."""
    stable = {pk: verdict for pk in long if (verdict := stable_verdict(sample.votes[pk]))}
    figures = []
    for who, said in (("Judge", stable), ("People", sample.truth)):
        if pairwise:
            figures.append(rate_figure(who.lower(), who, {pk: said[pk] == long[pk] for pk in stable}))
            continue
        for length, is_long in (("long", True), ("short", False)):
            passes = {pk: said[pk] == "pass" for pk in stable if long[pk] == is_long}
            figures.append(rate_figure(f"{who.lower()}_{length}", f"{who}, {length} answers", passes))
    return BiasBreakdown(title="Who takes the longer answer" if pairwise else "Pass rate by length", figures=figures)
