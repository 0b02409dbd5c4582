from judgegov.base.access.roles import ADMINISTER, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.sync import api, views

urlpatterns = [
    page("syncs/", views.syncs, name="syncs", get=READ, post=ADMINISTER),
    page("syncs/<slug:name>/", views.sync, name="sync", get=READ),
    page("syncs/<slug:name>/setup/", views.setup, name="sync-setup", get=ADMINISTER, post=ADMINISTER),
    page("syncs/<slug:name>/run/", views.run, name="sync-run", post=ADMINISTER),
    page("syncs/<slug:name>/pause/", views.pause, name="sync-pause", post=ADMINISTER),
    page("syncs/<slug:name>/delete/", views.delete, name="sync-delete", post=ADMINISTER),
    endpoint("syncs/", api.Syncs, name="syncs", get=READ, post=ADMINISTER),
    endpoint("syncs/<slug:name>/", api.OneSync, name="sync", get=READ, patch=ADMINISTER, delete=ADMINISTER),
    endpoint("syncs/<slug:name>/sample/", api.LookAtTool, name="sync-sample", get=ADMINISTER),
    endpoint("syncs/<slug:name>/run/", api.RunSync, name="sync-run", post=ADMINISTER),
]
