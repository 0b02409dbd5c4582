"""Why a call gave no verdict."""

from enum import StrEnum


class Cause(StrEnum):
    # The model answered, and the answer can't be used.
    EMPTY = "empty"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    UNREADABLE = "unreadable"
    OUT_OF_SCALE = "out_of_scale"
    INCOMPLETE = "incomplete"
    # The endpoint gave no answer, and may give one later.
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    RATE_LIMITED = "rate_limited"
    SERVER_ERROR = "server_error"
    # Somebody has to change something first.
    REJECTED = "rejected"
    SETTING_REJECTED = "setting_rejected"
    MISCONFIGURED = "misconfigured"
    OUT_OF_CREDIT = "out_of_credit"
    WITHHELD = "withheld"
    SPEND_LIMIT = "spend_limit"
    CANCELLED = "cancelled"
    INTERNAL_ERROR = "internal_error"


TRANSIENT = frozenset({Cause.TIMEOUT, Cause.UNREACHABLE, Cause.RATE_LIMITED, Cause.SERVER_ERROR})
# The endpoint is not serving the judge, and its admins are told.
OUTAGES = TRANSIENT | {Cause.REJECTED, Cause.SETTING_REJECTED, Cause.MISCONFIGURED, Cause.OUT_OF_CREDIT}
BAD_REPLY = frozenset(
    {Cause.EMPTY, Cause.TRUNCATED, Cause.REFUSED, Cause.UNREADABLE, Cause.OUT_OF_SCALE, Cause.INCOMPLETE}
)
# The judge's model never had its say, so the call says nothing about it, and is worth making again.
# "error" is a pipeline's word for its own failed call.
UNHEARD = frozenset({*Cause, "error"}) - BAD_REPLY


class NoVerdict(Exception):
    """A call that ended without a usable answer. `detail` is in our own words, so it holds no case text."""

    def __init__(self, cause: Cause, detail: str, *, retry_after: float | None = None) -> None:
        super().__init__(f"{cause}: {detail}")
        self.cause, self.detail, self.retry_after = cause, detail, retry_after


class KeyRefused(NoVerdict):
    """The key that this process has is missing or wrong. Another process may have a good one."""

    def __init__(self, detail: str) -> None:
        super().__init__(Cause.MISCONFIGURED, detail)
