import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('access', '0001_initial'),
        ('audit', '0001_initial'),
        ('cases', '0001_initial'),
        ('judges', '0001_initial'),
        ('labeling', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Decision',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('outcome', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('case', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='decisions', to='cases.case')),
                ('grant', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='judges.grant')),
                ('judgment', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='judges.judgment')),
                ('resolution', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='labeling.resolution')),
                ('workspace', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='access.workspace')),
            ],
        ),
        migrations.CreateModel(
            name='Change',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cause', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='changes', to='cases.case')),
                ('event', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='audit.event')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='access.workspace')),
                ('after', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='decisions.decision')),
                ('before', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='decisions.decision')),
            ],
        ),
        migrations.CreateModel(
            name='Due',
            fields=[
                ('case', models.OneToOneField(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, primary_key=True, related_name='+', serialize=False, to='cases.case')),
                ('workspace', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='access.workspace')),
            ],
        ),
        migrations.CreateModel(
            name='Routing',
            fields=[
                ('case', models.OneToOneField(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, primary_key=True, related_name='routing', serialize=False, to='cases.case')),
                ('routed_at', models.DateTimeField()),
                ('policy_version', models.PositiveIntegerField()),
                ('judge_verdict', models.TextField(help_text='Given in every order and repeat.', null=True)),
                ('both_orders', models.BooleanField(help_text='The judge gave a verdict in both orders.')),
                ('confidence', models.FloatField(null=True)),
                ('lineages', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), help_text='Of the generators.', size=None)),
                ('length', models.TextField(help_text='The band of the longer answer.')),
                ('reasons', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), help_text='Empty: the judge could decide alone.', size=None)),
                ('reasons_ever', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ('draw', models.FloatField(help_text='Uniform on [0, 1). The case is in the random sample when under the probability.')),
                ('audit_probability', models.FloatField()),
                ('audit_review', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='labeling.review')),
                ('decision', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='decisions.decision')),
                ('judge', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='judges.judge')),
                ('workspace', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='access.workspace')),
            ],
        ),
        migrations.AddIndex(
            model_name='decision',
            index=models.Index(fields=['workspace', 'created_at'], name='decision_by_time'),
        ),
        migrations.AddConstraint(
            model_name='decision',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('grant', None), ('judgment', None), ('resolution__isnull', False)), models.Q(('grant__isnull', False), ('judgment__isnull', False), ('resolution', None)), _connector='OR'), name='decision_cites_evidence'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='decision',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='a4d307563e70dc3f76c72cb69b0e91aecda0e899', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_8236e', table='decisions_decision', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='decision',
            trigger=pgtrigger.compiler.Trigger(name='has_evidence', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n    PERFORM pg_advisory_xact_lock_shared(7101, workspace_id::int)\n    FROM (SELECT DISTINCT workspace_id FROM new_rows WHERE grant_id IS NOT NULL) deciding;\n\n            IF EXISTS (\n    SELECT 1 FROM new_rows d WHERE NOT coalesce(CASE\n        WHEN d.resolution_id IS NOT NULL THEN (\n            SELECT r.verdict = d.outcome AND (\n                SELECT v.case_id = d.case_id AND v.workspace_id = d.workspace_id\n                FROM labeling_review v WHERE v.id = r.review_id)\n            FROM labeling_resolution r WHERE r.id = d.resolution_id)\n        ELSE (\n            SELECT g.workspace_id = d.workspace_id AND g.revoked_at IS NULL AND g.expires_at > d.created_at\n                AND (g.kind = 'fallback' OR d.workspace_id NOT IN (\n                    SELECT workspace_id FROM judges_suspension WHERE lifted_at IS NULL))\n                AND (\n                    SELECT bool_or(j.id = d.judgment_id AND j.verdict = d.outcome)\n                        AND bool_and(coalesce(j.verdict = d.outcome, (\n                            SELECT count(*) > 0 FROM judges_judgment again\n                            WHERE again.case_id = j.case_id AND again.judge_id = j.judge_id AND again.id > j.id\n                                AND again.run_id IS NULL AND again.order = j.order AND again.repeat = j.repeat)))\n                    FROM judges_judgment j\n                    WHERE j.case_id = d.case_id AND j.judge_id = g.judge_id AND j.run_id IS NULL)\n            FROM judges_grant g WHERE g.id = d.grant_id)\n    END, false)\n) THEN\n                RAISE EXCEPTION 'a decision needs evidence' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='0d1228939c874bf97ff7f6d635fa3a2cbdfd1155', level='STATEMENT', operation='INSERT', pgid='pgtrigger_has_evidence_a8d05', referencing='REFERENCING NEW TABLE AS new_rows ', table='decisions_decision', when='AFTER')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='change',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='ea9bd6c005ea3b3d105871ba2d18465991370245', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_e3e44', table='decisions_change', when='BEFORE')),
        ),
        migrations.AddIndex(
            model_name='routing',
            index=models.Index(fields=['workspace', 'case'], name='routing_by_workspace'),
        ),
        migrations.AddIndex(
            model_name='routing',
            index=models.Index(condition=models.Q(('audit_review__isnull', False)), fields=['workspace', 'case'], name='routing_audited'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='routing',
            trigger=pgtrigger.compiler.Trigger(name='own_decision', sql=pgtrigger.compiler.UpsertTriggerSql(condition='WHEN (NEW."decision_id" IS NOT NULL)', func="\n                    IF NEW.case_id IS DISTINCT FROM (SELECT case_id FROM decisions_decision WHERE id = NEW.decision_id)\n                    THEN RAISE EXCEPTION 'that is no decision on this case' USING ERRCODE = 'check_violation';\n                    END IF;\n                    RETURN NULL;\n                ", hash='3f70d4ff49c78ce6a4b176f82e3a36c049c5be3c', operation='INSERT OR UPDATE OF "decision_id"', pgid='pgtrigger_own_decision_cc4d9', table='decisions_routing', when='AFTER')),
        ),
    ]
