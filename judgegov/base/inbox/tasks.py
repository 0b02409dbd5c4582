import logging
from datetime import timedelta

from django.conf import settings
from django.core.mail import send_mail
from django.utils import timezone

from judgegov.base.access.models import User
from judgegov.base.access.roles import Actor, Channel
from judgegov.base.inbox.actions import inbox_of
from judgegov.base.inbox.models import Delivery
from judgegov.base.tasks import task

logger = logging.getLogger(__name__)

# Older notices stay in the inbox only, so that turning mail on does not send the whole history.
WORTH_SENDING = timedelta(days=1)


@task(every=timedelta(minutes=1), queue="long")
def email_notices() -> None:
    """One message a person for what they have not yet read. What fails to send is tried again at the next run."""
    if not settings.EMAIL_ENABLED:
        return
    since = timezone.now() - WORTH_SENDING
    unsent = Delivery.objects.filter(read_at=None, emailed_at=None, notice__created_at__gt=since)
    for user in User.objects.filter(pk__in=unsent.values("user"), is_active=True).exclude(email=""):
        deliveries = list(inbox_of(Actor(user, Channel.SYSTEM)).filter(pk__in=unsent))
        if deliveries and _send(user, deliveries):
            Delivery.objects.filter(pk__in=[each.pk for each in deliveries]).update(emailed_at=timezone.now())


def _send(user: User, deliveries: list[Delivery]) -> bool:
    notices = [delivery.notice for delivery in deliveries]
    headline = " ".join(notices[0].text.split())[:120] if len(notices) == 1 else f"{len(notices)} new notices"
    site = settings.SITE_URL.rstrip("/")
    body = "\n\n".join(f"{notice.workspace.name}: {notice.text}\n{site}{notice.path}" for notice in notices)
    try:
        send_mail(f"[judgegov] {headline}", body, None, [user.email])
    except (OSError, ValueError) as error:
        logger.warning("Mail to user %s was not sent (%s)", user.pk, type(error).__name__)
        return False
    return True
