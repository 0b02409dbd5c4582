"""Each batch gets a job, which takes over its state and progress."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models

# A row draws its job's id before the job exists, so the keys are checked at the end.
MAKE_JOBS = """
    SET CONSTRAINTS ALL DEFERRED;
    UPDATE calls_batch SET job_id = nextval(pg_get_serial_sequence('jobs_job', 'id'));
    INSERT INTO jobs_job (
        id, workspace_id, kind, title, arguments, state, error, done, total, crashes,
        created_by_id, channel, created_at, finished_at)
    SELECT b.job_id, j.workspace_id, 'calls', 'Calling ' || j.name || ' (' || replace(b.purpose, '_', ' ') || ')', '{}',
        CASE WHEN b.finished_at IS NOT NULL THEN 'finished' WHEN b.stopped_for = 'cancelled' THEN 'cancelled'
            WHEN b.stopped_for = 'spend_limit' THEN 'stopped' ELSE 'running' END,
        CASE WHEN b.stopped_for = 'spend_limit' THEN j.name || ' has reached its daily spend limit.' ELSE '' END,
        (SELECT count(*) FROM calls_call c WHERE c.batch_id = b.id AND c.state = 'done'), b.total, 0,
        b.created_by_id, 'system', b.created_at, b.finished_at
    FROM calls_batch b JOIN judges_judge j ON j.id = b.judge_id;
    SET CONSTRAINTS ALL IMMEDIATE;
"""


def job(**options: Any) -> Any:
    return models.OneToOneField(
        on_delete=django.db.models.deletion.PROTECT, related_name="batch", to="jobs.job", **options
    )


class Migration(migrations.Migration):
    dependencies = [('calls', '0001_initial'), ('jobs', '0001_initial')]

    operations = [
        migrations.AddField("batch", "job", job(null=True)),
        migrations.RunSQL(MAKE_JOBS),
        migrations.AlterField("batch", "job", job()),
        migrations.RemoveField("batch", "total"),
        migrations.RemoveField("batch", "then"),
        migrations.RemoveField("batch", "created_by"),
        migrations.RemoveField("batch", "created_at"),
        migrations.RemoveField("batch", "stopped_for"),
        migrations.RemoveField("batch", "finished_at"),
    ]
