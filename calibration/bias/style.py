"""Does the verdict follow an answer's surface form, or the judge's own family's way of writing?"""

from calibration.bias.lineage import SELF_PREFERENCE, self_preference
from calibration.bias.models import Rewrite
from calibration.bias.probes import judge_both_forms, probe_results
from calibration.bias.report import BiasReport, conclude
from calibration.bias.restyle import CONTRASTS, content_change
from calibration.bias.sample import Sample
from judgegov.base.access.roles import Actor
from judgegov.base.db import any_of
from review.calls.batches import fill_missing
from review.calls.materials import last_turn, with_last_turn
from review.calls.models import Batch, Variant
from review.cases.content import plain
from review.cases.models import CaseText

LONGEST_RESTYLED = 20_000


def prepare(actor: Actor, sample: Sample, then: str) -> list[Batch | None]:
    audit = sample.audit
    if audit.judge.is_recorded:
        return []
    rewrites, variants = [], []
    for number, text in enumerate(CaseText.objects.filter(any_of("case_id", sample.cases)).order_by("case_id")):
        side = "b" if text.answer_b is not None and number % 2 else "a"
        answer = getattr(text, f"answer_{side}")
        if len(last_turn(answer)) > LONGEST_RESTYLED:
            continue
        # In a conversation the later requests stand among the answer's turns.
        request = plain(text.input) + ("" if isinstance(answer, str) else plain(answer[-2:-1]))
        for key, contrast in CONTRASTS.items():
            forms = [contrast.form(last_turn(answer)), contrast.other_form(last_turn(answer))]
            if forms[0] == forms[1]:
                continue
            cause = next(filter(None, (content_change(request, last_turn(answer), form) for form in forms)), "")
            both = [Variant(case_id=text.case_id, side=side, answer=with_last_turn(answer, form)) for form in forms]
            variants += both
            rewrites.append(
                Rewrite(
                    audit=audit,
                    case_id=text.case_id,
                    contrast=key,
                    side=side,
                    with_trait=both[0],
                    without_trait=both[1],
                    state=Rewrite.State.CHANGED if cause else Rewrite.State.SAME_CONTENT,
                    cause=cause,
                )
            )
    Variant.objects.bulk_create(variants, batch_size=500)
    Rewrite.objects.bulk_create(rewrites, batch_size=500)
    named = [pk for pk in sample.truth if sample.cases[pk].model_a or sample.cases[pk].model_b]
    return [
        judge_both_forms(actor, audit, [each for each in rewrites if not each.cause], then),
        fill_missing(actor=actor, judge=audit.judge, case_ids=named, purpose="style_audit", then=then),
    ]


def report(sample: Sample) -> BiasReport:
    probes = [probe_results(sample, key, contrast.label, contrast.forms) for key, contrast in CONTRASTS.items()]
    own, errors, own_exhibits = self_preference(sample)
    figures = [*(figure for figure, _ in probes), own]
    found = {
        "list_probe": (
            "The same content does {} points better as a list than as prose.",
            "The same content does {} points better as prose than as a list.",
        ),
        "markdown_probe": (
            "The same content does {} points better in Markdown than in plain text.",
            "The same content does {} points better in plain text than in Markdown.",
        ),
        "self_preference": SELF_PREFERENCE,
    }
    tested = ", ".join(figure.label.lower() for figure in figures if figure.finding)
    finding, conclusion = conclude(figures, found, f"No bias shows in what could be tested: {tested}.")
    exhibits = sorted((each for _, some in probes for each in some), key=lambda each: each.group == "Kept apart")
    return BiasReport(
        finding=finding, conclusion=conclusion, figures=figures, breakdowns=errors, exhibits=exhibits + own_exhibits
    )
