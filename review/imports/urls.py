from judgegov.base.access.roles import MANAGE
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.api import uploads as uploads_api
from review.web import uploads

urlpatterns = [
    page("import/", uploads.uploads, name="uploads", get=MANAGE, post=MANAGE),
    page("import/<int:upload_id>/", uploads.upload, name="upload", get=MANAGE, post=MANAGE),
    page("import/<int:upload_id>/discard/", uploads.discard, name="upload-discard", post=MANAGE),
    endpoint("uploads/", uploads_api.Uploads, name="uploads", post=MANAGE),
    endpoint("uploads/<int:upload_id>/", uploads_api.OneUpload, name="upload", get=MANAGE, patch=MANAGE, delete=MANAGE),
    endpoint("uploads/<int:upload_id>/start/", uploads_api.UploadStart, name="upload-start", post=MANAGE),
]
