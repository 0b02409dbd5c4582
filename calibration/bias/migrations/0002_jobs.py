"""Each audit gets a job, which waits for its batches."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models

# A row draws its job's id before the job exists, so the keys are checked at the end.
MAKE_JOBS = """
    SET CONSTRAINTS ALL DEFERRED;
    UPDATE bias_biasaudit SET job_id = nextval(pg_get_serial_sequence('jobs_job', 'id'));
    INSERT INTO jobs_job (
        id, workspace_id, kind, title, arguments, state, error, done, total, crashes,
        created_by_id, channel, created_at, finished_at)
    SELECT a.job_id, j.workspace_id, 'bias_audit', 'Auditing ' || j.name || ' (' || a.kind || ')', '{}',
        CASE WHEN a.finished_at IS NULL THEN 'running' ELSE 'finished' END, '', 0, 0, 0,
        a.created_by_id, 'system', a.created_at, a.finished_at
    FROM bias_biasaudit a JOIN judges_judge j ON j.id = a.judge_id;
    UPDATE jobs_job SET parent_id = a.job_id
    FROM bias_biasaudit a, bias_biasaudit_batches link, calls_batch b
    WHERE link.biasaudit_id = a.id AND link.batch_id = b.id AND b.job_id = jobs_job.id;
    SET CONSTRAINTS ALL IMMEDIATE;
"""


def job(**options: Any) -> Any:
    return models.OneToOneField(
        on_delete=django.db.models.deletion.PROTECT, related_name="bias_audit", to="jobs.job", **options
    )


class Migration(migrations.Migration):
    dependencies = [('bias', '0001_initial'), ('calls', '0002_jobs')]

    operations = [
        migrations.AddField("biasaudit", "job", job(null=True)),
        migrations.RunSQL(MAKE_JOBS),
        migrations.RemoveIndex("biasaudit", "bias_audit_unfinished"),
        migrations.AlterField("biasaudit", "job", job()),
        migrations.RemoveField("biasaudit", "batches"),
        migrations.RemoveField("biasaudit", "finished_at"),
    ]
