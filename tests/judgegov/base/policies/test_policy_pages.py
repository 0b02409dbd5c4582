import pytest

from judgegov.base.policies.forms import PolicyForm
from judgegov.base.policies.queries import current, current_version
from judgegov.base.policies.schema import AREAS
from judgegov.urls import urlpatterns  # noqa: F401  (loads every policy)
from review.routing.policy import RoutingPolicy
from tests import builders as b


def as_posted(policy):
    """What a browser sends when the form is saved untouched."""
    form = PolicyForm(policy)
    parts = [form.main, *(group for _, group in form.groups.values())]
    for _, rows in form.tables.values():
        parts += [rows.management_form, *rows]
    values = {field.html_name: field.value() for part in parts for field in part}
    return {name: value for name, value in values.items() if value is not None and value is not False}


@pytest.mark.parametrize("area", sorted(area for area, kind in AREAS.items() if not kind.own_page))
def test_every_policy_comes_back_unchanged_through_its_form(area):
    policy = AREAS[area]()
    assert PolicyForm(policy, as_posted(policy)).policy() == policy


@pytest.mark.django_db
def test_saving_keeps_versions_and_a_bad_value_keeps_what_was_typed():
    ws = b.workspace(slug="w")
    browser, posted = b.browser(b.member(ws, "evaluation_owner")), as_posted(current(ws, RoutingPolicy))
    row = {"audit_rates-0-dimension": "domain", "audit_rates-0-value": "legal", "audit_rates-0-rate": "7"}
    refused = browser.post("/w/w/policies/routing/", posted | row).text
    assert "less than or equal to 1" in refused
    assert 'value="legal"' in refused

    saved = browser.post(
        "/w/w/policies/routing/", posted | row | {"audit_rates-0-rate": "0.5", "raters": 1}, follow=True
    )
    policy, version = current_version(ws, RoutingPolicy)
    assert (policy.raters, policy.audit_rates[0].rate, version) == (1, 0.5, 2)
    assert "Version 2 is in force" in saved.text
    assert all(told in saved.text for told in ("none</span> → ", "value legal", "rate 0.5"))


@pytest.mark.django_db
def test_the_api_changes_only_what_it_is_given():
    ws = b.workspace(slug="w", raters=3)
    client, url = b.api(b.member(ws, "admin")), "/api/v1/workspaces/w/policies/"
    changed = client.patch(f"{url}routing/", {"hard_type": False}, content_type="application/json").json()
    assert (changed["raters"], changed["hard_type"]) == (3, False)
    assert client.patch(f"{url}routing/", {"reversal": False}, content_type="application/json").status_code == 400
    assert [row["version"] for row in client.get(f"{url}?area=routing").json()["results"]] == [2, 1]
