"""Each upload that is being imported, or was, gets a job."""

from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

# A row draws its job's id before the job exists, so the keys are checked at the end.
MAKE_JOBS = """
    SET CONSTRAINTS ALL DEFERRED;
    UPDATE uploads_upload SET job_id = nextval(pg_get_serial_sequence('jobs_job', 'id'))
    WHERE state IN ('queued', 'running', 'imported');
    INSERT INTO jobs_job (
        id, workspace_id, kind, title, arguments, state, error, done, total, crashes,
        created_by_id, channel, created_at, finished_at)
    SELECT job_id, workspace_id, 'import', CASE WHEN dry_run THEN 'Checking every row' ELSE 'Importing' END, '{}',
        CASE WHEN state = 'imported' THEN 'finished' ELSE state END, '', position, size, 0,
        created_by_id, channel, created_at, CASE WHEN state = 'imported' THEN touched_at END
    FROM uploads_upload WHERE job_id IS NOT NULL;
    UPDATE uploads_upload SET state = 'running' WHERE state = 'queued';
    SET CONSTRAINTS ALL IMMEDIATE;
"""


def job(**options: Any) -> Any:
    return models.OneToOneField(
        on_delete=django.db.models.deletion.PROTECT, related_name="upload", to="jobs.job", **options
    )


class Migration(migrations.Migration):
    dependencies = [('uploads', '0002_live_traffic'), ('jobs', '0001_initial')]

    operations = [
        migrations.AddField("upload", "job", job(null=True, help_text="Its last run.")),
        migrations.RunSQL(MAKE_JOBS),
        migrations.RemoveField("upload", "channel"),
        migrations.RemoveField("upload", "position"),
        migrations.RemoveField("upload", "attempts"),
        migrations.RemoveIndex("upload", "upload_unfinished"),
        migrations.AlterField("upload", "touched_at", models.DateTimeField(default=django.utils.timezone.now)),
        migrations.AlterField(
            "upload",
            "state",
            models.TextField(
                choices=[(state, state.title()) for state in ("draft", "running", "imported", "discarded")],
                default="draft",
            ),
        ),
        migrations.AddIndex(
            "upload",
            models.Index(
                fields=["touched_at"], condition=models.Q(state__in=("draft", "running")), name="upload_unfinished"
            ),
        ),
    ]
