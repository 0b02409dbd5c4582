from judgegov.base.access.roles import ADMINISTER, MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.api import privacy as privacy_api
from review.privacy.policy import ScanPolicy
from review.web.privacy import case, workspace

urlpatterns = [
    page("privacy/cases/<int:case_id>/", case.case_privacy, name="case-privacy", get=READ, post=ADMINISTER),
    page("privacy/", workspace.findings, name="privacy", get=READ, post=ADMINISTER),
    page("privacy/rights/", workspace.rights_page, name="rights", get=READ),
    page("privacy/rights/grant/", workspace.grant, name="rights-grant", get=MANAGE, post=MANAGE),
    page("privacy/rights/withdraw/", workspace.withdraw, name="rights-withdraw", get=MANAGE, post=MANAGE),
    page("privacy/retention/", workspace.retention_page, name="retention", get=READ, post=ADMINISTER),
    page("privacy/erasure/", workspace.erase, name="erasure", get=READ, post=ADMINISTER),
    page("privacy/holds/", workspace.holds_page, name="holds", get=READ, post=ADMINISTER),
    page("privacy/holds/<int:hold_id>/release/", workspace.release_hold, name="hold-release", post=ADMINISTER),
    endpoint("rights/", privacy_api.Rights, name="rights", get=READ, post=MANAGE),
    endpoint("rights/withdrawals/", privacy_api.Withdrawals, name="rights-withdrawals", post=MANAGE),
    endpoint("findings/", privacy_api.Findings, name="findings", get=READ),
    endpoint(
        "privacy/<path:name>/",
        privacy_api.PrivacyOfCase,
        name="case-privacy",
        get=READ,
        post=ADMINISTER,
        patch=ADMINISTER,
    ),
    endpoint("retention/", privacy_api.Retention, name="retention", get=READ, put=ADMINISTER),
    endpoint("erasures/", privacy_api.Erasures, name="erasures", post=ADMINISTER),
    endpoint("holds/", privacy_api.Holds, name="holds", get=READ, post=ADMINISTER),
    endpoint("holds/<int:hold_id>/release/", privacy_api.HoldRelease, name="hold-release", post=ADMINISTER),
    policy_endpoint(ScanPolicy),
]
