import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('access', '0001_initial'),
        ('cases', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='SearchEntry',
            fields=[
                ('case', models.OneToOneField(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, primary_key=True, related_name='search', serialize=False, to='cases.case')),
                ('words', django.contrib.postgres.search.SearchVectorField(null=True)),
                ('workspace', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='access.workspace')),
            ],
            options={
                'abstract': False,
                'indexes': [django.contrib.postgres.indexes.GinIndex(condition=models.Q(('words__isnull', False)), fields=['words'], name='search_words'), models.Index(condition=models.Q(('words', None)), fields=['workspace', 'case'], name='search_unindexed')],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='searchentry',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='73f503f7c014b08c2d25cfe8b06135de32e9bad1', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_61f30', referencing='REFERENCING NEW TABLE AS new_rows ', table='search_searchentry', when='AFTER')),
        ),
    ]
