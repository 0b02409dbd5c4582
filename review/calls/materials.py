"""What may be sent to a judge. It is looked up just before each attempt, so a withdrawn right holds at once."""

from collections.abc import Sequence
from typing import Any

from judgegov.base.db import any_of
from judgegov.base.policies.queries import current
from review.calls.asking import Asker
from review.calls.failures import Cause, NoVerdict
from review.calls.media import with_media
from review.calls.models import Call, Limits, Variant
from review.calls.prompts import PromptMaterial
from review.calls.providers import Endpoint
from review.calls.settings import JudgeSettings
from review.cases.content import COLUMNS, Content, Turns, is_reply, plain
from review.cases.media.store import shelves_of
from review.cases.models import Case, CaseText, Purpose
from review.criteria.queries import table_with_examples
from review.judges.models import Judge, LearnedPrompt
from review.privacy.policy import ScanPolicy
from review.privacy.release import EXPIRED, NO_RIGHTS, PERSONAL_DATA, UNREAD_MEDIA, Release, release

WITHHELD = {
    EXPIRED: "Not sent: the case's text is erased or past its retention.",
    NO_RIGHTS: "Not sent: the judge is external, and the case lacks the external right.",
    PERSONAL_DATA: "Not sent: the judge is external, and the case holds personal data that nobody has cleared.",
    UNREAD_MEDIA: "Not sent: the judge is external, and the case holds an image or a file that nobody has cleared.",
}


def asker_for(judge: Judge, limits: Limits, call: Call) -> Asker:
    settings = JudgeSettings.model_validate(judge.settings)
    if settings.seed is not None:  # With one seed, a repeat would only replay the first call.
        settings = settings.model_copy(update={"seed": settings.seed + call.repeat})
    pinned = judge.state.pinned_model if judge.pk else ""
    table = table_with_examples(judge.criteria, for_case=call.case_id, external=judge.external)
    return Asker(
        judge.provider,
        Endpoint(judge.base_url, judge.model, judge.key_variable, limits.timeout_seconds, pinned),
        judge.instructions,
        settings,
        table.only(judge.criterion) if judge.criterion else table,
    )


def materials_for(judge: Judge, calls: Sequence[Call]) -> list[PromptMaterial | NoVerdict]:
    """For each call, what to show the judge, or why nothing may be."""
    if judge.learned_id and not LearnedPrompt.objects.filter(pk=judge.learned_id).exclude(text="").exists():
        return [NoVerdict(Cause.WITHHELD, "Not sent: the judge's instructions were erased.") for _ in calls]
    case_ids = {call.case_id for call in calls}
    releases = release(judge.workspace, case_ids, Purpose.EXTERNAL) if judge.external else _internal(judge, calls)
    cases = Case.objects.filter(any_of("id", case_ids))
    about = list(cases.values_list("id", "has_media", "model_a", "model_b"))
    generators, have_media = {row[0]: row[2:] for row in about}, {row[0] for row in about if row[1]}
    shelves = shelves_of(have_media)
    variant_ids = {call.variant_id for call in calls if call.variant_id}
    variants = Variant.objects.in_bulk(variant_ids) if variant_ids else {}

    def material(call: Call) -> PromptMaterial | NoVerdict:
        released, variant = releases[call.case_id], variants.get(call.variant_id or 0)
        if not released.allowed or (call.variant_id and not variant):
            return NoVerdict(Cause.WITHHELD, WITHHELD[released.cause or EXPIRED])
        content = released.content
        if variant:
            answer = released.redact(variant.answer)
            if judge.external and _adds_personal_data(judge, answer, content.answers):
                return NoVerdict(Cause.WITHHELD, WITHHELD[PERSONAL_DATA])
            content = content._replace(**{f"answer_{variant.side}": answer})
            if call.kind == Call.Kind.SHORTEN:
                content = Content(content.input, content.context, last_turn(answer), reference=content.reference)
        words = PromptMaterial(content, generators[call.case_id])
        if call.case_id not in have_media or call.kind == Call.Kind.SHORTEN:
            return words
        return with_media(words, call.case_id, shelves.get(call.case_id, {}), sees_images=judge.sees_images)

    return [material(call) for call in calls]


def last_turn(answer: Turns) -> str:
    """The part of an answer that a probe rewrites: all of a text, or the last reply in a conversation."""
    if isinstance(answer, str):
        return answer
    return "" if (at := last_reply_at(answer)) is None else answer[at]["content"]


def with_last_turn(answer: Turns, text: str) -> Turns:
    if isinstance(answer, str) or (at := last_reply_at(answer)) is None:
        return text
    return [*answer[:at], {**answer[at], "content": text}, *answer[at + 1 :]]


def last_reply_at(messages: list[Any]) -> int | None:
    replies = (at for at, each in enumerate(messages) if is_reply(each) and isinstance(each.get("content"), str))
    return max(replies, default=None)


def _internal(judge: Judge, calls: Sequence[Call]) -> dict[int, Release]:
    """An internal judge reads a case as it is stored. In a test it reads the cleared copy that gold holds, if any."""
    tested = {call.case_id for call in calls if call.batch_id}
    as_gold = release(judge.workspace, tested, Purpose.GOLD) if tested else {}
    found = {case_id: released for case_id, released in as_gold.items() if released.allowed}
    if rest := {call.case_id for call in calls} - found.keys():
        texts = CaseText.objects.filter(any_of("case_id", rest))
        stored = texts.values("case_id", *COLUMNS)
        found |= dict.fromkeys(rest, Release(EXPIRED)) | {text["case_id"]: Release(text=text) for text in stored}
    return found


def _adds_personal_data(judge: Judge, variant: Turns, cleared: Sequence[Turns]) -> bool:
    findings = current(judge.workspace, ScanPolicy).scanner().findings(variant)
    return any(all(finding.text not in plain(answer) for answer in cleared) for finding in findings)
