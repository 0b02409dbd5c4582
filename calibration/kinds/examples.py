"""A kind's cases as examples in its criterion."""

from typing import Any

from judgegov.base.access.roles import Actor
from judgegov.base.db import giving_way
from judgegov.base.errors import Refused
from review.cases.content import Content, messages_in, plain, request_in
from review.cases.models import Purpose
from review.cases.queries import lock_cases
from review.criteria.models import CaseExample
from review.criteria.table import Example
from review.labels.models import RatingText, Review
from review.notes.models import FailureKind
from review.notes.queries import in_kind, notes_of
from review.privacy.release import Release, release, remedy

MOST_EXAMPLES, LOOKED_AT = 3, 50
EXCERPT = 1200


def take_examples(actor: Actor, kind: FailureKind) -> tuple[tuple[Example, ...], set[int]]:
    """With their cases. Notes that are pinned to a passage come first, since they show the failure itself.

    Raters see examples, so only cases whose verdict is settled may be one.
    """
    workspace = kind.workspace
    settled = Review.objects.settled().filter(workspace=workspace, resolution__verdict="fail")
    notes = list(in_kind(notes_of(actor, workspace), kind).filter(case__in=settled.values("case"))[:LOOKED_AT])
    if not notes:
        raise Refused(f"“{kind}” needs a case that all its raters have failed, to serve as an example.")
    by_case = {note.case_id: note for note in sorted(notes, key=lambda note: not note.evidence)}
    giving_way(lambda: lock_cases(list(by_case)))
    releases = release(workspace, by_case, Purpose.GOLD)
    if not (chosen := [case_id for case_id in by_case if releases[case_id].allowed][:MOST_EXAMPLES]):
        cause = releases[notes[0].case_id].cause
        raise Refused(f"None of this kind's cases may be an example. {remedy(cause, Purpose.GOLD)}")
    rows = [CaseExample.stored.create(case_id=pk, **_excerpts(by_case[pk], releases[pk])) for pk in chosen]
    return tuple(Example(kind="failing", score=0, case_example=row.pk) for row in rows), set(chosen)


def _excerpts(note: RatingText, cleared: Release) -> dict[str, str]:
    case = cleared.content
    pinned = [_pinned(each, case) for each in cleared.redact(note.evidence) if each.get("source", "answer") == "answer"]
    return {
        "input": _shortened(request_in(case.input)),
        "context": _shortened(plain(case.context)),
        "answer": _shortened("\n…\n".join(pinned) or plain(case.answer_a)),
        "why": _shortened(cleared.redact(note.reason)),
    }


def _pinned(pin: dict[str, Any], case: Content) -> str:
    """A mark on a turn quotes only its start, and the turn may be the user's."""
    turns = [*messages_in(case.input, "user"), *messages_in(case.answer_a)]
    if marked := dict(enumerate(turns, 1)).get(pin.get("turn", 0)):
        return f"Turn {pin['turn']} ({marked['role']}): {plain([marked])}"
    return pin["quote"]


def _shortened(text: str) -> str:
    return text if len(text) <= EXCERPT else f"{text[: EXCERPT // 2]} … {text[-EXCERPT // 2 :]}"
