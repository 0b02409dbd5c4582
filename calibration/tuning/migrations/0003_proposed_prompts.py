from typing import Any

from django.db import migrations


def forget_old_permissions(apps: Any, schema_editor: Any) -> None:
    permissions = apps.get_model("auth", "Permission").objects
    permissions.filter(content_type__app_label="tuning", codename__endswith="_proposal").delete()


class Migration(migrations.Migration):
    dependencies = [("auth", "0012_alter_user_first_name_max_length"), ("tuning", "0002_jobs")]

    operations = [
        migrations.RunPython(forget_old_permissions, migrations.RunPython.noop),
        migrations.RenameModel("Proposal", "ProposedPrompt"),
    ]
