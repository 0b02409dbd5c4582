import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('cases', '0001_initial'),
        ('judges', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Limits',
            fields=[
                ('judge', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='judges.judge')),
                ('concurrency', models.PositiveSmallIntegerField(default=8)),
                ('calls_per_minute', models.PositiveIntegerField(null=True)),
                ('daily_spend', models.FloatField(null=True)),
                ('input_price', models.FloatField(default=0, help_text='Of a million tokens.')),
                ('output_price', models.FloatField(default=0)),
                ('timeout_seconds', models.FloatField(default=60)),
                ('attempts', models.PositiveSmallIntegerField(default=8)),
                ('shadow_rate', models.FloatField(default=0.1)),
                ('next_call_at', models.DateTimeField(help_text='Set by the rate limit, and by Retry-After.', null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Batch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('purpose', models.TextField()),
                ('total', models.PositiveIntegerField()),
                ('then', models.TextField(default='', help_text="The job to wake, with this batch's id, when it finishes.")),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('stopped_for', models.TextField(choices=[('cancelled', 'Cancelled'), ('spend_limit', 'Spend Limit')], default='')),
                ('finished_at', models.DateTimeField(null=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='batches', to='judges.judge')),
                ('run', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='batch', to='judges.run')),
            ],
        ),
        migrations.CreateModel(
            name='Variant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('side', models.TextField(help_text='`a` for the answer or answer A, or `b`.')),
                ('answer', models.JSONField()),
                ('case', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Call',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('traffic', 'Traffic that waits to be routed'), ('shadow', 'Traffic sampled for a shadow judge'), ('missing', 'A judgment that was missing'), ('run', 'A fresh judgment for a run'), ('probe', 'A probe, which leaves no judgment'), ('shorten', 'A request for a shorter answer')])),
                ('order', models.TextField(default='ab')),
                ('repeat', models.PositiveSmallIntegerField(default=0)),
                ('state', models.TextField(choices=[('waiting', 'Waiting'), ('running', 'Running'), ('stopped', 'Stopped'), ('done', 'Done')], default='waiting')),
                ('priority', models.SmallIntegerField(help_text='Lower goes first.')),
                ('due_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('finished_at', models.DateTimeField(null=True)),
                ('verdict', models.TextField(default='')),
                ('criteria', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None)),
                ('cause', models.TextField(default='', help_text='Why the last attempt gave no verdict.')),
                ('detail', models.TextField(default='')),
                ('served_model', models.TextField(default='')),
                ('fingerprint', models.TextField(default='')),
                ('input_tokens', models.PositiveIntegerField(default=0)),
                ('output_tokens', models.PositiveIntegerField(default=0)),
                ('seconds', models.FloatField(null=True)),
                ('cost', models.FloatField(default=0)),
                ('batch', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='calls', to='calls.batch')),
                ('case', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case')),
                ('judge', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='judges.judge')),
                ('judgment', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='judges.judgment')),
                ('variant', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='calls.variant')),
            ],
        ),
        migrations.CreateModel(
            name='CallText',
            fields=[
                ('call', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='calls.call')),
                ('request', models.TextField()),
                ('raw_reply', models.TextField()),
                ('result', models.TextField(default='', help_text='The reason given, or the shorter answer.')),
                ('case', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case')),
            ],
            options={
                'abstract': False,
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='variant',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='96a1821a7b4dcd783932504d49f8b3ca8db05e09', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_d756c', referencing='REFERENCING NEW TABLE AS new_rows ', table='calls_variant', when='AFTER')),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(condition=models.Q(('state__in', ['waiting', 'running'])), fields=['judge', 'priority', 'id'], name='call_queue'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(fields=['judge', 'finished_at'], name='call_by_judge'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(condition=models.Q(('batch__isnull', False)), fields=['batch', 'state'], name='call_by_batch'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='calltext',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='334f18ecc51775a7648a094d8926888716c4b78a', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_61d0f', referencing='REFERENCING NEW TABLE AS new_rows ', table='calls_calltext', when='AFTER')),
        ),
    ]
