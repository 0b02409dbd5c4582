from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.risk.actions import adopt_risk_rule, find_risk_rule, fit_risk_rule, report_of
from calibration.risk.report import RiskReport, RiskRequest
from judgegov.base.api.pagination import PAGING, Linked
from judgegov.base.api.parsing import Body, parse
from judgegov.base.api.views import WorkspaceView

TAGS = ["risk rules"]


class RiskReports(Linked):
    results: list[RiskReport]


class RiskAdoption(Body):
    replace_optional_rules: bool = Field(False, description="Also switch off the rules that a policy can switch.")


class RiskAdopted(BaseModel):
    policy_version: int


class RiskRulesView(WorkspaceView):
    @extend_schema(summary="List fits", operation_id="risk_rules", parameters=PAGING, responses=RiskReports, tags=TAGS)
    def get(self, request: Request) -> Response:
        rules = self.paginate_queryset(self.workspace.risk_rules.all()) or []
        return self.get_paginated_response([report_of(rule).model_dump(mode="json") for rule in rules])

    @extend_schema(summary="Fit a risk rule", request=RiskRequest, responses={201: RiskReport}, tags=TAGS)
    def post(self, request: Request) -> Response:
        rule = fit_risk_rule(actor=self.actor, workspace=self.workspace, request=parse(request, RiskRequest))
        return Response(report_of(rule).model_dump(mode="json"), status=201)


class RiskRuleView(WorkspaceView):
    @extend_schema(summary="Read a fit", responses=RiskReport, tags=TAGS)
    def get(self, request: Request, id: int) -> Response:
        return Response(report_of(find_risk_rule(self.workspace, id)).model_dump(mode="json"))


class RiskAdoptionView(WorkspaceView):
    @extend_schema(summary="Put a risk rule in force", request=RiskAdoption, responses=RiskAdopted, tags=TAGS)
    def post(self, request: Request, id: int) -> Response:
        rule, replace = find_risk_rule(self.workspace, id), parse(request, RiskAdoption).replace_optional_rules
        return Response(
            {"policy_version": adopt_risk_rule(actor=self.actor, rule=rule, replace_optional_rules=replace)}
        )
