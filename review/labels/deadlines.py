"""How soon, how urgently and by how many people a case is reviewed."""

from collections.abc import Collection
from datetime import timedelta
from typing import Literal, NamedTuple

from pydantic import Field

from judgegov.base.policies.schema import Part, Policy
from review.labels.reasons import Reason

IMPACT_PRIORITY = {"low": 10, "medium": 20, "high": 30}
MAX_PRIORITY = 100


class DeadlineRule(Part):
    impact: Literal["low", "medium", "high"] | None = None
    reason: Reason | None = None
    domain: str = Field("", max_length=200)
    hours: float = Field(gt=0, le=24 * 365)
    priority: int | None = Field(None, ge=0, le=MAX_PRIORITY)
    raters: int | None = Field(None, ge=1, le=20)


class DeadlinePolicy(Policy):
    """A missed deadline alerts people and raises the priority, except in a random sample. It never approves."""

    area = "deadlines"
    title = "Deadlines"

    rules: tuple[DeadlineRule, ...] = Field(
        (DeadlineRule(impact="high", hours=4), DeadlineRule(impact="medium", hours=24)),
        max_length=100,
        description="An empty condition matches any case. Where several rules match, the strictest terms apply. "
        "Without a priority, low impact has 10, medium 20 and high 30.",
    )
    default_hours: float = Field(72, gt=0, le=24 * 365, description="For cases that no rule matches.")
    breach_raise: int = Field(15, ge=1, le=100, title="Priority added when a deadline is missed")
    warn_share: float = Field(
        0.25, gt=0, lt=1, title="Warn when this share of the time is left", description="0.25 is the last quarter."
    )


class Terms(NamedTuple):
    time_allowed: timedelta
    priority: int
    raters: int


def terms_for(policy: DeadlinePolicy, *, impact: str, domain: str, reasons: Collection[str], raters: int) -> Terms:
    """`raters` is the workspace's number, used unless a matching rule sets one."""
    rules = [
        rule
        for rule in policy.rules
        if rule.impact in (None, impact) and rule.domain in ("", domain) and (not rule.reason or rule.reason in reasons)
    ]
    return Terms(
        timedelta(hours=min((rule.hours for rule in rules), default=policy.default_hours)),
        max((rule.priority for rule in rules if rule.priority is not None), default=IMPACT_PRIORITY[impact]),
        max((rule.raters for rule in rules if rule.raters), default=raters),
    )
