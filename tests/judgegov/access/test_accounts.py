import re
from datetime import timedelta

import pytest
import time_machine
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.core import mail
from django.test import Client
from django.utils import timezone

from judgegov.access.actions import add_user, set_roles
from judgegov.access.models import Token, User
from judgegov.access.roles import OPERATOR, Ability, Actor, Channel, can, require_signer, workspaces_for
from judgegov.access.setup import first_admin_path
from judgegov.audit.models import Event
from judgegov.errors import Forbidden, Refused
from review.labeling.seats import claim_seat
from tests import builders as b

pytestmark = pytest.mark.django_db


def site_admin():
    return Actor(add_user(actor=OPERATOR, username="root", password=b.PASSWORD, site_admin=True), Channel.BROWSER)


def shown_secret(response):
    return re.search(r'id="secret"[^>]*>([^<]+)<', response.text)[1]


def sign_in(client, name, password=b.PASSWORD):
    return client.post("/accounts/login/", {"login": name, "password": password})


def signed_in(client):
    return client.get("/account/").status_code == 200


def test_the_first_admin_link_works_once_and_leads_to_a_workspace(client):
    stale, link = first_admin_path(), first_admin_path()
    assert client.get(stale).status_code == 404
    assert "too common" in client.post(link, {"username": "admin", "password": "password"}).text
    assert "first workspace" in client.post(link, {"username": "admin", "password": b.PASSWORD}, follow=True).text
    assert (Client().get(link).status_code, first_admin_path()) == (404, None)

    form = {"name": "Support answers", "kind": "pointwise", "judge": "j", "raters": 1, "own_roles": ["reviewer"]}
    assert "Support answers is ready" in client.post("/workspaces/new/", form, follow=True).text
    assert client.get("/", follow=True).status_code == 200


def test_a_mistyped_address_gets_no_invitation():
    admin = b.browser(b.member(b.workspace(slug="w"), "admin"))
    page = admin.post("/w/w/members/", {"who": "new@example", "roles": ["auditor"]}).text
    assert "is not an email address" in page
    assert "/join/" not in page


def test_an_invitation_gives_its_roles_once(client, settings, django_capture_on_commit_callbacks):
    settings.EMAIL_ENABLED = True
    ws = b.workspace(slug="w")
    with django_capture_on_commit_callbacks(execute=True):
        made = b.browser(b.member(ws, "admin")).post("/w/w/members/", {"who": "new@example.com", "roles": ["auditor"]})
    assert shown_secret(made) in mail.outbox[0].body
    client.post(shown_secret(made), {"username": "newcomer", "password": b.PASSWORD})
    assert Actor(User.objects.get(username="newcomer"), Channel.BROWSER).roles(ws) == {"auditor"}
    assert Client().get(shown_secret(made)).status_code == 404
    assert "closed" in Client().get("/accounts/signup/").text.lower()


def test_a_site_admin_holds_no_role_and_an_inactive_member_loses_theirs():
    ws, root = b.workspace(slug="w"), site_admin()
    assert not any(can(root, ability, ws) for ability in Ability)
    assert b.browser(root).get("/w/w/cases/").status_code == 404
    gone = b.member(ws, "admin")
    gone.user.is_active = False
    gone.user.save()
    assert (can(gone, Ability.READ, ws), list(workspaces_for(gone))) == (False, [])


def test_the_last_admin_stays():
    ws = b.workspace()
    admin = b.member(ws, "admin")
    with pytest.raises(Refused, match="only admin"):
        set_roles(actor=admin, workspace=ws, user=admin.user, roles=["reviewer"])


def test_a_token_is_stored_hashed_and_ends_by_revocation_or_expiry():
    ws = b.workspace(slug="w")
    browser = b.browser(b.member(ws, "pipeline"))
    revoked, expiring = (shown_secret(browser.post("/account/tokens/", {"name": "t", "days": 30})) for _ in range(2))

    def answer(secret):
        return Client(headers={"Authorization": f"Bearer {secret}"}).get("/api/v1/workspaces/w/status/").status_code

    assert revoked not in str(list(Token.objects.values()))
    assert answer(revoked) == 200
    browser.post(f"/account/tokens/{Token.objects.earliest('id').pk}/revoke/")
    assert (answer(revoked), answer(expiring)) == (401, 200)
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        assert answer(expiring) == 401


def test_deactivation_ends_sessions_tokens_and_leases_for_good():
    ws = b.workspace(slug="w", raters=1)
    b.send(ws, [b.record(hard_types=["x"])])
    leaver, root = b.member(ws, "reviewer"), b.browser(site_admin())
    browser, api = b.browser(leaver), b.api(leaver)
    seat = claim_seat(actor=leaver, workspace=ws)
    root.post(f"/users/{leaver.user_id}/")
    assert claim_seat(actor=b.member(ws, "reviewer"), workspace=ws) == seat
    root.post(f"/users/{leaver.user_id}/", {"reactivate": ""})
    assert (signed_in(browser), api.get("/api/v1/workspaces/").status_code) == (False, 401)


def test_five_wrong_passwords_lock_the_account_for_a_while(client):
    b.member(b.workspace(), "reviewer", name="reviewer")
    for _ in range(5):
        sign_in(client, "reviewer", "wrong")
    assert "Too many failed" in sign_in(client, "reviewer").text
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        sign_in(client, "Reviewer")
        assert signed_in(client)
    assert Event.objects.filter(action="user.signed_in").count() == 1


@pytest.mark.parametrize("by_mail", [True, False])
def test_a_password_is_reset_by_mail_or_by_a_site_admins_link(client, by_mail):
    user = add_user(actor=OPERATOR, username="forgetful", password="lost", email="forgetful@example.com")
    if by_mail:
        client.post("/accounts/password/reset/", {"email": user.email})
        link = re.search(r"http\S+/key/\S+", mail.outbox[0].body)[0]
    else:
        link = shown_secret(b.browser(site_admin()).post(f"/users/{user.pk}/", {"password": ""}))
    client.post(client.get(link).url, {"password1": b.PASSWORD, "password2": b.PASSWORD})
    sign_in(client, "forgetful")
    assert signed_in(client)


def test_an_authenticator_app_adds_a_code_to_signing_in():
    browser = b.browser(b.member(b.workspace(), "reviewer", name="careful"))
    secret = browser.get("/accounts/2fa/totp/activate/").context["form"].secret

    def code():
        return {"code": format_hotp_value(hotp_value(secret, int(timezone.now().timestamp()) // 30))}

    with time_machine.travel(timezone.now(), tick=False):
        browser.post("/accounts/2fa/totp/activate/", code())
    with time_machine.travel(timezone.now() + timedelta(minutes=2), tick=False):
        client = Client()
        challenge = sign_in(client, "careful").url
        assert not signed_in(client)
        client.post(challenge, code())
        assert signed_in(client)


def test_a_signature_needs_a_browser_and_fresh_proof():
    ws = b.workspace()
    owner = b.member(ws, "risk_owner")
    assert require_signer(owner, Ability.OWN_RISK, ws) == owner.user
    for actor in (OPERATOR, Actor(owner.user, Channel.TOKEN, True), Actor(owner.user, Channel.BROWSER)):
        with pytest.raises(Forbidden):
            require_signer(actor, Ability.OWN_RISK, ws)


def test_the_api_is_limited_only_when_the_operator_sets_a_rate(settings):
    api = b.api(b.member(b.workspace(), "pipeline"))
    assert {api.get("/api/v1/workspaces/").status_code for _ in range(4)} == {200}
    settings.API_RATE_LIMIT = "2/minute"
    answers = [api.get("/api/v1/workspaces/") for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert answers[2].json()["error"]["code"] == "throttled"
