from judgegov.base.access.roles import MANAGE
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.imports import api, views
from review.imports.policy import IntakePolicy

urlpatterns = [
    page("import/", views.uploads, name="uploads", get=MANAGE, post=MANAGE),
    page("import/<int:upload_id>/", views.upload, name="upload", get=MANAGE, post=MANAGE),
    page("import/<int:upload_id>/discard/", views.discard, name="upload-discard", post=MANAGE),
    endpoint("uploads/", api.Uploads, name="uploads", post=MANAGE),
    endpoint("uploads/<int:upload_id>/", api.OneUpload, name="upload", get=MANAGE, patch=MANAGE, delete=MANAGE),
    endpoint("uploads/<int:upload_id>/start/", api.UploadStart, name="upload-start", post=MANAGE),
    policy_endpoint(IntakePolicy),
]
