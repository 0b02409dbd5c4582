from calibration.api import gold as gold_api
from calibration.api import gold_cases as gold_cases_api
from calibration.web.gold import cases, sets
from judgegov.base.access.roles import ADMINISTER, MANAGE, MEMBER, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("gold/<int:set_id>/cases/", cases.cases, name="gold-cases", get=READ),
    page("gold/<int:set_id>/cases/<int:case_id>/", cases.gold_case, name="gold-case", get=READ, post=MANAGE),
    page("gold/<int:set_id>/versions/", cases.versions, name="gold-versions", get=READ),
    page("gold/disputes/", cases.dispute_list, name="gold-disputes", get=READ),
    page("gold/dispute/<int:case_id>/", cases.raise_dispute, name="gold-dispute", get=MEMBER, post=MEMBER),
    page("gold/", sets.gold_sets, name="gold-sets", get=READ, post=MANAGE),
    page("gold/<int:set_id>/", sets.overview, name="gold-set", get=READ),
    page("gold/<int:set_id>/inbox/", sets.inbox, name="gold-inbox", get=READ, post=MANAGE),
    page("gold/<int:set_id>/settings/", sets.settings, name="gold-settings", get=MANAGE, post=MANAGE),
    endpoint("gold-sets/", gold_api.Sets, name="gold-sets", get=READ, post=MANAGE),
    endpoint("gold-sets/<int:set_id>/", gold_api.OneSet, name="gold-set", get=READ, patch=MANAGE),
    endpoint("gold-sets/<int:set_id>/retention/", gold_api.Period, name="gold-retention", put=ADMINISTER),
    endpoint("gold-sets/<int:set_id>/inbox/", gold_api.Inbox, name="gold-inbox", get=READ, post=MANAGE),
    endpoint("gold-sets/<int:set_id>/profile/", gold_api.Profile, name="gold-profile", get=READ),
    endpoint("gold-sets/<int:set_id>/cases/", gold_cases_api.Cases, name="gold-cases", get=READ),
    endpoint(
        "gold-sets/<int:set_id>/cases/<path:name>/",
        gold_cases_api.OneCase,
        name="gold-case",
        patch=MANAGE,
        delete=MANAGE,
    ),
    endpoint("gold-sets/<int:set_id>/versions/", gold_cases_api.Versions, name="gold-versions", get=READ),
    endpoint("gold-sets/<int:set_id>/changes/", gold_cases_api.Changes, name="gold-changes", get=READ),
    endpoint("gold-disputes/", gold_cases_api.Disputes, name="gold-disputes", get=READ, post=MEMBER),
]
