import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cases", "0005_tool_definitions")]

    operations = [
        migrations.AddField(
            model_name="case",
            name="checked_by",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), db_default=[], default=list, help_text="Judges not to overrule."
            ),
        ),
    ]
