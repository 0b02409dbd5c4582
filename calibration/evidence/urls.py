from calibration.api import evidence as evidence_api
from calibration.web import evidence
from judgegov.base.access.roles import READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("evidence/", evidence.timeline_page, name="timeline", get=READ),
    page("evidence/log/", evidence.audit_log, name="audit-log", get=READ),
    page("evidence/pack/", evidence.evidence_pack, name="evidence-pack", get=READ),
    page("evidence/checkpoint/", evidence.checkpoint, name="audit-checkpoint", get=READ),
    endpoint("timeline/", evidence_api.TimelineView, name="timeline", get=READ),
    endpoint("audit-events/", evidence_api.AuditEvents, name="audit-events", get=READ),
    endpoint("audit-checkpoint/", evidence_api.AuditCheckpoint, name="audit-checkpoint", get=READ),
    endpoint("evidence-pack/", evidence_api.EvidencePack, name="evidence-pack", get=READ),
]
