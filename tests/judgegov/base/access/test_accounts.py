import re
from datetime import timedelta
from importlib import import_module

import pytest
import time_machine
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.core import mail
from django.db import connection
from django.test import Client
from django.utils import timezone

from judgegov.base.access.accounts import add_pipeline, first_admin_path, set_active
from judgegov.base.access.actions import add_user, set_roles
from judgegov.base.access.invitations import invite, open_invitations
from judgegov.base.access.models import Invitation, Token, User
from judgegov.base.access.roles import OPERATOR, Ability, Actor, Channel, can, require_signer, workspaces_for
from judgegov.base.audit.models import Event
from judgegov.base.errors import Forbidden, Refused
from review.labels.seats import claim_seat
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
    assert "password" not in Client().get("/accounts/signup/").text.lower()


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
        assert mail.outbox[0].subject == "[judgegov] Set a new password"
        assert "for forgetful on judgegov" in mail.outbox[0].body
        assert "testserver" not in mail.outbox[0].body.replace(link, "")  # The asker chooses the request's host.
    else:
        link = shown_secret(b.browser(site_admin()).post(f"/users/{user.pk}/", {"password": ""}))
    done = client.post(client.get(link).url, {"password1": b.PASSWORD, "password2": b.PASSWORD}, follow=True)
    assert 'href="/accounts/login/">Sign in' in done.text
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


def bearer(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"})


def works(client, ws):
    return client.get(f"/api/v1/workspaces/{ws}/status/").status_code == 200


def give(ws, user, *roles):
    set_roles(actor=OPERATOR, workspace=ws, user=user, roles=roles)


@pytest.mark.parametrize("left_with", [[], ["reviewer"], "deactivated"])
def test_an_admins_links_end_for_good_when_they_stop_being_one(left_with):
    ws = b.workspace()
    leaver, stayer = b.member(ws, "admin"), b.member(ws, "admin")
    theirs, kept = (invite(actor=each, workspace=ws, roles=["admin"]) for each in (leaver, stayer))
    if left_with == "deactivated":
        set_active(actor=OPERATOR, user=leaver.user, active=False)
        set_active(actor=OPERATOR, user=leaver.user, active=True)
    else:
        give(ws, leaver.user, *left_with)
        assert b.browser(leaver).post(theirs).status_code == 404
        assert Actor(leaver.user, Channel.BROWSER).roles(ws) == set(left_with)
        give(ws, leaver.user, "admin")
    assert (Client().get(theirs).status_code, Client().get(kept).status_code) == (404, 200)


def test_removal_ends_a_link_that_was_sent_to_the_person():
    ws = b.workspace()
    user = add_user(actor=OPERATOR, username="leaver", password=None, email="leaver@example.com")
    give(ws, user, "reviewer")
    link = invite(actor=OPERATOR, workspace=ws, roles=["auditor"], email="Leaver@example.com")
    give(ws, user)
    assert Client().get(link).status_code == 404


def test_a_password_link_needs_fresh_proof_and_ends_with_its_makers_account(client):
    root, user = site_admin(), b.member(b.workspace(), "risk_owner").user
    client.force_login(root.user)
    assert "reauthenticate" in client.post(f"/users/{user.pk}/", {"password": ""}).url
    link = shown_secret(b.browser(root).post(f"/users/{user.pk}/", {"password": ""}))
    assert Client().get(link).status_code == 302
    set_active(actor=OPERATOR, user=root.user, active=False)
    assert Client().get(link).context["token_fail"]


def test_a_token_stays_dead_where_its_holder_was_removed_and_works_elsewhere():
    here, elsewhere = b.workspace(), b.workspace()
    pipeline = b.member(here, "pipeline")
    give(elsewhere, pipeline.user, "pipeline")
    old = b.api(pipeline)
    give(here, pipeline.user)
    give(here, pipeline.user, "pipeline")
    assert (works(old, here), works(old, elsewhere), works(b.api(pipeline), here)) == (False, True, True)
    assert [each["slug"] for each in old.get("/api/v1/workspaces/").json()["results"]] == [elsewhere.slug]


def test_a_pipelines_token_is_replaced_and_revoked_on_members():
    ws = b.workspace(slug="w")
    maker, admin = b.member(ws, "admin"), b.member(ws, "admin")
    first = bearer(add_pipeline(actor=maker, workspace=ws, username="feed"))
    browser, page = b.browser(admin), f"/w/w/members/{User.objects.get(username='feed').pk}/"
    give(ws, maker.user)
    assert "A former admin knows" in browser.get("/w/w/members/").text
    second = bearer(shown_secret(browser.post(f"{page}tokens/", {"keep_old": ""})))
    assert (works(first, ws), works(second, ws)) == (True, True)
    third = bearer(shown_secret(browser.post(f"{page}tokens/")))
    assert (works(first, ws), works(second, ws), works(third, ws)) == (False, False, True)
    assert "A former admin knows" not in browser.get("/w/w/members/").text
    browser.post(f"{page}tokens/{Token.objects.latest('id').pk}/revoke/")
    assert not works(third, ws)

    api, route = b.api(admin), "/api/v1/workspaces/w/members/feed/tokens/"
    fourth = bearer(api.post(route, {}, "application/json").json()["token"])
    assert works(fourth, ws)
    [listed] = api.get(route).json()["results"]
    assert api.delete(f"{route}{listed['id']}/").status_code == 204
    assert not works(fourth, ws)


def test_an_admin_gets_no_token_for_a_person_or_for_another_workspaces_pipeline():
    ws = b.workspace(slug="w")
    api = b.api(b.member(ws, "admin"))
    b.member(ws, "pipeline", name="person")
    add_pipeline(actor=OPERATOR, workspace=b.workspace(), username="theirs")
    give(ws, User.objects.get(username="theirs"), "pipeline")
    for name, status in {"person": 400, "theirs": 403}.items():
        assert api.post(f"/api/v1/workspaces/w/members/{name}/tokens/", {}, "application/json").status_code == status


def test_the_upgrade_ends_the_links_and_tokens_of_those_who_had_left():
    ws = b.workspace()
    leaver, stayer = b.member(ws, "admin"), b.member(ws, "admin")
    links = [invite(actor=each, workspace=ws, roles=["admin"]) for each in (leaver, stayer)]
    tokens = [b.api(leaver), b.api(stayer)]
    give(ws, leaver.user)
    give(ws, leaver.user, "auditor")
    Invitation.objects.update(closed_at=None, created_by=None)
    Token.objects.update(revoked_at=None, created_by=None, ended_in=[])
    with connection.cursor() as cursor:
        cursor.execute(
            import_module("judgegov.base.access.migrations.0002_credentials_end_with_membership").FROM_THE_LOG
        )
    assert [Client().get(link).status_code for link in links] == [404, 200]
    assert [works(token, ws) for token in tokens] == [False, True]
    assert list(open_invitations().values_list("created_by", flat=True)) == [stayer.user_id]
