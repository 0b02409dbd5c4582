"""Expected failures. Each message is one sentence for the person who hit it, and says what to do."""

import re
from collections.abc import Sequence


class Refused(Exception):
    """The request can't be carried out as given."""

    code = "refused"
    status = 400

    def __init__(self, message: str, *, field: str | None = None, details: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.field = field
        self.details = list(details)


class Forbidden(Refused):
    code = "forbidden"
    status = 403


class NotFound(Refused):
    code = "not_found"
    status = 404


class Conflict(Refused):
    """The request made sense once, but the state has moved on."""

    code = "conflict"
    status = 409


class Busy(Refused):
    """There is no room now. The same request may succeed later."""

    code = "busy"
    status = 429


def without_flags(advice: str) -> str:
    """Advice names the command line's flags in brackets, which a page or the API has no use for."""
    return re.sub(r" \(--map .*\)| \(--[^)]*\)|\. The columns are: .*", "", advice)
