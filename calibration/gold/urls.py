from calibration.gold import api, forms, views
from judgegov.base.access.roles import ADMINISTER, MANAGE, MEMBER, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("gold/<int:set_id>/cases/", views.cases, name="gold-cases", get=READ, query=forms.CaseFilterForm),
    page(
        "gold/<int:set_id>/cases/<int:case_id>/",
        views.gold_case,
        name="gold-case",
        get=READ,
        post=MANAGE,
        query=["version"],
    ),
    page(
        "gold/<int:set_id>/versions/",
        views.versions,
        name="gold-versions",
        get=READ,
        query=forms.CompareForm,
    ),
    page("gold/disputes/", views.dispute_list, name="gold-disputes", get=READ),
    page("gold/dispute/<int:case_id>/", views.raise_dispute, name="gold-dispute", get=MEMBER, post=MEMBER),
    page("gold/", views.gold_sets, name="gold-sets", get=READ, post=MANAGE),
    page("gold/<int:set_id>/", views.overview, name="gold-set", get=READ, query=["version", "fpr"]),
    page("gold/<int:set_id>/inbox/", views.inbox, name="gold-inbox", get=READ, post=MANAGE),
    page("gold/<int:set_id>/settings/", views.settings, name="gold-settings", get=MANAGE, post=MANAGE),
    endpoint("gold-sets/", api.Sets, name="gold-sets", get=READ, post=MANAGE),
    endpoint("gold-sets/<int:set_id>/", api.OneSet, name="gold-set", get=READ, patch=MANAGE),
    endpoint("gold-sets/<int:set_id>/retention/", api.GoldRetentionView, name="gold-retention", put=ADMINISTER),
    endpoint("gold-sets/<int:set_id>/inbox/", api.Inbox, name="gold-inbox", get=READ, post=MANAGE),
    endpoint("gold-sets/<int:set_id>/profile/", api.Profile, name="gold-profile", get=READ),
    endpoint("gold-sets/<int:set_id>/cases/", api.GoldCasesView, name="gold-cases", get=READ),
    endpoint(
        "gold-sets/<int:set_id>/cases/<path:name>/", api.GoldCaseView, name="gold-case", patch=MANAGE, delete=MANAGE
    ),
    endpoint("gold-sets/<int:set_id>/versions/", api.Versions, name="gold-versions", get=READ),
    endpoint("gold-sets/<int:set_id>/changes/", api.GoldChangesView, name="gold-changes", get=READ),
    endpoint("gold-disputes/", api.Disputes, name="gold-disputes", get=READ, post=MEMBER),
]
