import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from calibration.gold.models import GoldSet
from review.cases.queries import find_case
from tests import builders as b
from tests.calibration.gold.scenes import gold, labelled, members

pytestmark = pytest.mark.django_db
JSON = {"content_type": "application/json"}


def test_a_program_builds_edits_compares_and_disputes_a_set():
    ws = b.workspace()
    records = [labelled("a/1", "fail"), labelled("two"), labelled("mail", answer="a@example.com")]
    b.send(ws, records, rights=["gold", "export"])
    client, root = b.api(b.member(ws, "admin", "evaluation_owner")), f"/api/v1/workspaces/{ws.slug}/"
    made = client.post(f"{root}gold-sets/", {"name": "set", "purpose": "stress"}, **JSON).json()
    url = f"{root}gold-sets/{made['id']}/"
    assert [each["refusal"] for each in client.get(f"{url}inbox/").json()["results"]] == ["personal_data", None, None]
    assert client.post(f"{url}inbox/", {"ids": ["a/1"]}, **JSON).json()["admitted"] == 1
    assert client.post(f"{url}inbox/", {}, **JSON).json()["refusals"] == [{"id": "mail", "cause": "personal_data"}]
    assert client.patch(f"{url}cases/a/1/", {"reason": "Invented"}, **JSON).json()["number"] == 3
    assert [each["reason"] for each in client.get(f"{url}cases/?verdict=fail").json()["results"]] == ["Invented"]
    assert [each["change"] for each in client.get(f"{url}changes/?since=1").json()["results"]] == ["described", "added"]
    assert client.delete(f"{url}cases/two/").json()["size"] == 1
    assert len(client.get(f"{url}versions/").json()["results"]) == 4
    assert client.get(f"{url}profile/?version=2").json()["verdicts"] == {"pass": 1, "fail": 1}
    assert client.get(f"{url}profile/?fpr=0").status_code == 400
    assert client.put(f"{url}retention/", {"days": 30}, **JSON).json()["erased_soon"] == 2
    assert client.post(f"{root}gold-disputes/", {"case": "a/1", "reason": "Why?"}, **JSON).status_code == 201
    assert client.get(f"{root}gold-disputes/").json()["results"][0]["reason"] == "Why?"
    assert client.patch(url, {"sealed_attempts": 3}, **JSON).json()["sealed_attempts"] == 3
    assert client.get(f"{url}cases/").status_code == 403
    assert client.get(f"{root}gold-sets/").json()["results"][0]["latest"]["number"] == 4


def test_reasons_reach_a_program_only_with_the_export_right():
    ws = b.workspace()
    version = gold(ws, [labelled("one", reason="Quotes the customer")])
    admin, root = b.member(ws, "admin"), f"/api/v1/workspaces/{ws.slug}/"
    client, url = b.api(admin), f"{root}gold-sets/{version.gold_set_id}/"
    client.patch(f"{url}cases/one/", {"difficulty": "subtle"}, **JSON)
    client.post(f"{root}gold-disputes/", {"case": "one", "reason": "Quotes the customer too"}, **JSON)
    routes = (f"{url}cases/", f"{url}changes/", f"{root}gold-disputes/")

    assert ["Quotes" in client.get(route).text for route in routes] == [False] * 3
    label = client.get(routes[0]).json()["results"][0]
    assert (label["verdict"], label["withheld"]) == ("pass", "no_rights")
    assert "Quotes" in b.browser(admin).get(f"/w/{ws.slug}/gold/{version.gold_set_id}/versions/").text
    client.post(f"{root}rights/", {"cases": {"ids": ["one"]}, "rights": ["export"], "basis": "Terms"}, **JSON)
    assert ["Quotes" in client.get(route).text for route in routes] == [True] * 3


def test_an_admin_draws_admits_edits_and_sets_a_period_through_the_pages():
    ws = b.workspace()
    b.send(ws, [labelled("one"), labelled("two")], rights=["gold"])
    client, root = b.browser(b.member(ws, "admin")), f"/w/{ws.slug}/gold/"
    inbox = client.post(root, {"name": "sample", "purpose": "representative"}, follow=True)
    assert "2 resolved cases were not drawn" in inbox.text
    gold_set = GoldSet.objects.get()
    url = f"{root}{gold_set.pk}/"
    for tab in ("", "cases/", "versions/"):
        assert " yet" in client.get(url + tab).text
    client.post(f"{url}inbox/", {"share": 100})
    assert "needs 29 more cases" in client.post(f"{url}inbox/", {"admit": ""}, follow=True).text
    assert members(gold_set.latest) == {"one": "pass", "two": "pass"}

    case_url = f"{url}cases/{find_case(ws, 'one').pk}/"
    assert "Saved as sample v2" in client.post(case_url, {"difficulty": "subtle", "reason": "<b>x"}, follow=True).text
    assert "&lt;b&gt;x" in client.get(f"{url}versions/").text
    assert "would bias it" in client.post(case_url, {"remove": ""}, headers={"Referer": case_url}, follow=True).text
    assert "erases nothing now" in client.post(f"{url}settings/", {"days": 10}).text
    client.post(f"{url}settings/", {"days": 10, "confirm": ""})
    assert "will lose 2 cases" in client.get(url).text
    assert "Dispute the label" in client.get(case_url).text
    disputed = client.post(f"{root}dispute/{find_case(ws, 'one').pk}/", {"reason": "Too kind"}, follow=True)
    assert "Too kind" in disputed.text


def test_a_set_s_pages_make_no_more_queries_for_more_cases():
    ws = b.workspace("pairwise")
    client = b.browser(b.member(ws, "auditor"))

    def queries_after(count):
        records = [b.pair(labels=[{"rater": "one", "verdict": "a"}]) for _ in range(2 * count)]
        url = f"/w/{ws.slug}/gold/{gold(ws, records[:count]).gold_set_id}/"
        b.send(ws, records[count:], rights=["gold"])
        with CaptureQueriesContext(connection) as queries:
            assert {client.get(url + tab).status_code for tab in ("", "cases/", "inbox/")} == {200}
        return len(queries)

    assert queries_after(1) >= queries_after(8)
