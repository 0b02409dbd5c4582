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
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Case',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('external_id', models.TextField(db_collation='C')),
                ('origin', models.TextField(choices=[('traffic', 'Traffic'), ('gold', 'Imported as gold'), ('probe', 'Made for a check')], default='traffic')),
                ('domain', models.TextField(default='')),
                ('impact', models.TextField(choices=[('low', 'Low'), ('medium', 'Medium'), ('high', 'High')], default='medium')),
                ('hard_types', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None)),
                ('model_a', models.TextField(default='', help_text='The generator of the answer, or of answer A.')),
                ('model_b', models.TextField(default='')),
                ('length_a', models.PositiveIntegerField(default=0, help_text='Characters in the answer, or in answer A.')),
                ('length_b', models.PositiveIntegerField(default=0)),
                ('has_context', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('received_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('retain_until', models.DateTimeField(null=True)),
                ('retention_stated', models.BooleanField(default=False, help_text='`retain_until` came with the record.')),
                ('retention_days', models.PositiveIntegerField(help_text="A gold set's period, in place of the workspace's.", null=True)),
                ('erased_at', models.DateTimeField(null=True)),
                ('sealed', models.BooleanField(default=False, help_text='In a sealed gold set: no list, page or export shows it.')),
                ('withdrawn_rights', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, help_text='No import grants these again.', size=None)),
            ],
        ),
        migrations.CreateModel(
            name='Attestation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('purposes', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(choices=[('gold', 'Gold'), ('external', 'External judge'), ('export', 'Export'), ('training', 'Training')]), size=None)),
                ('basis', models.TextField()),
                ('is_public', models.BooleanField(default=False, help_text='The data is already published; `basis` says where.')),
                ('attested_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField(null=True)),
                ('withdrawn_at', models.DateTimeField(null=True)),
                ('attested_by', models.ForeignKey(help_text='Empty for the command line.', null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='access.workspace')),
            ],
        ),
        migrations.CreateModel(
            name='CaseText',
            fields=[
                ('case', models.OneToOneField(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, primary_key=True, related_name='+', serialize=False, to='cases.case')),
                ('input', models.JSONField()),
                ('context', models.JSONField(null=True)),
                ('answer_a', models.JSONField(help_text='The answer, or answer A.')),
                ('answer_b', models.JSONField(null=True)),
                ('metadata', models.JSONField(default=dict)),
                ('digest', models.TextField(help_text='Of the input, context and answers as they came in.')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.AddField(
            model_name='case',
            name='export_right',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.attestation'),
        ),
        migrations.AddField(
            model_name='case',
            name='external_right',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.attestation'),
        ),
        migrations.AddField(
            model_name='case',
            name='gold_right',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.attestation'),
        ),
        migrations.AddField(
            model_name='case',
            name='published',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.attestation'),
        ),
        migrations.AddField(
            model_name='case',
            name='training_right',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.attestation'),
        ),
        migrations.AddField(
            model_name='case',
            name='workspace',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='access.workspace'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='casetext',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='54120f9db0dc22af95f74fdddf5e97dabe065742', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_d448c', referencing='REFERENCING NEW TABLE AS new_rows ', table='cases_casetext', when='AFTER')),
        ),
        migrations.AddIndex(
            model_name='attestation',
            index=models.Index(fields=['workspace', 'expires_at'], name='attestation_by_end'),
        ),
        migrations.AddIndex(
            model_name='case',
            index=models.Index(fields=['workspace', 'id'], name='case_by_workspace'),
        ),
        migrations.AddIndex(
            model_name='case',
            index=models.Index(fields=['workspace', 'domain', 'id'], name='case_by_domain'),
        ),
        migrations.AddIndex(
            model_name='case',
            index=models.Index(condition=models.Q(('erased_at', None), ('retain_until__isnull', False)), fields=['retain_until'], name='case_expiring'),
        ),
        migrations.AddConstraint(
            model_name='case',
            constraint=models.UniqueConstraint(fields=('workspace', 'external_id'), name='case_id_once'),
        ),
    ]
