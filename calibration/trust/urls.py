from calibration.trust import api
from calibration.trust.policy import TrustPolicy
from calibration.trust.views import figures, overview, slices, steps, tools
from judgegov.base.access.roles import GOVERN, MANAGE, OWN_RISK, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.cases.slices import DIMENSIONS

urlpatterns = [
    page(
        "judges/<int:pk>/annotator/",
        tools.annotator,
        name="judge-annotator",
        get=READ,
        query=tools.AnnotatorForm,
    ),
    page("trust/history/", overview.history, name="trust-history", get=READ),
    page(
        "trust/cases/",
        figures.figure_cases,
        name="trust-figure",
        get=READ,
        query=[*figures.FigureForm.base_fields, *DIMENSIONS],
    ),
    page("trust/steps/", steps.steps, name="trust-steps", get=READ, post=MANAGE),
    page("trust/plan/", tools.audit_plan, name="trust-plan", get=READ, post=MANAGE, query=tools.BudgetForm),
    page("trust/replay/", tools.policy_replay, name="trust-replay", get=READ, query=tools.ReplayForm),
    page("trust/", slices.trust_map, name="trust-map", get=READ, post=GOVERN),
    page("trust/slices/<int:pk>/retire/", slices.retire, name="trust-retire", post=GOVERN),
    page("trust/certificates/<int:pk>/", slices.certificate_page, name="trust-certificate", get=READ, post=GOVERN),
    page("trust/certificates/<int:pk>/sign/", slices.sign, name="trust-sign", get=OWN_RISK, post=OWN_RISK, signs=True),
    endpoint("report/", api.Report, name="report", get=READ),
    endpoint("slices/", api.Slices, name="slices", get=READ, post=GOVERN),
    endpoint("slices/<int:id>/", api.OneSlice, name="slice", delete=GOVERN),
    endpoint("certificates/", api.Certificates, name="certificates", get=READ),
    endpoint(
        "certificates/<int:id>/scope/", api.CertificateScope, name="certificate-scope", post=GOVERN, delete=GOVERN
    ),
    endpoint("audit-plan/preview/", api.PlanPreview, name="audit-plan-preview", post=READ),
    endpoint("audit-plan/", api.AuditPlanView, name="audit-plan", post=MANAGE),
    endpoint("policy-replay/", api.Replay, name="policy-replay", post=READ),
    endpoint("judges/<int:id>/annotator-test/", api.Annotator, name="judge-annotator", get=READ),
    policy_endpoint(TrustPolicy),
]
