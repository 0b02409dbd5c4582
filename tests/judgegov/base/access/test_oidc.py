"""Single sign-on, against a provider on loopback that signs real ID tokens."""

import html
import json
import re
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
import time_machine
from cryptography.hazmat.primitives.asymmetric import rsa
from django.utils import timezone

from judgegov.base.access.actions import set_roles
from judgegov.base.access.models import User
from judgegov.base.access.roles import OPERATOR
from tests import builders as b

pytestmark = pytest.mark.django_db
KEY = rsa.generate_private_key(public_exponent=65537, key_size=2048)
SIGNING = "/w/w/governance/restart/sign/"
PERSON = {"sub": "42", "preferred_username": "risk-owner", "email": "risk-owner@example.com"}


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server.issuer
        endpoints = {f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "userinfo")}
        key = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "1", "alg": "RS256"}
        pages = {"/keys": {"keys": [key]}, "/userinfo": PERSON}
        self.answer(pages.get(self.path, {"issuer": issuer, "jwks_uri": f"{issuer}/keys", **endpoints}))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        claims = {**PERSON, "iss": self.server.issuer, "iat": int(time.time()), "exp": int(time.time()) + 60}
        token = jwt.encode(claims | self.server.claims, KEY, "RS256", headers={"kid": "1"})
        self.answer({"access_token": "access", "token_type": "Bearer", "id_token": token})

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def provider(settings):
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        server.issuer, server.claims = f"http://127.0.0.1:{server.server_port}", {"aud": "judgegov"}
        app = {"provider_id": "sso", "name": "the bank", "client_id": "judgegov", "secret": "secret"}
        app["settings"] = {"server_url": server.issuer, "oauth_pkce_enabled": True}
        settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [app]}}
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def sign_in(client, provider, url="/accounts/oidc/sso/login/"):
    asked = dict(parse_qsl(urlsplit(client.post(url).url).query))
    if "nonce" in asked:
        provider.claims["nonce"] = asked["nonce"]
    return asked, client.get(asked["redirect_uri"], {"code": "code", "state": asked["state"]}, follow=True)


def test_the_provider_makes_an_account_with_no_roles(client, provider):
    assert "Sign in with the bank" in client.get("/accounts/login/").text
    asked, landed = sign_in(client, provider)
    assert asked["code_challenge_method"] == "S256"
    assert "You are in no workspace yet" in landed.text
    assert User.objects.get().username == "risk-owner"


def test_a_token_for_another_client_signs_nobody_in(client, provider):
    provider.claims["aud"] = "another"
    sign_in(client, provider)
    assert not User.objects.exists()


def needs_proof(client, url):
    answer = client.get(url)
    return answer.status_code == 302 and answer.url.startswith("/account/confirm/")


@pytest.fixture
def guarded(client, provider):
    """A page for signing, and those where one gets something else to sign with."""
    sign_in(client, provider)
    set_roles(actor=OPERATOR, workspace=b.workspace(slug="w"), user=User.objects.get(), roles=["risk_owner"])
    return [SIGNING, "/accounts/2fa/totp/activate/"]


@pytest.mark.parametrize("age", [None, 3600, -3600])
def test_a_sign_in_that_the_provider_did_not_just_check_proves_nothing(client, provider, guarded, age):
    if age:
        provider.claims["auth_time"] = int(time.time()) - age
    sign_in(client, provider)
    client.post("/accounts/password/set/", {"password1": b.PASSWORD, "password2": b.PASSWORD})
    client.post("/accounts/email/", {"action_add": "", "email": "another@example.com"})
    assert not User.objects.get().has_usable_password()
    assert not User.objects.get().emailaddress_set.filter(email="another@example.com").exists()
    assert all(needs_proof(client, url) for url in guarded)
    assert "proved nothing new" in confirm(client, provider, SIGNING)[1].text


def confirm(client, provider, url):
    page = client.get(url, follow=True).text
    return sign_in(client, provider, html.unescape(re.search(r'action="(/accounts/oidc[^"]+)"', page)[1]))


def test_without_a_password_fresh_proof_means_signing_in_at_the_provider_again(client, provider, guarded):
    provider.claims["auth_time"] = int(time.time())
    asked, landed = confirm(client, provider, SIGNING)
    assert (asked["prompt"], asked["max_age"], landed.redirect_chain[-1][0]) == ("login", "0", SIGNING)
    assert not any(needs_proof(client, url) for url in guarded)
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        assert all(needs_proof(client, url) for url in guarded)
    client.post("/accounts/password/set/", {"password1": b.PASSWORD, "password2": b.PASSWORD})
    assert User.objects.get().check_password(b.PASSWORD)
