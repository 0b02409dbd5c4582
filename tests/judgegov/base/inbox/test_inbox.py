import socket

import pytest

from judgegov.base.access.actions import set_roles
from judgegov.base.access.roles import OPERATOR, Ability
from judgegov.base.inbox import tasks
from judgegov.base.inbox.actions import notify
from tests import builders as b

pytestmark = pytest.mark.django_db


def tell(ws, key, text="Something is due."):
    notify(ws, to=Ability.RATE, kind="test", key=key, text=text, path="criteria/")


def test_each_person_reads_only_their_own_notices():
    ws = b.workspace()
    reader, colleague = b.member(ws, "reviewer"), b.member(ws, "reviewer")
    for key in (1, 1, 2):
        tell(ws, key)
    api = b.api(reader)
    newest, _ = api.get("/api/v1/inbox/").json()["results"]

    assert b.browser(colleague).post(f"/inbox/{newest['id']}/").status_code == 404
    assert b.browser(reader).post(f"/inbox/{newest['id']}/").url == f"/w/{ws}/criteria/"
    assert len(api.get("/api/v1/inbox/?unread=true").json()["results"]) == 1
    assert api.post("/api/v1/inbox/read/", {}, "application/json").json() == {"marked": 1}
    assert colleague.user.deliveries.filter(read_at=None).count() == 2
    set_roles(actor=OPERATOR, workspace=ws, user=colleague.user, roles=[])
    assert b.browser(colleague).get("/inbox/").context["page"].rows == []


def test_mail_is_one_message_a_person_and_is_tried_again_after_a_failure(settings, mailoutbox):
    settings.EMAIL_ENABLED = True
    ws = b.workspace()
    user = b.member(ws, "reviewer").user
    b.member(ws, "reviewer")
    user.email = "reviewer@example.com"
    user.save()
    tell(ws, 1)
    tell(ws, 2)
    working = settings.EMAIL_BACKEND
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = not_listening.getsockname()
        tasks.email_notices()
    settings.EMAIL_BACKEND = working

    tasks.email_notices()
    tasks.email_notices()
    tell(ws, 3, "Two\nlines")
    tasks.email_notices()

    assert [mail.subject for mail in mailoutbox] == ["[judgegov] 2 new notices", "[judgegov] Two lines"]
    assert f"{settings.SITE_URL}/w/{ws}/criteria/" in mailoutbox[0].body
