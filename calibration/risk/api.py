from pydantic import BaseModel, Field

from calibration.risk.actions import adopt_risk_rule, find_risk_rule, fit_risk_rule, report_of
from calibration.risk.report import RiskReport, RiskRequest
from judgegov.base.api.pagination import Page
from judgegov.base.api.signature import Created
from judgegov.base.api.views import WorkspaceView

TAGS = ["risk rules"]


class RiskAdoption(BaseModel):
    replace_optional_rules: bool = Field(False, description="Also switch off the rules that a policy can switch.")


class RiskAdopted(BaseModel):
    policy_version: int


class RiskRulesView(WorkspaceView):
    def get(self) -> Page[RiskReport]:
        """List fits."""
        return self.page(self.workspace.risk_rules.all(), report_of)

    def post(self, body: RiskRequest) -> Created[RiskReport]:
        """Fit a risk rule."""
        rule = fit_risk_rule(actor=self.actor, workspace=self.workspace, request=body)
        return report_of(rule)


class RiskRuleView(WorkspaceView):
    def get(self, id: int) -> RiskReport:
        """Read a fit."""
        return report_of(find_risk_rule(self.workspace, id))


class RiskAdoptionView(WorkspaceView):
    def post(self, id: int, body: RiskAdoption) -> RiskAdopted:
        """Put a risk rule in force."""
        rule, replace = find_risk_rule(self.workspace, id), body.replace_optional_rules
        return RiskAdopted(policy_version=adopt_risk_rule(actor=self.actor, rule=rule, replace_optional_rules=replace))
