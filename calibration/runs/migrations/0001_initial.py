import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('access', '0001_initial'),
        ('calls', '0001_initial'),
        ('gold', '0001_initial'),
        ('judges', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Calibration',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('mode', models.TextField(help_text="The judge's, at the time.")),
                ('policy_version', models.PositiveIntegerField()),
                ('limits', models.JSONField()),
                ('observed', models.JSONField(help_text='A row for each case; see `observing.observe_gold`.')),
                ('evidence', models.TextField(help_text='A digest of everything that the checks rest on.')),
                ('checks', models.JSONField()),
                ('summary', models.JSONField(help_text='The figures, as the command and the API give them.')),
                ('attempt', models.PositiveIntegerField(help_text='Which candidate this is on the gold version.', null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('baseline', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('gold_version', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='calibrations', to='gold.goldversion')),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='calibrations', to='judges.judge')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='calibrations', to='access.workspace')),
            ],
        ),
        migrations.CreateModel(
            name='CalibrationRequest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('policy_version', models.PositiveIntegerField()),
                ('is_attempt', models.BooleanField(help_text='The judge was a candidate, not the live one.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('batches', models.ManyToManyField(related_name='+', to='calls.batch')),
                ('calibration', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='runs.calibration')),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('gold_version', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='gold.goldversion')),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='calibration',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='644a54aec1ec46a84b39d7be8353220bdbdd5ae4', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_b1a2e', table='runs_calibration', when='BEFORE')),
        ),
    ]
