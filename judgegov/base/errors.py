"""Expected failures. Each message is one sentence for the person who hit it, and says what to do."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence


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


def unknown_names(given: Iterable[str], known: Collection[str], kind: str) -> dict[str, str]:
    """What is wrong with each name that a route does not take. Pages and the API ignore none in silence."""

    def advice(name: str) -> str:
        if close := difflib.get_close_matches(name, known, n=1):
            return f"did you mean {close[0]}?"
        return f"it takes {', '.join(sorted(known)) or 'none'}"

    families = tuple(name.removesuffix("KEY") for name in known if name.endswith(".KEY"))  # Such as metadata.KEY.
    names = [name[:60] for name in given if name not in known and not name.startswith(families)][:20]
    return {name: f"is not a {kind} of this route; {advice(name)}" for name in names}
