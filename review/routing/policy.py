"""The settings that choose which cases a judge decides alone. Evidence about it holds only while they stand."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Self

import orjson
from pydantic import Field, StringConstraints, model_validator

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from judgegov.base.journal import Entry, OwnRulesEntry
from judgegov.base.policies.schema import Part, Policy
from review.cases.slices import Dimension
from review.judges.authority_models import Grant
from review.judges.lineage import DEFAULT_LINEAGES, Lineage
from review.labels.deadlines import MAX_PRIORITY
from review.privacy.policy import refuse_personal_data
from review.routing.filters import Conditions, check_rule

# The rules that a policy can switch, in the order in which a replay adds them.
OPTIONAL_RULES = {
    "hard_type": "hard types",
    "low_critical_score": "low critical scores",
    "same_lineage": "shared model family",
    "insufficient_grounding": "evidence not found",
    "order_untested": "one order only",
    "judge_disagreement": "panel disagreement",
    "require_evidence": "no evidence quoted",
    "require_context": "no sources",
}
# These change who checks the judge, or where it may act, but not which of its verdicts the rules let through.
NOT_RULES = frozenset({"raters", "audit_rate", "audit_rates", "require_certified", "watch_only", "earning", "advisers"})
# Own rules only take cases away, so they void no evidence. `own_rules.kept_out_of` sees to it when one is removed.
NOT_RULES |= {"own_rules"}
MOST_OWN_RULES = 20
MOST_ADVISERS = 12


class AuditRate(Part):
    dimension: Dimension
    value: str = Field("", max_length=200)
    rate: float = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _confidence_is_a_number(self) -> Self:
        if self.dimension == "confidence" and not 0 <= float(self.value) <= 1:
            raise ValueError("a confidence is between 0 and 1")
        return self


class OwnRule(Part):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    filter: Conditions
    hours: float | None = Field(None, gt=0, le=24 * 365, title="Deadline in hours", description="Left out: as usual.")
    priority: int | None = Field(
        None, ge=0, le=MAX_PRIORITY, description="Low impact has 10, medium 20 and high 30. Left out: as usual."
    )


class RoutingPolicy(Policy):
    """Which cases go to people. One with no stable verdict, or that the judge may not decide, always does."""

    area = "routing"
    title = "Routing"

    watch_only: bool = Field(
        False,
        title="Only watch",
        description="People get the random sample. Other cases stay undecided, with no deadline.",
    )
    raters: int = Field(2, ge=1, le=20, title="People who rate each case")
    audit_rate: float = Field(0.05, ge=0, le=1, description="The share of all cases drawn at random for blind audit.")
    earning: bool = Field(
        True,
        title="Let the judge earn its share in steps",
        description="It proves its safest cases first. Off, it earns no wider step, and keeps those that it has.",
    )
    advisers: tuple[str, ...] = Field(
        (),
        max_length=MOST_ADVISERS,
        description="Other judges whose verdicts help to tell which of the live judge's are safe.",
    )
    judge_disagreement: bool = Field(True, title="Ask people when a judge that must agree does not")
    low_critical_score: bool = Field(True, title="Ask people when a critical criterion scores under its pass mark")
    hard_type: bool = Field(True, title="Ask people about cases with a hard type")
    same_lineage: bool = Field(True, title="Ask people when the judge and the answer come from one model family")
    order_untested: bool = Field(True, title="Ask people about pairs judged in one order only")
    insufficient_grounding: bool = Field(True, title="Ask people when quoted evidence is not in the case")
    unseen_media: bool = Field(True, title="Ask people about cases with media, unless the judge sees images")
    require_evidence: bool = Field(False, title="Ask people when the judge quotes no evidence")
    require_context: bool = Field(False, title="Ask people about cases without sources")
    require_certified: bool = Field(False, title="Let the judge decide alone only where audits have proven it")
    min_confidence: float | None = Field(
        None, ge=0, le=1, title="Minimum confidence", description="A judgment without a confidence is then under it."
    )
    risk_rule: int | None = Field(
        None, ge=1, lt=2**62, description="The number of a fitted rule. Verdicts that it finds risky go to people."
    )
    min_repeats: int = Field(
        1, ge=1, le=10, title="Verdicts needed in each order", description="More than 1 where the judge is noisy."
    )
    exempt_hard_types: tuple[str, ...] = Field((), title="Hard types that need not go to people")
    own_rules: tuple[OwnRule, ...] = Field(
        (),
        max_length=MOST_OWN_RULES,
        title="Your own rules",
        description="Cases that match a rule's filter go to people. The case list makes one of any filter.",
    )
    audit_rates: tuple[AuditRate, ...] = Field(
        (),
        max_length=200,
        title="Higher audit rates for some cases",
        description="The highest rate that matches applies.",
    )
    lineages: tuple[Lineage, ...] = Field(
        DEFAULT_LINEAGES,
        max_length=200,
        title="Model families",
        description="A judge may favour answers from its own family. The first row that matches a name applies.",
    )

    def without_optional_rules(self) -> Self:
        return self.model_copy(update={**dict.fromkeys(OPTIONAL_RULES, False), "min_confidence": None})

    def under(self, grant: Grant | None) -> Self:
        """A risk rule knows only the live judge's verdicts. For the fallback judge the default rules stand in."""
        if not (self.risk_rule and grant and grant.kind == Grant.Kind.FALLBACK):
            return self
        defaults = type(self)()
        rules = {name: getattr(self, name) or getattr(defaults, name) for name in OPTIONAL_RULES}
        return self.model_copy(update={**rules, "risk_rule": None})

    def journal_entry(self, workspace: Workspace, before: Self, at: datetime) -> Entry | None:
        if self.own_rules == before.own_rules:
            return None
        rules = tuple(rule.model_dump_json() for rule in self.own_rules)
        return OwnRulesEntry(workspace=workspace.slug, set_at=at, own_rules=rules)

    def check(self, workspace: Workspace, before: Self) -> None:
        names = [rule.name for rule in self.own_rules]
        if len(names) > MOST_OWN_RULES or len(set(names)) < len(names):
            raise Refused(f"There can be {MOST_OWN_RULES} own rules, each with another name.", field="own_rules")
        for own in self.own_rules:
            if own not in before.own_rules:
                check_rule(own.filter, workspace)
                refuse_personal_data(workspace, own.name, "name")
        if self.risk_rule in (None, before.risk_rule):
            return
        rule = workspace.risk_rules.filter(pk=self.risk_rule or 0).first()
        if rule is None or rule.numbers is None:
            raise Refused("This workspace has no risk rule of that number with a useful cut.", field="risk_rule")
        if rule.judge != workspace.judges.live():
            raise Refused(f"That rule was fitted for {rule.judge.name}, which is not live.", field="risk_rule")


def rules_digest(policy: RoutingPolicy, panel_ids: Iterable[int]) -> str:
    # Defaults are left out, so that a release that adds a setting voids no certificate.
    rules = policy.model_dump(mode="json", exclude=set(NOT_RULES), exclude_defaults=True)
    return hashlib.sha256(orjson.dumps([rules, sorted(panel_ids)], option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
