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
        ('calls', '0001_initial'),
        ('cases', '0001_initial'),
        ('gold', '0001_initial'),
        ('judges', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Rewrite',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('contrast', models.TextField(help_text='length, list or markdown.')),
                ('side', models.TextField()),
                ('state', models.TextField(choices=[('drafting', 'Being shortened'), ('unconfirmed', 'Waits for a person'), ('same_content', 'Same Content'), ('changed', 'Content changed'), ('failed', 'Not shortened')])),
                ('cause', models.TextField(default='', help_text='Why it does not count.')),
            ],
        ),
        migrations.CreateModel(
            name='BiasAudit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('position', 'Position'), ('length', 'Length'), ('style', 'Style and self-preference'), ('lineage', 'Lineage'), ('reasons', 'Reasons')])),
                ('case_ids', django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(help_text='Empty while it waits for calls.', null=True)),
                ('finding', models.TextField(default='')),
                ('conclusion', models.TextField(default='')),
                ('report', models.JSONField(null=True)),
                ('batches', models.ManyToManyField(related_name='bias_audits', to='calls.batch')),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('gold_version', models.ForeignKey(help_text='Empty for traffic.', null=True, on_delete=django.db.models.deletion.PROTECT, to='gold.goldversion')),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='bias_audits', to='judges.judge')),
                ('run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.run')),
                ('second_judge', models.ForeignKey(help_text='It shortens answers, or judges the hold-out.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
            ],
        ),
        migrations.CreateModel(
            name='ReasonMark',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('is_right', models.BooleanField()),
                ('judgment', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judgment')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Reference',
            fields=[
                ('rewrite', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='bias.rewrite')),
                ('answer', models.TextField()),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.AddField(
            model_name='rewrite',
            name='audit',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='rewrites', to='bias.biasaudit'),
        ),
        migrations.AddField(
            model_name='rewrite',
            name='case',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='cases.case'),
        ),
        migrations.AddField(
            model_name='rewrite',
            name='checked_by',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='rewrite',
            name='with_trait',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='calls.variant'),
        ),
        migrations.AddField(
            model_name='rewrite',
            name='without_trait',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='calls.variant'),
        ),
        migrations.AddIndex(
            model_name='biasaudit',
            index=models.Index(condition=models.Q(('finished_at', None)), fields=['id'], name='bias_audit_unfinished'),
        ),
        migrations.AddConstraint(
            model_name='reasonmark',
            constraint=models.UniqueConstraint(fields=('judgment', 'user'), name='one_mark_a_person'),
        ),
        migrations.AddField(
            model_name='reference',
            name='case',
            field=models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case'),
        ),
        migrations.AddConstraint(
            model_name='rewrite',
            constraint=models.UniqueConstraint(fields=('audit', 'case', 'contrast'), name='one_rewrite_a_contrast'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='reference',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='0f532053d3e322c8f1374a1429b41167bbae0d25', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_7bdb6', referencing='REFERENCING NEW TABLE AS new_rows ', table='bias_reference', when='AFTER')),
        ),
    ]
