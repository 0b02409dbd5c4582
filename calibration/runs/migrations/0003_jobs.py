"""Each request gets a job, which waits for its batches."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models

# A row draws its job's id before the job exists, so the keys are checked at the end.
MAKE_JOBS = """
    SET CONSTRAINTS ALL DEFERRED;
    UPDATE runs_calibrationrequest SET job_id = nextval(pg_get_serial_sequence('jobs_job', 'id'));
    INSERT INTO jobs_job (
        id, workspace_id, kind, title, arguments, state, error, done, total, crashes,
        created_by_id, channel, created_at, finished_at)
    SELECT r.job_id, r.workspace_id, 'calibration', 'Calibrating ' || j.name, '{"may_grant": true}',
        CASE WHEN c.id IS NULL THEN 'running' ELSE 'finished' END, '', 0, 0, 0,
        r.created_by_id, 'system', r.created_at, greatest(c.created_at, CASE WHEN c.id IS NOT NULL THEN r.created_at END)
    FROM runs_calibrationrequest r JOIN judges_judge j ON j.id = r.judge_id
        LEFT JOIN runs_calibration c ON c.id = r.calibration_id;
    UPDATE jobs_job SET parent_id = r.job_id
    FROM runs_calibrationrequest r, runs_calibrationrequest_batches link, calls_batch b
    WHERE link.calibrationrequest_id = r.id AND link.batch_id = b.id AND b.job_id = jobs_job.id;
    SET CONSTRAINTS ALL IMMEDIATE;
"""


def job(**options: Any) -> Any:
    return models.OneToOneField(
        on_delete=django.db.models.deletion.PROTECT, related_name="calibration_request", to="jobs.job", **options
    )


class Migration(migrations.Migration):
    dependencies = [('runs', '0002_tuning'), ('calls', '0002_jobs')]

    operations = [
        migrations.AddField("calibrationrequest", "job", job(null=True)),
        migrations.RunSQL(MAKE_JOBS),
        migrations.AlterField("calibrationrequest", "job", job()),
        migrations.RemoveField("calibrationrequest", "batches"),
    ]
