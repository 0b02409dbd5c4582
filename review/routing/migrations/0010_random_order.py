from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("decisions", "0009_explorer")]

    operations = [
        migrations.AddIndex(model_name="routing", index=models.Index(fields=["draw"], name="routing_in_random_order")),
    ]
