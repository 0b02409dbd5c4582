"""What evidence must have in common to count: one judge, one set of rules and one panel, with no suspension since."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from django.db.models import Max, Q, QuerySet

from calibration.trust.models import Certificate
from judgegov.base.access.models import Workspace
from judgegov.base.policies.models import PolicyVersion
from review.judges.models import JudgeState
from review.routing.facts import Lineup, current_lineup
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy, rules_digest


@dataclass(frozen=True)
class Basis:
    workspace: Workspace
    lineup: Lineup
    policy: RoutingPolicy
    rules: str
    first_version: int
    since: datetime | None
    suspended: bool

    @property
    def key(self) -> str:
        judge = self.lineup.judge
        return f"{judge and judge.line[0]}:{self.rules}:{self.first_version}:{self.since and self.since.timestamp()}"

    def routings(self) -> QuerySet[Routing]:
        judges = Q(judge__in=self.lineup.judge.line) if self.lineup.judge else Q(judge=None)
        found = Routing.objects.traffic().filter(
            judges, workspace=self.workspace, policy_version__gte=self.first_version
        )
        return found.filter(routed_at__gte=self.since) if self.since else found


def current_basis(workspace: Workspace) -> Basis:
    lineup = current_lineup(workspace)
    panel = [judge.pk for judge in lineup.panel]
    stored = PolicyVersion.objects.filter(workspace=workspace, area=RoutingPolicy.area).order_by("-version")
    versions = [(row.version, RoutingPolicy.model_validate(row.values)) for row in stored]
    policy = versions[0][1] if versions else RoutingPolicy()
    rules = rules_digest(policy, panel)
    first_version = next((number + 1 for number, earlier in versions if rules_digest(earlier, panel) != rules), 0)

    suspension = lineup.authority.last_suspension()
    moved = JudgeState.objects.filter(workspace=workspace).aggregate(at=Max("panel_changed_at"))["at"]
    breaks = [moved, suspension and (suspension.lifted_at or suspension.created_at)]
    since = max((moment for moment in breaks if isinstance(moment, datetime)), default=None)
    return Basis(workspace, lineup, policy, rules, first_version, since, bool(suspension and not suspension.lifted_at))


def basis_of(certificate: Certificate) -> Basis:
    now = current_basis(certificate.workspace)
    _, rules, first_version, since = certificate.basis.split(":")
    began = None if since == "None" else datetime.fromtimestamp(float(since), UTC)
    lineup = replace(now.lineup, judge=certificate.judge)
    return replace(now, lineup=lineup, rules=rules, first_version=int(first_version), since=began)
