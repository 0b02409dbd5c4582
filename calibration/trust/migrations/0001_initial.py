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
        ('judges', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Summary',
            fields=[
                ('workspace', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='access.workspace')),
                ('figures', models.JSONField(null=True)),
                ('last_event', models.BigIntegerField(default=0, help_text="The workspace's newest event when they were computed.")),
                ('refreshed_at', models.DateTimeField(null=True)),
                ('seconds', models.FloatField(default=0, help_text='How long they took.')),
            ],
        ),
        migrations.CreateModel(
            name='Block',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('error_limit', models.FloatField()),
                ('errors', models.PositiveIntegerField()),
                ('audits', models.PositiveIntegerField()),
                ('through_audit', models.BigIntegerField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('scope_entry', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.scopeentry')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
        ),
        migrations.CreateModel(
            name='Declaration',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slice', models.JSONField()),
                ('by_confidence', models.BooleanField(default=False, help_text='Certify the loosest threshold of the grid.')),
                ('after_audit', models.BigIntegerField()),
                ('declared_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('retired_at', models.DateTimeField(null=True)),
                ('declared_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
            ],
        ),
        migrations.CreateModel(
            name='Certificate',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('basis', models.TextField()),
                ('slice', models.JSONField(help_text='The declared one, with the confidence threshold that was certified.')),
                ('error_limit', models.FloatField()),
                ('confidence', models.FloatField()),
                ('slices_tested', models.PositiveIntegerField()),
                ('errors', models.PositiveIntegerField()),
                ('audits', models.PositiveIntegerField()),
                ('after_audit', models.BigIntegerField()),
                ('through_audit', models.BigIntegerField()),
                ('watched_after', models.BigIntegerField(help_text='Where the overturn monitor starts; a renewal keeps it.')),
                ('issued_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField()),
                ('added_at', models.DateTimeField(null=True)),
                ('ended_at', models.DateTimeField(null=True)),
                ('ending', models.TextField(choices=[('renewed', 'Renewed from fresh audits'), ('overturns', 'The overturn monitor raised its alarm'), ('failing', 'Fresh audits showed the slice failing'), ('basis_changed', 'The judge, the rules or the panel changed, or auto-pass was suspended'), ('target_raised', 'The policy now asks for more'), ('retired', 'An owner retired the slice')], default='')),
                ('spent_through', models.BigIntegerField(help_text='The next certificate needs audits after this one.')),
                ('added_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('judge', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.judge')),
                ('scope_entry', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='judges.scopeentry')),
                ('signed_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='access.workspace')),
                ('declaration', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='certificates', to='trust.declaration')),
            ],
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='block',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='e8891c0b7c42993a1a69db68853762511b8f61a1', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_ec24c', table='trust_block', when='BEFORE')),
        ),
        migrations.AddConstraint(
            model_name='declaration',
            constraint=models.UniqueConstraint(condition=models.Q(('retired_at', None)), fields=('workspace', 'slice', 'by_confidence'), name='declared_once'),
        ),
        migrations.AddConstraint(
            model_name='certificate',
            constraint=models.CheckConstraint(condition=models.Q(('signed_by', models.F('added_by')), _negated=True), name='certificate_signers_differ'),
        ),
        migrations.AddConstraint(
            model_name='certificate',
            constraint=models.CheckConstraint(condition=models.Q(('scope_entry', None), models.Q(('slice__contains', {'impact': 'high'}), _negated=True), models.Q(('added_by__isnull', False), ('signed_by__isnull', False)), _connector='OR'), name='high_impact_is_signed'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='certificate',
            trigger=pgtrigger.compiler.Trigger(name='kept', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot delete rows from % table', TG_TABLE_NAME;", hash='a171315ea7de3a083609048bbe9e3f26470cbf2e', operation='DELETE', pgid='pgtrigger_kept_e42a3', table='trust_certificate', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='certificate',
            trigger=pgtrigger.compiler.Trigger(name='evidence_fixed', sql=pgtrigger.compiler.UpsertTriggerSql(condition='WHEN (OLD."judge_id" IS DISTINCT FROM (NEW."judge_id") OR OLD."basis" IS DISTINCT FROM (NEW."basis") OR OLD."slice" IS DISTINCT FROM (NEW."slice") OR OLD."error_limit" IS DISTINCT FROM (NEW."error_limit") OR OLD."confidence" IS DISTINCT FROM (NEW."confidence") OR OLD."errors" IS DISTINCT FROM (NEW."errors") OR OLD."audits" IS DISTINCT FROM (NEW."audits") OR OLD."expires_at" IS DISTINCT FROM (NEW."expires_at"))', func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;", hash='0ad832e28441cd45f29db2fb4630d4c62a17cab1', operation='UPDATE', pgid='pgtrigger_evidence_fixed_2f409', table='trust_certificate', when='BEFORE')),
        ),
    ]
