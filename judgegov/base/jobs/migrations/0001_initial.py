import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('access', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='access.workspace')),
                ('kind', models.TextField(help_text='A key of the setting JOB_KINDS.')),
                ('title', models.TextField()),
                ('arguments', models.JSONField(default=dict)),
                ('parent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='children', to='jobs.job')),
                ('state', models.TextField(choices=[('queued', 'Queued'), ('running', 'Running'), ('stopped', 'Stopped'), ('cancelled', 'Cancelled'), ('finished', 'Finished')], default='queued')),
                ('error', models.TextField(default='', help_text='Why it stopped.')),
                ('done', models.BigIntegerField(default=0)),
                ('total', models.BigIntegerField(default=0)),
                ('crashes', models.PositiveSmallIntegerField(default=0, help_text='Turns in a row that began and never ended.')),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('channel', models.TextField(help_text='How its author came in.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(null=True)),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('state__in', ('queued', 'running'))), fields=['id'], name='job_active')],
            },
        ),
    ]
