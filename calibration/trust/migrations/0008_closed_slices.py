from typing import Any

import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations


def forget_old_permissions(apps: Any, schema_editor: Any) -> None:
    permissions = apps.get_model("auth", "Permission").objects
    permissions.filter(content_type__app_label="trust", codename__endswith="_block").delete()


class Migration(migrations.Migration):
    dependencies = [("auth", "0012_alter_user_first_name_max_length"), ("governance", "0004_evidence_for_the_gate"), ("trust", "0007_triggers_on_proxies")]

    operations = [
        migrations.RunPython(forget_old_permissions, migrations.RunPython.noop),
        pgtrigger.migrations.RemoveTrigger("block", "append_only"),
        migrations.RenameModel("Block", "ClosedSlice"),
        migrations.RenameField("unrecalled", "block", "closing"),
        pgtrigger.migrations.AddTrigger(
            model_name='closedslice',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='053fbb2484e17b3e5110cecddbafb886eb09ad0d', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_2272e', table='trust_closedslice', when='BEFORE')),
        ),
    ]
