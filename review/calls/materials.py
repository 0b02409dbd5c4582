"""What may be sent to a judge. It is looked up just before each attempt, so a withdrawn right holds at once."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from django.utils import timezone

from judgegov.db import any_of
from review.calls.asking import Asker
from review.calls.failures import Cause, NoVerdict
from review.calls.models import Call, Limits, Variant
from review.calls.prompts import Material
from review.calls.providers import Endpoint
from review.calls.settings import JudgeSettings
from review.cases.models import CaseText, has_right
from review.criteria.queries import table_with_examples
from review.judges.models import Judge

GONE = NoVerdict(Cause.WITHHELD, "The case's text is erased or past its retention.")


def asker_for(judge: Judge, limits: Limits, case_id: int) -> Asker:
    return Asker(
        judge.provider,
        Endpoint(judge.base_url, judge.model, judge.key_variable, limits.timeout_seconds),
        judge.prompt,
        JudgeSettings.model_validate(judge.settings),
        table_with_examples(judge.criteria, for_case=case_id, external=judge.external),
    )


def case_materials(judge: Judge, case_ids: Iterable[int]) -> dict[int, Material | NoVerdict]:
    found: dict[int, Material | NoVerdict] = dict.fromkeys(case_ids, GONE)
    texts = CaseText.objects.filter(any_of("case_id", found)).select_related("case")
    if judge.external:
        found = dict.fromkeys(found, NoVerdict(Cause.WITHHELD, "Not sent: the case lacks the external right."))
        texts = texts.filter(has_right("external", timezone.now(), "case__"), case__published__isnull=False)
    for text in texts:
        found[text.case_id] = Material(
            text.input,
            [text.context] if isinstance(text.context, str) else text.context or [],
            [text.answer_a] if text.answer_b is None else [text.answer_a, text.answer_b],
            [text.case.model_a, text.case.model_b],
        )
    return found


def materials_for(judge: Judge, calls: Sequence[Call]) -> list[Material | NoVerdict]:
    cases = case_materials(judge, {call.case_id for call in calls})
    variant_ids = {call.variant_id for call in calls if call.variant_id}
    variants = Variant.objects.in_bulk(variant_ids) if variant_ids else {}

    def for_call(call: Call) -> Material | NoVerdict:
        material = cases[call.case_id]
        if isinstance(material, NoVerdict) or not call.variant_id:
            return material
        if (variant := variants.get(call.variant_id)) is None:
            return GONE
        if call.kind == Call.Kind.SHORTEN:
            return replace(material, answers=[variant.answer])
        answers = list(material.answers)
        answers["ab".index(variant.side)] = variant.answer
        return replace(material, answers=answers)

    return [for_call(call) for call in calls]
