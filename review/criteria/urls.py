from judgegov.base.access.roles import MANAGE, MEMBER, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.criteria import api, views

urlpatterns = [
    page("criteria/draft/", views.draft, name="criteria-draft", get=READ, post=MANAGE),
    page("criteria/draft/new/", views.criterion, name="criterion-new", get=MANAGE, post=MANAGE),
    page("criteria/draft/edit/<str:key>/", views.criterion, name="criterion-edit", get=MANAGE, post=MANAGE),
    page("criteria/draft/file/", views.from_file, name="criteria-import", get=MANAGE, post=MANAGE),
    page("criteria/", views.criteria, name="criteria", get=MEMBER),
    page("criteria/<int:number>/", views.criteria, name="criteria-version", get=MEMBER),
    page("criteria/<int:number>/export/", views.export, name="criteria-export", get=MEMBER),
    page("criteria/<int:number>/changes/", views.changes, name="criteria-changes", get=MEMBER, query=["since"]),
    endpoint("criteria/", api.Current, name="criteria", get=MEMBER),
    endpoint("criteria/<int:number>/", api.Version, name="criteria-version", get=MEMBER),
    endpoint("criteria/<int:number>/changes/", api.CriteriaChangesView, name="criteria-changes", get=MEMBER),
    endpoint("criteria/draft/", api.CriteriaDraftView, name="criteria-draft", get=READ, put=MANAGE, delete=MANAGE),
    endpoint("criteria/draft/publish/", api.Publish, name="criteria-publish", post=MANAGE),
]
