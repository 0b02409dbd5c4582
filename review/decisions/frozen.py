"""The settings that choose which cases a judge decides alone. Evidence about it holds only while they stand."""

import hashlib
from collections.abc import Iterable

import orjson

from review.decisions.policy import RoutingPolicy

# These change who checks the judge, or where it may act, but not which of its verdicts the rules let through.
NOT_RULES = frozenset({"raters", "audit_rate", "audit_rates", "require_certified"})


def rules_digest(policy: RoutingPolicy, panel_ids: Iterable[int]) -> str:
    # Defaults are left out, so that a release that adds a setting voids no certificate.
    rules = policy.model_dump(mode="json", exclude=set(NOT_RULES), exclude_defaults=True)
    return hashlib.sha256(orjson.dumps([rules, sorted(panel_ids)], option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
