from judgegov.base.access.roles import ADMINISTER, MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.privacy import api, views
from review.privacy.policy import ScanPolicy

urlpatterns = [
    page("privacy/cases/<int:case_id>/", views.case_privacy, name="case-privacy", get=READ, post=ADMINISTER),
    page("privacy/cases/<int:case_id>/media/<int:number>/", views.case_medium, name="case-medium", get=ADMINISTER),
    page("privacy/", views.findings, name="privacy", get=READ, post=ADMINISTER),
    page("privacy/rights/", views.rights_page, name="rights", get=READ),
    page("privacy/rights/grant/", views.grant, name="rights-grant", get=MANAGE, post=MANAGE, query=["case", "rights"]),
    page(
        "privacy/rights/withdraw/",
        views.withdraw,
        name="rights-withdraw",
        get=MANAGE,
        post=MANAGE,
        query=["case", "rights"],
    ),
    page("privacy/retention/", views.retention_page, name="retention", get=READ, post=ADMINISTER),
    page("privacy/erasure/", views.erase, name="erasure", get=READ, post=ADMINISTER, query=["case"]),
    page("privacy/holds/", views.holds_page, name="holds", get=READ, post=ADMINISTER, query=["case"]),
    page("privacy/holds/<int:hold_id>/release/", views.release_hold, name="hold-release", post=ADMINISTER),
    endpoint("rights/", api.Rights, name="rights", get=READ, post=MANAGE),
    endpoint("rights/withdrawals/", api.Withdrawals, name="rights-withdrawals", post=MANAGE),
    endpoint("findings/", api.ScanFindingsView, name="findings", get=READ),
    endpoint(
        "privacy/<path:name>/", api.PrivacyOfCase, name="case-privacy", get=READ, post=ADMINISTER, patch=ADMINISTER
    ),
    endpoint("retention/", api.Retention, name="retention", get=READ, put=ADMINISTER),
    endpoint("erasures/", api.Erasures, name="erasures", post=ADMINISTER),
    endpoint("holds/", api.Holds, name="holds", get=READ, post=ADMINISTER),
    endpoint("holds/<int:hold_id>/release/", api.HoldRelease, name="hold-release", post=ADMINISTER),
    policy_endpoint(ScanPolicy),
]
