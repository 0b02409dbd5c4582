"""Each search gets a job, which takes over its state and waits for its test."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models

# A row draws its job's id before the job exists, so the keys are checked at the end.
MAKE_JOBS = """
    SET CONSTRAINTS ALL DEFERRED;
    UPDATE tuning_improvement SET job_id = nextval(pg_get_serial_sequence('jobs_job', 'id'));
    INSERT INTO jobs_job (
        id, workspace_id, kind, title, arguments, state, error, done, total, crashes,
        created_by_id, channel, created_at, finished_at)
    SELECT i.job_id, i.workspace_id, 'improvement', 'Improving ' || j.name, '{}',
        i.state, i.obstacle, i.calls, i.max_calls, 0,
        i.created_by_id, 'system', i.created_at, CASE WHEN i.state = 'finished' THEN i.created_at END
    FROM tuning_improvement i JOIN judges_judge j ON j.id = i.parent_id;
    UPDATE jobs_job SET parent_id = i.job_id
    FROM tuning_improvement i, runs_calibrationrequest r WHERE r.id = i.test_id AND r.job_id = jobs_job.id;
    SET CONSTRAINTS ALL IMMEDIATE;
"""


def job(**options: Any) -> Any:
    return models.OneToOneField(
        on_delete=django.db.models.deletion.PROTECT, related_name="improvement", to="jobs.job", **options
    )


class Migration(migrations.Migration):
    dependencies = [('tuning', '0001_tuning'), ('runs', '0003_jobs')]

    operations = [
        migrations.AddField("improvement", "job", job(null=True)),
        migrations.RunSQL(MAKE_JOBS),
        migrations.AlterField("improvement", "job", job()),
        migrations.RemoveField("improvement", "state"),
        migrations.RemoveField("improvement", "obstacle"),
        migrations.RemoveField("improvement", "calls"),
        migrations.RemoveField("improvement", "created_by"),
        migrations.RemoveField("improvement", "created_at"),
    ]
