from datetime import timedelta

from calibration.bias.actions import advance
from calibration.bias.models import BiasAudit
from judgegov.base.tasks import task


@task()
def advance_audits_of(batch_id: int) -> None:
    for audit_id in BiasAudit.objects.filter(batches=batch_id).values_list("pk", flat=True):
        advance(audit_id)


@task(every=timedelta(seconds=30))
def advance_audits() -> None:
    for audit_id in BiasAudit.objects.filter(finished_at=None).values_list("pk", flat=True):
        advance(audit_id)
