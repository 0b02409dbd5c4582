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
        ('labeling', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Dispute',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('raised_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('outcome', models.TextField(choices=[('upheld', 'Label upheld'), ('corrected', 'Label corrected'), ('removed', 'Case removed'), ('lapsed', 'Review cancelled')], default='', help_text='Empty while it is open.')),
                ('settled_at', models.DateTimeField(null=True)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='disputes', to='cases.case')),
                ('raised_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('review', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='labeling.review')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
        ),
        migrations.CreateModel(
            name='GoldCase',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('since', models.PositiveIntegerField()),
                ('removed', models.BooleanField(default=False)),
                ('verdict', models.TextField()),
                ('major', models.BooleanField(help_text='A miss is major: people failed a critical criterion, or impact is high.')),
                ('difficulty', models.TextField(choices=[('clear', 'Clear'), ('subtle', 'Subtle')])),
                ('hard_types', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None)),
                ('criteria', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, help_text='The criteria that decided it.', size=None)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='gold_entries', to='cases.case')),
                ('replaces', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='replacement', to='gold.goldcase')),
                ('resolution', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='labeling.resolution')),
            ],
        ),
        migrations.CreateModel(
            name='GoldText',
            fields=[
                ('gold_case', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='gold.goldcase')),
                ('reason', models.TextField(default='')),
                ('evidence', models.JSONField(default=list)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='GoldSet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('purpose', models.TextField(choices=[('representative', 'Representative'), ('stress', 'Stress')])),
                ('sealed_attempts', models.PositiveSmallIntegerField(help_text='If set, its cases are hidden for good.', null=True)),
                ('auto_admit', models.BooleanField(default=False)),
                ('retention_days', models.PositiveIntegerField(help_text="Empty: the workspace's period.", null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('workspace', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='gold_sets', to='access.workspace')),
            ],
        ),
        migrations.AddField(
            model_name='goldcase',
            name='gold_set',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='entries', to='gold.goldset'),
        ),
        migrations.CreateModel(
            name='GoldVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('cause', models.TextField(choices=[('import', 'Imported'), ('admission', 'Admitted'), ('edit', 'Edited'), ('dispute', 'Dispute settled')])),
                ('size', models.PositiveIntegerField(help_text='Cases when it was frozen.')),
                ('probability', models.FloatField(help_text="With which a representative set's traffic was drawn.", null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('gold_set', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='versions', to='gold.goldset')),
            ],
        ),
        migrations.CreateModel(
            name='Nomination',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='cases.case')),
                ('gold_set', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='nominations', to='gold.goldset')),
            ],
        ),
        migrations.CreateModel(
            name='DisputeText',
            fields=[
                ('dispute', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='gold.dispute')),
                ('reason', models.TextField()),
                ('case', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.AddConstraint(
            model_name='dispute',
            constraint=models.UniqueConstraint(condition=models.Q(('outcome', '')), fields=('case',), name='one_open_dispute'),
        ),
        migrations.AddField(
            model_name='goldtext',
            name='case',
            field=models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case'),
        ),
        migrations.AddConstraint(
            model_name='goldset',
            constraint=models.UniqueConstraint(fields=('workspace', 'name'), name='gold_set_name_once'),
        ),
        migrations.AddIndex(
            model_name='goldcase',
            index=models.Index(fields=['gold_set', 'since'], name='gold_case_by_set'),
        ),
        migrations.AddConstraint(
            model_name='goldcase',
            constraint=models.UniqueConstraint(condition=models.Q(('replaces', None)), fields=('gold_set', 'case'), name='gold_case_once'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='goldcase',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='d3890af282b1e57dd193aa98988d9a944210d9d8', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_99b1c', table='gold_goldcase', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='goldcase',
            trigger=pgtrigger.compiler.Trigger(name='version_not_frozen', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n JOIN gold_goldversion v ON v.gold_set_id = n.gold_set_id AND v.number >= n.since) THEN\n                RAISE EXCEPTION 'that gold version is frozen' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='99fd83fe4d7ad626e85bef08dc39b3dd1d95f401', level='STATEMENT', operation='INSERT', pgid='pgtrigger_version_not_frozen_a153c', referencing='REFERENCING NEW TABLE AS new_rows ', table='gold_goldcase', when='AFTER')),
        ),
        migrations.AddConstraint(
            model_name='goldversion',
            constraint=models.UniqueConstraint(fields=('gold_set', 'number'), name='gold_version_once'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='goldversion',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='16755c3e654474708c875ff631de1b734b0ea7cb', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_407a5', table='gold_goldversion', when='BEFORE')),
        ),
        migrations.AddConstraint(
            model_name='nomination',
            constraint=models.UniqueConstraint(fields=('gold_set', 'case'), name='nominated_once'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='disputetext',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='305c3a95fcef26eb44fec5d7ac05995966b15a8f', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_4d146', referencing='REFERENCING NEW TABLE AS new_rows ', table='gold_disputetext', when='AFTER')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='goldtext',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='582469f360d8dd896ed3b77ad4af7d2f4f3ca8eb', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_ddec5', referencing='REFERENCING NEW TABLE AS new_rows ', table='gold_goldtext', when='AFTER')),
        ),
    ]
