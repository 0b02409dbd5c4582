"""Walks every route as a stranger, as another workspace's admin and as each wrong role.

routes.txt says who may use each route. A route that is not listed there fails the walk, so that adding one
means deciding who may use it.
"""

import re
from pathlib import Path

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from judgegov.base.access.models import Role
from judgegov.base.access.roles import ROLES_FOR
from judgegov.base.audit.models import Event
from tests import builders as b

pytestmark = pytest.mark.django_db
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def listed():
    lines = (Path(__file__).parent / "routes.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line and not line.startswith("#")]
    return {route: dict(rule.split("=") for rule in rules) for route, *rules in rows}


def mounted(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver) and route != "/accounts/":  # Those are allauth's own.
            yield from mounted(pattern.url_patterns, route)
        else:
            yield route


def test_every_route_is_listed():
    assert sorted(mounted()) == sorted(listed())


def test_templates_link_only_to_routes_that_exist():
    """`{% url ... as name %}` gives an empty link, not an error, for a name that no route has."""
    templates = (Path(__file__).parents[2] / "templates").rglob("*.html")
    names = {name for each in templates for name in re.findall(r"""{% url ["']([\w-]+)["']""", each.read_text())}
    assert len(names) > 50
    assert names - set(get_resolver().reverse_dict) == set()


def test_each_route_turns_away_whoever_may_not_use_it():
    ws = b.workspace(slug="w")
    b.send(ws, [b.record("1", hard_types=["x"])])
    people = {role: b.member(ws, role) for role in Role} | {"outsider": b.member(b.workspace(), *Role)}
    clients = {name: {False: b.browser(actor), True: b.api(actor)} for name, actor in people.items()}
    events, wrong = Event.objects.count(), []

    for route, rules in listed().items():
        url, is_api = re.sub(r"<[^>]+>", "1", route.replace("<slug:workspace>", "w")), route.startswith("/api/v1/")
        for method in METHODS:
            needs = rules.get(method)
            expected = {}
            if needs is None and "workspace>" in route:
                expected = {Role.ADMIN: 405}
            elif needs == "site_admin":
                expected = {"outsider": 403}
            elif needs in ROLES_FOR:
                expected = {"outsider": 404} | dict.fromkeys(set(Role) - ROLES_FOR[needs], 403)
            for name, status in expected.items():
                # Laying out the refusal takes most of the time, so only the reviewer asks for a whole page.
                headers = {} if name == Role.REVIEWER else {"HX-Request": "true"}
                if (answer := clients[name][is_api].generic(method, url, headers=headers).status_code) != status:
                    wrong.append(f"{method} {route} as {name}: {answer}")
            if needs not in (None, "anyone"):
                response = Client().generic(method, url)
                if response.status_code != 401 and not response.get("Location", "").startswith("/accounts/login/"):
                    wrong.append(f"{method} {route} as a stranger: {response.status_code}")
    assert wrong == []
    assert Event.objects.count() == events


def test_an_auditor_changes_nothing():
    open_to_auditors = {ability for ability, roles in ROLES_FOR.items() if Role.AUDITOR in roles}
    writes = {route for route, rules in listed().items() for m in METHODS[1:] if rules.get(m) in open_to_auditors}
    # Two only compute, and anyone with access may dispute a gold label.
    take_a_filter = "case-counts|case-exports|cases/export|rule-forecasts"
    harmless = f"audit-plan/preview|policy-replay|dispute|{take_a_filter}"
    assert [route for route in writes if not re.search(harmless, route)] == []


def test_pages_carry_a_strict_content_security_policy(client):
    policy = client.get("/accounts/login/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_every_page_refuses_a_filter_that_it_does_not_know():
    ws = b.workspace(slug="w")
    client = b.browser(b.member(ws, *Role))
    pages = [route for route, rules in listed().items() if route.startswith("/w/") and "GET" in rules]
    urls = [re.sub(r"<[^>]+>", "1", route.replace("<slug:workspace>", "w")) for route in pages] + ["/inbox/"]
    answers = {url: client.get(url, {"colour": "red"}, headers={"HX-Request": "true"}) for url in urls}
    assert len(answers) > 80
    assert [url for url, answer in answers.items() if answer.status_code != 400 or "colour" not in answer.text] == []
    assert "did you mean domain?" in client.get("/w/w/cases/?domian=law").text


@pytest.mark.parametrize("path", ["capacity/?raters=1", "trust/plan/?hours_per_week=2&floor=1", "cases/?generator=x"])
def test_a_page_takes_the_fields_of_its_form(path):
    ws = b.workspace(slug="w")
    assert b.browser(b.member(ws, "evaluation_owner")).get(f"/w/w/{path}").status_code == 200
