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
        ('decisions', '0001_initial'),
        ('gold', '0001_initial'),
        ('judges', '0001_initial'),
        ('labeling', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='DifferenceReview',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finding', models.TextField(choices=[('candidate', 'The candidate is right'), ('baseline', 'The baseline is right'), ('neither', 'Neither is right')])),
                ('baseline', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='cases.case')),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Cutover',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('kind', models.TextField(choices=[('promotion', 'Promotion'), ('not_worse', 'Cutover as not worse'), ('rollback', 'Rollback'), ('succession', 'Successor at a restart')])),
                ('calibrations', django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), default=list, size=None)),
                ('evidence', models.TextField(default='')),
                ('basis', models.TextField()),
                ('remaining_biases', models.TextField(default='')),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('previous', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('previous_grant', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.grant')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='DifferenceNote',
            fields=[
                ('review', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='governance.differencereview')),
                ('text', models.TextField()),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='FixedSet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('case_ids', django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('source', models.ForeignKey(help_text='Empty: traffic.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='gold.goldversion')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='FixedRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(null=True)),
                ('part', models.TextField(choices=[('reference', 'Reference'), ('repeat', 'Reference repeat'), ('canary', 'Canary'), ('void', 'Too few replies')], default='')),
                ('n', models.PositiveIntegerField(default=0, help_text='Cases on which the judge replied.')),
                ('flipped', django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), default=list, help_text='Cases unlike the reference.', size=None)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.run')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
                ('fixed_set', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='governance.fixedset')),
            ],
        ),
        migrations.CreateModel(
            name='Proposal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('occasion', models.TextField(choices=[('retired_model', "The live judge's model is being retired"), ('cheaper_model', 'A cheaper model'), ('criteria_change', 'A change of criteria alone')])),
                ('basis', models.TextField()),
                ('remaining_biases', models.TextField()),
                ('evidence', models.TextField()),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Recall',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('since', models.DateField(null=True)),
                ('until', models.DateField(null=True)),
                ('slice', models.JSONField(default=dict)),
                ('reason', models.TextField()),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('rescorer', models.ForeignKey(help_text='Empty: people.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='RecalledCase',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('stage', models.TextField(choices=[('selected', 'Selected'), ('rescoring', 'Rescoring'), ('handed_on', 'Handed On')], default='selected')),
                ('rescored', models.TextField(default='', help_text="The other judge's verdict, whether or not it could decide.")),
                ('before', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='decisions.decision')),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='cases.case')),
                ('recall', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='cases', to='governance.recall')),
            ],
        ),
        migrations.CreateModel(
            name='Reference',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('votes', models.JSONField()),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('fixed_set', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='governance.fixedset')),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='RegressionAudit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('trigger', models.TextField(choices=[('schedule', 'Scheduled'), ('demand', 'On demand'), ('before_change', 'Before a change'), ('after_change', 'After a change'), ('restart', 'For a restart')])),
                ('policy_version', models.PositiveIntegerField()),
                ('limits', models.JSONField()),
                ('fixed_set_checks', models.JSONField(default=list)),
                ('blind_checks', models.JSONField(default=list)),
                ('result', models.TextField(default='')),
                ('finished_at', models.DateTimeField(null=True)),
                ('blind_run', models.ForeignKey(help_text='For a called judge.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.run')),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('fixed_run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='governance.fixedrun')),
                ('fixed_set', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='governance.fixedset')),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
        ),
        migrations.CreateModel(
            name='BlindCase',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='cases.case')),
                ('review', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='labeling.review')),
                ('audit', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='blind_cases', to='governance.regressionaudit')),
            ],
        ),
        migrations.CreateModel(
            name='RestartRequest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('cause', models.TextField()),
                ('cause_recorded_at', models.DateTimeField(help_text='Evidence counts only if it was begun after this.')),
                ('vendor_update', models.BooleanField()),
                ('impacts', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ('domains', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('suspension', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.suspension')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Signature',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('subject', models.TextField(choices=[('restart', 'Restart'), ('cutover', 'Cutover')])),
                ('evidence', models.TextField()),
                ('role', models.TextField(choices=[('reviewer', 'Reviewer'), ('adjudicator', 'Adjudicator'), ('evaluation_owner', 'Evaluation owner'), ('risk_owner', 'Model-risk owner'), ('admin', 'Admin'), ('auditor', 'Auditor'), ('pipeline', 'Pipeline')])),
                ('refused', models.BooleanField(default=False)),
                ('reason', models.TextField(default='')),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='VendorTerms',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('notice_days', models.PositiveSmallIntegerField(null=True)),
                ('terms', models.TextField(default='')),
                ('update_on', models.DateField(null=True)),
                ('retires_on', models.DateField(null=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
            options={
                'abstract': False,
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='cutover',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='0c32184b2589955c77ef0b3c3f6c86f127bec327', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_224f0', table='governance_cutover', when='BEFORE')),
        ),
        migrations.AddField(
            model_name='differencenote',
            name='case',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='cases.case'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='differencereview',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='351ea5705188670b2c6eb47aa663700febd4f2a4', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_d80eb', table='governance_differencereview', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='fixedset',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='0153f3c8d7806168fe6067d817f7caf8839706d8', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_e6df9', table='governance_fixedset', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='fixedrun',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(condition='WHEN (OLD."finished_at" IS NOT NULL)', func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='a4664c85eef76db471dac98fefdcefe0016289d3', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_a9146', table='governance_fixedrun', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='proposal',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='de32d8f13b1d766a0ba13332138b92acfa523d3c', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_eda95', table='governance_proposal', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='recall',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='231016e31996350931481db84326d76aaf88cbd6', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_7e613', table='governance_recall', when='BEFORE')),
        ),
        migrations.AddIndex(
            model_name='recalledcase',
            index=models.Index(condition=models.Q(('stage', 'handed_on'), _negated=True), fields=['recall'], name='recalled_in_progress'),
        ),
        migrations.AddConstraint(
            model_name='reference',
            constraint=models.UniqueConstraint(fields=('judge', 'fixed_set'), name='one_reference'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='reference',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='089c01521b8c3874a2ef5adc5cc408a59a698ba8', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_54d42', table='governance_reference', when='BEFORE')),
        ),
        migrations.AddConstraint(
            model_name='regressionaudit',
            constraint=models.UniqueConstraint(condition=models.Q(('finished_at', None)), fields=('judge',), name='one_open_audit'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='regressionaudit',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(condition='WHEN (OLD."finished_at" IS NOT NULL)', func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='f9cf8aaceb349c47af9b826885930630462e4d3d', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_84b81', table='governance_regressionaudit', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='blindcase',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='b4628ed907a8f1d9a06841b8163bd27aff829730', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_c5426', table='governance_blindcase', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='restartrequest',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='88a6c1735f9828f384282e59694fd4b3610e42c9', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_16213', table='governance_restartrequest', when='BEFORE')),
        ),
        migrations.AddConstraint(
            model_name='signature',
            constraint=models.CheckConstraint(condition=models.Q(('created_by__isnull', False)), name='signed_by_a_person'),
        ),
        migrations.AddConstraint(
            model_name='signature',
            constraint=models.UniqueConstraint(condition=models.Q(('refused', False)), fields=('evidence', 'created_by'), name='one_signature_a_person'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='signature',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='b805e9ca9ed306456c9d1ab8b16a388b67bdb78e', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_3fdf6', table='governance_signature', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='vendorterms',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='39b56958568879dc1db2c6ecb3933b1bf1c9ca0b', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_4f270', table='governance_vendorterms', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='differencenote',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='247dff874e9334239c46ef585c72e2e198fba17e', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_9765b', referencing='REFERENCING NEW TABLE AS new_rows ', table='governance_differencenote', when='AFTER')),
        ),
    ]
