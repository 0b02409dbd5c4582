"""Invitations, resets and notices, through a mail server on loopback."""

import re
from email import message_from_bytes, policy

import environ
import pytest
from aiosmtpd.controller import Controller
from django.test import Client

from judgegov.base.access.models import User
from judgegov.base.access.roles import Ability
from judgegov.base.inbox.actions import notify
from judgegov.base.inbox.tasks import email_notices
from tests import builders as b
from tests.processes import free_port

pytestmark = pytest.mark.django_db
ADDRESS = "newcomer@example.com"


class Mailbox(list):
    answer = "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("250"):
            self.append(message_from_bytes(envelope.content, policy=policy.default))
        return self.answer

    def link(self):
        assert self[-1]["To"] == ADDRESS
        return re.search(r"http\S+", self[-1].get_content())[0]


@pytest.fixture
def mailbox(settings):
    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port(), server_hostname="localhost")
    server.start()
    for name, value in environ.Env.email_url_config(f"smtp://127.0.0.1:{server.port}").items():
        setattr(settings, name, value)
    settings.EMAIL_ENABLED = True
    yield server.handler
    server.stop()


def test_a_person_is_invited_resets_their_password_and_gets_notices(
    mailbox, settings, django_capture_on_commit_callbacks
):
    ws, client = b.workspace(slug="w"), Client()
    with django_capture_on_commit_callbacks(execute=True):
        b.browser(b.member(ws, "admin")).post("/w/w/members/", {"who": ADDRESS, "roles": ["reviewer"]})
    Client().post(mailbox.link(), {"username": "newcomer", "password": "soon to be forgotten"})

    client.post("/accounts/password/reset/", {"email": ADDRESS}, headers={"Host": "localhost:1"})
    assert mailbox.link().startswith(f"{settings.SITE_URL}/")
    client.post(client.get(mailbox.link()).url, {"password1": b.PASSWORD, "password2": b.PASSWORD})
    assert User.objects.get(username="newcomer").check_password(b.PASSWORD)

    mailbox.clear()
    notify(ws, to=Ability.RATE, kind="test", key=1, text="Révision due", path="criteria/")
    for mailbox.answer in ("451 Try later", "250 OK", "250 OK"):
        email_notices()
    assert [message["Subject"] for message in mailbox] == ["[judgegov] Révision due"]
    assert mailbox.link() == f"{settings.SITE_URL}/w/w/criteria/"


def test_a_failing_mail_server_does_not_show_who_has_an_account(mailbox, client):
    User.objects.create_user("newcomer", ADDRESS, b.PASSWORD)
    mailbox.answer = "554 No"
    known, unknown = (client.post("/accounts/password/reset/", {"email": each}) for each in (ADDRESS, "x@example.com"))
    assert (known.status_code, known.url) == (unknown.status_code, unknown.url)
