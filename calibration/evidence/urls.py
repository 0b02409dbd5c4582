from calibration.evidence import api, views
from calibration.evidence.timeline import EventFilter
from judgegov.base.access.roles import READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("evidence/", views.timeline_page, name="timeline", get=READ, query=views.TimelineFilter),
    page("evidence/log/", views.audit_log, name="audit-log", get=READ, query=EventFilter.base_filters),
    page("evidence/pack/", views.evidence_pack, name="evidence-pack", get=READ, query=views.PackForm),
    page("evidence/checkpoint/", views.checkpoint, name="audit-checkpoint", get=READ),
    endpoint("timeline/", api.TimelineView, name="timeline", get=READ),
    endpoint("audit-events/", api.AuditEvents, name="audit-events", get=READ),
    endpoint("audit-checkpoint/", api.AuditCheckpoint, name="audit-checkpoint", get=READ),
    endpoint("evidence-pack/", api.EvidencePack, name="evidence-pack", get=READ),
]
