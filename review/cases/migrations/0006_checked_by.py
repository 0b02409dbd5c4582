import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cases", "0005_tool_definitions")]

    operations = [
        migrations.AddField(
            model_name="case",
            name="checked_by",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), help_text="Judges that another's pass can't overrule.", null=True
            ),
        ),
    ]
