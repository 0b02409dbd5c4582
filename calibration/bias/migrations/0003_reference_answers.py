from typing import Any

import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations


def forget_old_permissions(apps: Any, schema_editor: Any) -> None:
    permissions = apps.get_model("auth", "Permission").objects
    permissions.filter(content_type__app_label="bias", codename__endswith="_reference").delete()


class Migration(migrations.Migration):
    dependencies = [("auth", "0012_alter_user_first_name_max_length"), ("bias", "0002_jobs")]

    operations = [
        migrations.RunPython(forget_old_permissions, migrations.RunPython.noop),
        pgtrigger.migrations.RemoveTrigger("reference", "not_erased"),
        migrations.RenameModel("Reference", "ReferenceAnswer"),
        pgtrigger.migrations.AddTrigger(
            model_name='referenceanswer',
            trigger=pgtrigger.compiler.Trigger(name='not_erased', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n            \n            IF EXISTS (SELECT 1 FROM new_rows n WHERE NOT coalesce(\n                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)) THEN\n                RAISE EXCEPTION 'the case is erased' USING ERRCODE = 'check_violation';\n            END IF;\n            RETURN NULL;\n        ", hash='834b4876b489bdd9dd5a024c27a547d43d458818', level='STATEMENT', operation='INSERT', pgid='pgtrigger_not_erased_9f4d6', referencing='REFERENCING NEW TABLE AS new_rows ', table='bias_referenceanswer', when='AFTER')),
        ),
    ]
