from typing import Any

import django.contrib.postgres.fields
import orjson
from django.db import migrations, models


def take_ids_out(apps: Any, schema_editor: Any) -> None:
    """An id that erasure has replaced matches no case, or only one that came later, and is dropped."""
    messages, cases = apps.get_model("webhooks", "Message").objects, apps.get_model("cases", "Case").objects
    listing = messages.filter(webhook__format="json", topic__startswith="decisions.", case_ids=[])
    for message in listing.select_related("webhook").iterator(chunk_size=100):
        body = orjson.loads(message.body)
        names = [case.pop("id") for case in body["data"]["cases"]]
        known = cases.filter(workspace=message.webhook.workspace_id, received_at__lte=message.created_at)
        numbers = dict(known.filter(external_id__in=names).values_list("external_id", "id"))
        message.body, message.case_ids = orjson.dumps(body).decode(), [numbers.get(name) for name in names]
        message.save(update_fields=["body", "case_ids"])


class Migration(migrations.Migration):

    dependencies = [
        ('cases', '0001_initial'),
        ('webhooks', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='message',
            name='case_ids',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(null=True), default=list, help_text='In the order of its cases.', size=None),
        ),
        migrations.AlterField(
            model_name='message',
            name='body',
            field=models.TextField(help_text="Without the cases' ids, which erasure may replace: see `payload`."),
        ),
        migrations.RunPython(take_ids_out),
    ]
