from calibration.governance.api import audits as audits_api
from calibration.governance.api import authority as authority_api
from calibration.governance.api import cutovers as cutovers_api
from calibration.governance.api import recalls as recalls_api
from calibration.governance.policy import GovernancePolicy
from calibration.governance.views import audits, authority, cutover, recalls
from judgegov.base.access.roles import GOVERN, MANAGE, OWN_EVALUATION, READ, READ_DECISIONS, SEND_CASES
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("governance/audits/", audits.regression_audits, name="regression-audits", get=READ, post=MANAGE),
    page("judges/<int:pk>/audits/", audits.regression_audits, name="judge-audits", get=READ, post=MANAGE),
    page("judges/<int:pk>/fixed-runs/", audits.upload_run, name="judge-fixed-runs", post=MANAGE),
    page("governance/audits/<int:pk>/", audits.regression_audit, name="regression-audit", get=READ, post=GOVERN),
    page("governance/", authority.governance, name="governance", get=READ),
    page("governance/suspend/", authority.suspend, name="suspend", post=GOVERN),
    page("governance/roll-back/", authority.rollback, name="roll-back", post=GOVERN),
    page("governance/fallback/", authority.fallback, name="fallback", post=GOVERN),
    page("judges/<int:pk>/compare/", cutover.compare, name="judge-compare", get=READ, post=OWN_EVALUATION),
    page("judges/<int:pk>/compare/calibrate/", cutover.calibrate_on_all, name="judge-compare-calibrate", post=MANAGE),
    page("judges/<int:pk>/not-worse/", cutover.not_worse, name="judge-not-worse", get=GOVERN, post=GOVERN, signs=True),
    page("judges/<int:pk>/differences/", cutover.differences, name="judge-differences", get=READ, query=["source"]),
    page(
        "judges/<int:pk>/differences/<int:case_id>/", cutover.difference, name="judge-difference", get=READ, post=MANAGE
    ),
    page("governance/drift/", audits.drift, name="drift", get=READ, post=GOVERN, query=["judge"]),
    page("governance/drift/canary/", audits.run_canary, name="run-canary", post=MANAGE),
    page("judges/<int:pk>/vendor/", audits.vendor, name="judge-vendor", get=READ, post=MANAGE),
    page("governance/recalls/", recalls.recalls, name="recalls", get=READ),
    page(
        "governance/recalls/new/",
        recalls.new_recall,
        name="recall-new",
        get=READ,
        post=GOVERN,
        query=recalls.RecallSelectionForm,
    ),
    page("governance/recalls/<int:pk>/", recalls.one_recall, name="recall", get=READ, post=GOVERN, query=["state"]),
    page("governance/restart/", authority.restart, name="restart", get=READ, post=GOVERN),
    page("governance/restart/audit/", authority.restart_audit, name="restart-audit", post=GOVERN),
    page("governance/restart/sign/", authority.restart_sign, name="restart-sign", get=GOVERN, post=GOVERN, signs=True),
    endpoint("governance/", authority_api.Governance, name="governance", get=READ),
    endpoint("gate/", authority_api.BuildGateView, name="gate", get=READ_DECISIONS),
    endpoint("suspension/", authority_api.Suspend, name="suspension", post=GOVERN),
    endpoint("fallback/", authority_api.FallbackJudge, name="fallback", put=GOVERN, delete=GOVERN),
    endpoint("restart/", authority_api.Restart, name="restart", get=READ, put=GOVERN),
    endpoint("restart/audit/", authority_api.RestartRegressionAudit, name="restart-audit", post=GOVERN),
    endpoint("comparison/", cutovers_api.Compare, name="comparison", get=READ),
    endpoint("comparison/findings/", cutovers_api.DifferenceFindingsView, name="comparison-findings", post=MANAGE),
    endpoint("cutovers/", cutovers_api.Cutovers, name="cutovers", get=READ, post=OWN_EVALUATION),
    endpoint("cutovers/rollback/", cutovers_api.Rollback, name="rollback", post=GOVERN),
    endpoint("recalls/", recalls_api.Recalls, name="recalls", get=READ, post=GOVERN),
    endpoint("recalls/<int:id>/", recalls_api.OneRecall, name="recall", get=READ),
    endpoint("recalls/<int:id>/rulings/", recalls_api.RecallRulings, name="recall-rulings", post=GOVERN),
    endpoint("recalls/<int:id>/cases/", recalls_api.RecalledCases, name="recalled-cases", get=READ),
    endpoint("changes/", recalls_api.Feed, name="changes", get=READ_DECISIONS),
    endpoint("regression-audits/", audits_api.RegressionAudits, name="regression-audits", get=READ, post=MANAGE),
    endpoint(
        "regression-audits/<int:id>/", audits_api.RegressionAuditView, name="regression-audit", get=READ, delete=GOVERN
    ),
    endpoint("fixed-set/", audits_api.TheFixedSet, name="fixed-set", get=READ_DECISIONS, put=GOVERN),
    endpoint("fixed-set/runs/", audits_api.FixedRuns, name="fixed-runs", get=READ, post=SEND_CASES),
    endpoint("drift/", audits_api.Drift, name="drift", get=READ),
    endpoint("vendor-terms/", audits_api.Vendor, name="vendor-terms", get=READ, put=MANAGE),
    policy_endpoint(GovernancePolicy),
]
