from calibration.api import trust as trust_api
from calibration.trust.policy import TrustPolicy
from calibration.web.trust import annotator, overview, pass_rates, planning, replay, slices
from judgegov.base.access.roles import GOVERN, MANAGE, OWN_RISK, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("judges/<int:pk>/annotator/", annotator.annotator, name="judge-annotator", get=READ),
    page("overview/", overview.overview, name="overview", get=READ),
    page("trust/pass-rate/", pass_rates.pass_rate, name="trust-pass-rate", get=READ),
    page("trust/plan/", planning.audit_plan, name="trust-plan", get=READ, post=MANAGE),
    page("trust/replay/", replay.policy_replay, name="trust-replay", get=READ),
    page("trust/", slices.trust_map, name="trust-map", get=READ, post=GOVERN),
    page("trust/slices/<int:pk>/retire/", slices.retire, name="trust-retire", post=GOVERN),
    page("trust/certificates/<int:pk>/", slices.certificate_page, name="trust-certificate", get=READ, post=GOVERN),
    page("trust/certificates/<int:pk>/sign/", slices.sign, name="trust-sign", get=OWN_RISK, post=OWN_RISK, signs=True),
    endpoint("report/", trust_api.Report, name="report", get=READ),
    endpoint("slices/", trust_api.Slices, name="slices", get=READ, post=GOVERN),
    endpoint("slices/<int:id>/", trust_api.OneSlice, name="slice", delete=GOVERN),
    endpoint("certificates/", trust_api.Certificates, name="certificates", get=READ),
    endpoint(
        "certificates/<int:id>/scope/", trust_api.CertificateScope, name="certificate-scope", post=GOVERN, delete=GOVERN
    ),
    endpoint("audit-plan/preview/", trust_api.PlanPreview, name="audit-plan-preview", post=READ),
    endpoint("audit-plan/", trust_api.Plan, name="audit-plan", post=MANAGE),
    endpoint("policy-replay/", trust_api.Replay, name="policy-replay", post=READ),
    endpoint("judges/<int:id>/annotator-test/", trust_api.Annotator, name="judge-annotator", get=READ),
    policy_endpoint(TrustPolicy),
]
