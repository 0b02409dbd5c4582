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
            name='Rating',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('rater_name', models.TextField(help_text="A username, or an imported label's rater.")),
                ('is_adjudication', models.BooleanField(default=False)),
                ('verdict', models.TextField(null=True)),
                ('scores_a', models.JSONField(help_text='Of the answer, or of answer A.', null=True)),
                ('scores_b', models.JSONField(null=True)),
                ('criteria', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, help_text='The criteria that decided it.', size=None)),
                ('failed_a', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, help_text='Critical criteria that the answer, or A, fails.', size=None)),
                ('failed_b', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None)),
                ('seconds', models.FloatField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('amends', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='amendment', to='labeling.rating')),
                ('rater', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Note',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('skip', 'Skipped'), ('conflict', 'Conflict of interest'), ('unclear', 'Unclear criteria')])),
                ('criterion', models.TextField(default='')),
                ('text', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('author', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('case', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='RaterHold',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
                ('workspace', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, to='access.workspace')),
            ],
        ),
        migrations.CreateModel(
            name='RatingText',
            fields=[
                ('rating', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='labeling.rating')),
                ('reason', models.TextField(default='')),
                ('evidence', models.JSONField(default=list)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Recusal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('skip', 'Skip'), ('conflict', 'Conflict of interest'), ('reveal', 'Reveal')])),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='recusals', to='cases.case')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Resolution',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('consensus', 'Consensus'), ('adjudicated', 'Adjudicated'), ('no_consensus', 'No consensus'), ('unratable', 'Unratable')])),
                ('verdict', models.TextField(null=True)),
                ('criteria', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None)),
                ('failed_critical', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, help_text='In a pair, by the loser.', size=None)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('adjudication', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='labeling.rating')),
            ],
        ),
        migrations.CreateModel(
            name='Review',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('escalation', 'Escalation'), ('audit', 'Blind audit'), ('recall', 'Recall'), ('regression', 'Blind review for a regression audit'), ('dispute', 'Disputed gold label'), ('check', 'Known-answer check'), ('imported', 'Imported labels')])),
                ('state', models.TextField(choices=[('open', 'Open'), ('adjudication', 'Awaits adjudication'), ('resolved', 'Resolved'), ('cancelled', 'Cancelled')], default='open')),
                ('raters', models.PositiveSmallIntegerField()),
                ('priority', models.SmallIntegerField(default=0, help_text='Higher goes first.')),
                ('deadline', models.DateTimeField(null=True)),
                ('breached_at', models.DateTimeField(help_text='When the missed deadline was acted on.', null=True)),
                ('opened_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('closed_at', models.DateTimeField(null=True)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='reviews', to='cases.case')),
                ('criteria', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='criteria.criteriaversion')),
                ('resolution', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='labeling.resolution')),
                ('workspace', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='access.workspace')),
            ],
        ),
        migrations.AddField(
            model_name='resolution',
            name='review',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='resolutions', to='labeling.review'),
        ),
        migrations.AddField(
            model_name='rating',
            name='review',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='ratings', to='labeling.review'),
        ),
        migrations.CreateModel(
            name='Draft',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('answer', models.JSONField()),
                ('author', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('case', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case')),
                ('review', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='labeling.review')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Seat',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('state', models.TextField(choices=[('open', 'Open'), ('rated', 'Rated'), ('closed', 'Closed')], default='open')),
                ('priority', models.SmallIntegerField()),
                ('deadline', models.DateTimeField()),
                ('domain', models.TextField(default='')),
                ('swapped', models.BooleanField(default=False, help_text='Answer B is shown first.')),
                ('barred', django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), default=list, help_text='Users who rated, skipped or revealed.', size=None)),
                ('claimed_at', models.DateTimeField(null=True)),
                ('lease_expires_at', models.DateTimeField(null=True)),
                ('holder', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('reserved_for', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('review', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='seats', to='labeling.review')),
                ('workspace', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='access.workspace')),
            ],
        ),
        migrations.AddField(
            model_name='rating',
            name='seat',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='ratings', to='labeling.seat'),
        ),
        migrations.CreateModel(
            name='DomainLimit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('domains', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
                ('workspace', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, to='access.workspace')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('workspace', 'user'), name='one_domain_limit')],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='note',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='18f2b82f882466c203659a5ff09c0368ee156202', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_e4a82', referencing='REFERENCING NEW TABLE AS new_rows ', table='labeling_note', when='AFTER')),
        ),
        migrations.AddConstraint(
            model_name='raterhold',
            constraint=models.UniqueConstraint(fields=('workspace', 'user'), name='one_rater_hold'),
        ),
        migrations.AddField(
            model_name='ratingtext',
            name='case',
            field=models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case'),
        ),
        migrations.AddIndex(
            model_name='review',
            index=models.Index(fields=['workspace', 'state', 'deadline'], name='review_by_state'),
        ),
        migrations.AddIndex(
            model_name='review',
            index=models.Index(condition=models.Q(('state__in', ('open', 'adjudication'))), fields=['workspace', '-priority', 'deadline', 'id'], name='review_in_queue_order'),
        ),
        migrations.AddIndex(
            model_name='review',
            index=models.Index(condition=models.Q(('state__in', ('open', 'adjudication'))), fields=['workspace', 'breached_at', 'deadline'], name='review_by_breach'),
        ),
        migrations.AddConstraint(
            model_name='review',
            constraint=models.UniqueConstraint(condition=models.Q(('state__in', ('open', 'adjudication')), models.Q(('kind__in', ['imported', 'check']), _negated=True)), fields=('case',), name='one_unfinished_review'),
        ),
        migrations.AddConstraint(
            model_name='review',
            constraint=models.UniqueConstraint(condition=models.Q(('kind', 'imported')), fields=('case',), name='one_imported_review'),
        ),
        migrations.AddConstraint(
            model_name='resolution',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('kind__in', ['consensus', 'adjudicated']), ('verdict__isnull', False)), models.Q(('kind__in', ['no_consensus', 'unratable']), ('verdict', None)), _connector='OR'), name='verdict_fits_resolution'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='resolution',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='eb8d70100dfcb0dcfd4e96ffcfe71da474af6d9c', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_60395', table='labeling_resolution', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='resolution',
            trigger=pgtrigger.compiler.Trigger(name='rests_on_ratings', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (\n    SELECT 1 FROM new_rows n WHERE n.verdict IS NOT NULL AND NOT coalesce(CASE n.kind\n        WHEN 'adjudicated' THEN (\n            SELECT r.is_adjudication AND r.review_id = n.review_id AND r.verdict = n.verdict\n            FROM labeling_rating r WHERE r.id = n.adjudication_id)\n        ELSE (\n            SELECT bool_and(r.verdict = n.verdict)\n                AND count(*) >= (SELECT raters FROM labeling_review WHERE id = n.review_id)\n            FROM labeling_rating r\n            WHERE r.review_id = n.review_id AND r.verdict IS NOT NULL AND NOT r.is_adjudication\n                AND (SELECT later.id FROM labeling_rating later WHERE later.amends_id = r.id) IS NULL)\n    END, false)\n) THEN\n                RAISE EXCEPTION 'no ratings support it' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='c4362f0dfbf451d435f94ec67b405a5974c5c1b1', level='STATEMENT', operation='INSERT', pgid='pgtrigger_rests_on_ratings_80806', referencing='REFERENCING NEW TABLE AS new_rows ', table='labeling_resolution', when='AFTER')),
        ),
        migrations.AddConstraint(
            model_name='draft',
            constraint=models.UniqueConstraint(fields=('review', 'author'), name='one_draft_a_person'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='draft',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='562c8137ff3a1d76d148605e60fdf7174e87caf5', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_bfa21', referencing='REFERENCING NEW TABLE AS new_rows ', table='labeling_draft', when='AFTER')),
        ),
        migrations.AddIndex(
            model_name='seat',
            index=models.Index(condition=models.Q(('state', 'open')), fields=['workspace', '-priority', 'deadline', 'id'], name='queue'),
        ),
        migrations.AddIndex(
            model_name='seat',
            index=models.Index(condition=models.Q(('reserved_for__isnull', False), ('state', 'open')), fields=['reserved_for'], name='seat_reserved'),
        ),
        migrations.AddConstraint(
            model_name='seat',
            constraint=models.UniqueConstraint(fields=('review', 'holder'), name='one_seat_a_review'),
        ),
        migrations.AddConstraint(
            model_name='seat',
            constraint=models.UniqueConstraint(condition=models.Q(('holder__isnull', False), ('state', 'open')), fields=('workspace', 'holder'), name='one_seat_held'),
        ),
        migrations.AddIndex(
            model_name='rating',
            index=models.Index(condition=models.Q(('rater__isnull', False)), fields=['rater', 'id'], name='rating_by_rater'),
        ),
        migrations.AddConstraint(
            model_name='rating',
            constraint=models.UniqueConstraint(condition=models.Q(('amends', None), ('seat__isnull', False)), fields=('seat',), name='one_rating_a_seat'),
        ),
        migrations.AddConstraint(
            model_name='rating',
            constraint=models.UniqueConstraint(condition=models.Q(('amends', None), ('rater__isnull', False)), fields=('review', 'rater'), name='one_rating_a_person'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='rating',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='fe1dfb8e3dcf3d8da14f063c368de0ff608cf794', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_3730a', table='labeling_rating', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='ratingtext',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='5c7369d77321870ac0f2d8f69e583819ce6782d9', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_d024c', referencing='REFERENCING NEW TABLE AS new_rows ', table='labeling_ratingtext', when='AFTER')),
        ),
    ]
