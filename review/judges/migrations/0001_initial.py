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
        ('access', '0001_initial'),
        ('cases', '0001_initial'),
        ('criteria', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Judge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('provider', models.TextField(choices=[('recorded', 'Recorded'), ('openai', 'OpenAI-compatible'), ('anthropic', 'Anthropic')], default='recorded')),
                ('base_url', models.TextField(default='')),
                ('key_variable', models.TextField(default='', help_text='The name of the environment variable that holds the key.')),
                ('external', models.BooleanField(default=False, help_text='Text sent to it leaves the organisation.')),
                ('model', models.TextField(default='')),
                ('lineage', models.TextField(default='', help_text="Empty: looked up from the model's name.")),
                ('prompt', models.TextField(default='')),
                ('settings', models.JSONField(default=dict)),
                ('both_orders', models.BooleanField(default=True)),
                ('repeats', models.PositiveSmallIntegerField(default=1, help_text='Calls in each order.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
                ('criteria', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='criteria.criteriaversion')),
                ('parent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='children', to='judges.judge')),
                ('workspace', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='judges', to='access.workspace')),
            ],
        ),
        migrations.CreateModel(
            name='Judgment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('order', models.TextField(default='ab')),
                ('repeat', models.PositiveSmallIntegerField(default=0)),
                ('verdict', models.TextField(null=True)),
                ('failure', models.TextField(default='', help_text='Why there is no verdict, as one word: error, incomplete...')),
                ('scores_a', models.JSONField(help_text='Of the answer, or of answer A.', null=True)),
                ('scores_b', models.JSONField(null=True)),
                ('criteria', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None)),
                ('failed_critical', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, help_text='In a pair, by the winner.', size=None)),
                ('confidence', models.FloatField(null=True)),
                ('evidence_found', models.BooleanField(help_text='Empty when it quoted nothing.', null=True)),
                ('served_model', models.TextField(default='')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('case', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='judgments', to='cases.case')),
                ('judge', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='judges.judge')),
            ],
        ),
        migrations.CreateModel(
            name='Grant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('provisional', 'Provisional'), ('active', 'Active'), ('fallback', 'Fallback')])),
                ('impacts', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(choices=[('low', 'Low'), ('medium', 'Medium'), ('high', 'High')]), size=None)),
                ('domains', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, help_text='Empty means all.', size=None)),
                ('error_limit', models.FloatField(help_text='The error rate that the overturn monitor tests against.')),
                ('issued_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField()),
                ('revoked_at', models.DateTimeField(null=True)),
                ('revoked_for', models.TextField(default='')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='grants', to='access.workspace')),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='grants', to='judges.judge')),
            ],
        ),
        migrations.CreateModel(
            name='Fallback',
            fields=[
                ('workspace', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, serialize=False, to='access.workspace')),
                ('error_limit', models.FloatField()),
                ('approved_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('approved_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='judges.judge')),
            ],
        ),
        migrations.CreateModel(
            name='JudgmentText',
            fields=[
                ('judgment', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='judges.judgment')),
                ('reason', models.TextField(default='')),
                ('evidence', models.JSONField(default=list)),
                ('error', models.TextField(default='')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('purpose', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(null=True)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='judges.judge')),
            ],
        ),
        migrations.AddField(
            model_name='judgment',
            name='run',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='judges.run'),
        ),
        migrations.CreateModel(
            name='ScopeEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('effect', models.TextField(choices=[('allow', 'Allow'), ('block', 'Block')])),
                ('slice', models.JSONField()),
                ('unless', models.JSONField(default=list)),
                ('impacts', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(choices=[('low', 'Low'), ('medium', 'Medium'), ('high', 'High')]), default=list, help_text='What an allowance covers.', size=None)),
                ('rules', models.TextField(default='', help_text='An allowance holds only under the rules with this digest. Empty: under any.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField(null=True)),
                ('withdrawn_at', models.DateTimeField(null=True)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='scope_entries', to='judges.judge')),
            ],
        ),
        migrations.CreateModel(
            name='Suspension',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cause', models.TextField(choices=[('unannounced_update', 'Unannounced Update'), ('breached_limit', 'Breached Limit'), ('drift', 'Drift alarm'), ('owner', "An owner's decision")])),
                ('explanation', models.TextField()),
                ('served_model', models.TextField(default='', help_text='After an unannounced update, the model now served.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('lifted_at', models.DateTimeField(null=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='judges.judge')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='suspensions', to='access.workspace')),
            ],
        ),
        migrations.CreateModel(
            name='JudgeState',
            fields=[
                ('judge', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='state', serialize=False, to='judges.judge')),
                ('mode', models.TextField(choices=[('live', 'Live'), ('panel', 'Panel'), ('shadow', 'Shadow'), ('retired', 'Retired')], default='shadow')),
                ('pinned_model', models.TextField(default='', help_text='The first served model seen.')),
                ('fingerprint', models.TextField(default='', help_text='The last one seen.')),
                ('fingerprint_changed_at', models.DateTimeField(null=True)),
                ('min_repeats', models.PositiveSmallIntegerField(default=1, help_text='Raised once it is found to be noisy.')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='access.workspace')),
            ],
        ),
        migrations.AddConstraint(
            model_name='judge',
            constraint=models.UniqueConstraint(fields=('workspace', 'name'), name='judge_name_once'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='judge',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='d348b93121c7ee4f3fe3ad1d1aefa07dc968e776', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_05151', table='judges_judge', when='BEFORE')),
        ),
        migrations.AddConstraint(
            model_name='grant',
            constraint=models.UniqueConstraint(condition=models.Q(('revoked_at', None)), fields=('workspace',), name='one_grant'),
        ),
        migrations.AddField(
            model_name='judgmenttext',
            name='case',
            field=models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case'),
        ),
        migrations.AddIndex(
            model_name='judgment',
            index=models.Index(fields=['case', 'judge'], name='judgment_by_case'),
        ),
        migrations.AddIndex(
            model_name='judgment',
            index=models.Index(fields=['judge'], name='judgment_by_judge'),
        ),
        migrations.AddIndex(
            model_name='judgment',
            index=models.Index(condition=models.Q(('run__isnull', False)), fields=['run'], name='judgment_by_run'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('failure', ''), ('verdict__isnull', False)), models.Q(('verdict', None), models.Q(('failure', ''), _negated=True)), _connector='OR'), name='judgment_has_verdict_or_failure'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='judgment',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='a7ed48ace69ebcd8c19c109e6286aa85e14c3026', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_5e926', table='judges_judgment', when='BEFORE')),
        ),
        migrations.AddConstraint(
            model_name='suspension',
            constraint=models.UniqueConstraint(condition=models.Q(('lifted_at', None)), fields=('workspace',), name='one_open_suspension'),
        ),
        migrations.AddConstraint(
            model_name='judgestate',
            constraint=models.UniqueConstraint(condition=models.Q(('mode', 'live')), fields=('workspace',), name='one_live_judge'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='judgmenttext',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='58591008ae8ed9ecf6f86ba8c5a65269b03548c8', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_66ff6', referencing='REFERENCING NEW TABLE AS new_rows ', table='judges_judgmenttext', when='AFTER')),
        ),
    ]
