import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from judgegov.base.audit.models import Event
from judgegov.webhooks import actions
from judgegov.webhooks.models import Webhook
from tests import builders as b

JSON = {"content_type": "application/json"}


@pytest.fixture
def hook(ws, admin, receiver):
    return actions.add_webhook(actor=admin, workspace=ws, url=f"{receiver.url}/credential", topics=["decisions.made"])


def test_an_admin_manages_a_webhook_through_the_pages(ws, admin, receiver):
    client, pages = b.browser(admin), f"/w/{ws.slug}/webhooks/"
    refused = client.post(pages, {"url": "hooks.example.com", "format": "json", "topics": ["decisions.made"]})
    assert "must start with http" in refused.text
    assert 'value="hooks.example.com"' in refused.text
    page = client.post(pages, {"url": receiver.url, "format": "slack", "topics": ["judge.suspended"]}).url
    receiver.status = 503
    assert "answered 503" in client.post(f"{page}test/", follow=True).text
    assert "Nothing is being sent" in client.post(f"{page}pause/", follow=True).text
    assert "Nothing is being sent" not in client.post(f"{page}pause/", {"resume": ""}, follow=True).text
    secret = Webhook.objects.get().secret
    assert secret not in client.post(f"{page}rotate/", follow=True).text
    assert "No webhooks yet" in client.post(f"{page}delete/", follow=True).text


def test_a_program_manages_a_webhook_through_the_api(ws, admin, receiver):
    client, routes = b.api(admin), f"/api/v1/workspaces/{ws.slug}/webhooks/"
    added = client.post(routes, {"url": receiver.url, "topics": ["decisions.made"]}, **JSON).json()
    route = f"{routes}{added['id']}/"
    assert added["secret"].startswith("whsec_")
    assert "secret" not in client.get(routes).json()["results"][0]
    assert client.patch(route, {"paused": True}, **JSON).json()["paused"]
    assert client.patch(route, {"topics": []}, **JSON).status_code == 400
    assert client.post(f"{route}rotate/").json()["secret"] != added["secret"]
    sent = client.post(f"{route}test/").json()
    assert [attempt["status"] for attempt in sent["attempts"]] == [200]
    assert client.post(f"{route}resend/", {"message": sent["id"]}, **JSON).json() == {"messages": 1}
    assert [each["id"] for each in client.get(f"{route}messages/?state=pending").json()["results"]] == [sent["id"]]
    assert client.get(f"{route}messages/?state=failed").json()["results"] == []
    assert client.delete(route).status_code == 204
    assert client.get(route).status_code == 404


def test_only_this_workspaces_admins_see_a_webhook(ws, hook):
    other = b.workspace()
    assert b.browser(b.member(ws, "auditor")).get(f"/w/{ws.slug}/webhooks/{hook.pk}/").status_code == 403
    assert b.browser(b.member(other, "admin")).get(f"/w/{other.slug}/webhooks/{hook.pk}/").status_code == 404


def test_the_audit_log_holds_neither_path_nor_secret(hook):
    assert Event.objects.get(action="webhook.added").data == {
        "host": hook.host,
        "topics": hook.topics,
        "format": "json",
    }


def test_the_log_page_costs_the_same_for_any_number_of_messages(ws, admin, hook, django_assert_num_queries):
    client, page = b.browser(admin), f"/w/{ws.slug}/webhooks/{hook.pk}/"
    actions.send_test(actor=admin, webhook=hook)
    client.get(page)
    with CaptureQueriesContext(connection) as queries:
        client.get(page)
    expected = len(queries)
    for _ in range(3):
        actions.send_test(actor=admin, webhook=hook)
    with django_assert_num_queries(expected):
        assert client.get(page).text.count("HTTP 200") == 4
