import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
import judgegov.webhooks.models
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('access', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Message',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('uid', models.UUIDField(default=uuid.uuid4, help_text='The webhook-id header, the same on every attempt.')),
                ('topic', models.TextField()),
                ('summary', models.TextField()),
                ('body', models.TextField()),
                ('state', models.TextField(choices=[('pending', 'Pending'), ('delivered', 'Delivered'), ('failed', 'Failed')], default='pending')),
                ('failures', models.PositiveSmallIntegerField(default=0, help_text='Since it was made, or last sent again by hand.')),
                ('next_attempt_at', models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Attempt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('status', models.PositiveSmallIntegerField(help_text='The HTTP status, if there was an answer.', null=True)),
                ('error', models.TextField(default='', help_text='Why there was no answer.')),
                ('milliseconds', models.PositiveIntegerField(default=0)),
                ('message', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attempts', to='webhooks.message')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Webhook',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('url', models.TextField()),
                ('format', models.TextField(choices=[('json', 'JSON, for a program'), ('slack', 'Slack-compatible text')], default='json')),
                ('topics', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(choices=[('decisions.made', 'Decisions'), ('decisions.changed', 'Changed decisions'), ('limit.breached', 'Missed deadlines and breached limits'), ('judge.suspended', 'Suspensions'), ('signature.wanted', 'Signatures wanted'), ('notice.sent', 'Other notices')]), size=None)),
                ('paused', models.BooleanField(default=False)),
                ('secret', models.TextField(default=judgegov.webhooks.models.new_secret)),
                ('previous_secret', models.TextField(default='')),
                ('rotated_at', models.DateTimeField(null=True)),
                ('read_to', models.BigIntegerField(help_text='The last link of the audit chain that was turned into messages.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='webhooks', to='access.workspace')),
            ],
        ),
        migrations.AddField(
            model_name='message',
            name='webhook',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='messages', to='webhooks.webhook'),
        ),
        migrations.AddIndex(
            model_name='message',
            index=models.Index(fields=['webhook', 'id'], name='message_by_webhook'),
        ),
        migrations.AddIndex(
            model_name='message',
            index=models.Index(condition=models.Q(('state', 'pending')), fields=['webhook', 'id'], name='message_pending'),
        ),
    ]
