from judgegov.base.access.roles import MANAGE, MEMBER, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.api import criteria as criteria_api
from review.web.criteria import draft, versions

urlpatterns = [
    page("criteria/draft/", draft.draft, name="criteria-draft", get=READ, post=MANAGE),
    page("criteria/draft/new/", draft.criterion, name="criterion-new", get=MANAGE, post=MANAGE),
    page("criteria/draft/edit/<str:key>/", draft.criterion, name="criterion-edit", get=MANAGE, post=MANAGE),
    page("criteria/draft/file/", draft.from_file, name="criteria-import", get=MANAGE, post=MANAGE),
    page("criteria/", versions.criteria, name="criteria", get=MEMBER),
    page("criteria/<int:number>/", versions.criteria, name="criteria-version", get=MEMBER),
    page("criteria/<int:number>/export/", versions.export, name="criteria-export", get=MEMBER),
    page("criteria/<int:number>/changes/", versions.changes, name="criteria-changes", get=MEMBER),
    endpoint("criteria/", criteria_api.Current, name="criteria", get=MEMBER),
    endpoint("criteria/<int:number>/", criteria_api.Version, name="criteria-version", get=MEMBER),
    endpoint("criteria/<int:number>/changes/", criteria_api.Changes, name="criteria-changes", get=MEMBER),
    endpoint("criteria/draft/", criteria_api.Draft, name="criteria-draft", get=READ, put=MANAGE, delete=MANAGE),
    endpoint("criteria/draft/publish/", criteria_api.Publish, name="criteria-publish", post=MANAGE),
]
