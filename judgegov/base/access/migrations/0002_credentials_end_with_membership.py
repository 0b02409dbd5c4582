import django.contrib.postgres.fields
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

# The audit log knows who made each link and token, and who has left since.
FROM_THE_LOG = """
    UPDATE access_invitation link SET created_by_id = made.actor_id FROM audit_event made
    WHERE made.action = 'invitation.made' AND made.subject_id = link.id;

    UPDATE access_invitation link SET closed_at = now()
    FROM audit_event since JOIN access_user person ON person.id = since.subject_id
    WHERE link.closed_at IS NULL AND since.at > link.created_at AND (
        since.action = 'user.deactivated' AND person.id = link.created_by_id
        OR since.action = 'member.roles_set' AND since.workspace_id = link.workspace_id AND (
            person.id = link.created_by_id AND NOT since.data -> 'roles' ? 'admin'
            OR link.email <> '' AND lower(link.email) = lower(person.email) AND since.data -> 'roles' = '[]'));

    -- A pipeline's token was made in the system's name, and shown to whoever made the account.
    UPDATE access_token token SET created_by_id = CASE made.channel WHEN 'system' THEN (
        SELECT actor_id FROM audit_event WHERE action = 'user.created' AND subject_id = token.user_id
    ) ELSE made.actor_id END
    FROM audit_event made WHERE made.action = 'token.created' AND made.subject_id = token.id;

    UPDATE access_token token SET ended_in = ARRAY(
        SELECT DISTINCT workspace_id FROM audit_event
        WHERE action = 'member.roles_set' AND subject_type = 'user' AND subject_id = token.user_id
            AND at > token.created_at AND data -> 'roles' = '[]');

    SET CONSTRAINTS ALL IMMEDIATE;
"""


class Migration(migrations.Migration):

    dependencies = [
        ('access', '0001_initial'),
        ('audit', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='invitation',
            name='created_by',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='token',
            name='created_by',
            field=models.ForeignKey(help_text='Who was shown it.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='token',
            name='ended_in',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), default=list, help_text='Workspaces where it no longer works.', size=None),
        ),
        migrations.RunSQL(FROM_THE_LOG, migrations.RunSQL.noop),
    ]
