"""Marks for what a case lacks. Raters see each in its place, and no judge decides a case that has one."""

from typing import Any

import orjson

from review.cases.messages import Json

LOST = "Part of this trace never arrived."
DISCARDED = "Part of this trace arrived earlier, and was not kept."
TOO_LARGE = "Part of this trace was over the size limit, and was not kept."
LEFT_OUT = "Messages are left out here, since the case would be over its size limit."
CUT_SHORT = "What was sent here is cut short or is not valid JSON."
DROPPED = "The sender dropped some of a model call's attributes, which may have held messages."
BROKEN_CHARACTER = "A text held half of a character, and may have been cut there."
NOT_UNDERSTOOD = "This was not understood, and is shown as it was sent."
TOO_DEEP = "What was sent here is nested too deeply, or holds too large a number, to be kept."
SHORTENED = "This is too large to keep, and only its start is shown."
ALSO_LEFT_OUT = "Some sources or tool definitions could not be read, or were over the size limit."
ENDED_IN_ERROR = "The last model call ended in an error, so this may not be the answer that was meant."
ODD_IMPACT = "Its impact was not sent as low, medium or high, so it counts as high."
SHOWN_CHARACTERS = 20_000


def gap(why: str, role: str = "system") -> Json:
    return {"role": role, "content": [{"type": "gap", "gap": why}]}


def as_sent(value: Any, why: str = NOT_UNDERSTOOD) -> list[Json]:
    """The parts of a message that stand for a value which could not be read."""
    text = as_text(value)
    why = SHORTENED if len(text) > SHOWN_CHARACTERS else why
    return [{"type": "gap", "gap": why}, {"type": "text", "text": text[:SHOWN_CHARACTERS]}]


def as_text(value: Any) -> str:
    try:
        return value if isinstance(value, str) else orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        return "[nested too deeply]"
