"""Fit a risk rule, and put one in force."""

from django.db import transaction

from calibration.risk.fitting import RiskFit
from calibration.risk.report import RiskReport, RiskRequest
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import NotFound
from judgegov.base.policies.actions import revise
from judgegov.base.policies.queries import current
from review.routing.models import RiskRule
from review.routing.policy import RoutingPolicy


def fit_risk_rule(*, actor: Actor, workspace: Workspace, request: RiskRequest) -> RiskRule:
    """Every fit is kept, also one that found nothing, so that an auditor sees how many were tried."""
    require(actor, Ability.MANAGE, workspace)
    fit = RiskFit(workspace, request)
    formula, report = fit.run()
    with transaction.atomic():
        rule = RiskRule.objects.create(
            workspace=workspace,
            judge=fit.judge,
            numbers=formula.model_dump(mode="json") if formula else None,
            report=report.model_dump(mode="json", exclude={"id"}),
            labels=report.labelled,
            held_out=fit.kept,
            created_by=actor.user,
        )
        record(actor, "risk_rule.fitted", workspace, rule, attest={RiskRule: [rule.pk]}, labels=rule.labels)
    return rule


def adopt_risk_rule(*, actor: Actor, rule: RiskRule, replace_optional_rules: bool) -> int:
    """Returns the routing policy's new version. Certificates end with the rules that they were earned under."""
    policy = current(rule.workspace, RoutingPolicy)
    policy = policy.without_optional_rules() if replace_optional_rules else policy
    return revise(actor=actor, workspace=rule.workspace, policy=policy.model_copy(update={"risk_rule": rule.pk}))


def find_risk_rule(workspace: Workspace, pk: int) -> RiskRule:
    if rule := workspace.risk_rules.filter(pk=pk).first():
        return rule
    raise NotFound("There is no such risk rule in this workspace.")


def report_of(rule: RiskRule) -> RiskReport:
    return RiskReport(**rule.report, id=rule.pk)
