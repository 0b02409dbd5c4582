import pytest

from review.cases.models import Attestation, Case, CaseText
from review.cases.policy import DataPolicy
from review.cases.queries import find_case
from review.privacy.models import Hold
from review.privacy.queries import history_of
from tests import builders as b
from tests.calibration.gold.scenes import gold, labelled

pytestmark = pytest.mark.django_db
JSON = {"content_type": "application/json"}


def test_a_program_grants_clears_holds_and_erases():
    ws = b.workspace()
    b.send(ws, [b.record("a/1", answer="a@example.com", metadata={"user": "u1"}), b.record("two")])
    client, root = b.api(b.member(ws, "admin")), f"/api/v1/workspaces/{ws.slug}/"

    def post(route, **body):
        return client.post(root + route, body, **JSON).json()

    assert post("rights/", cases={"everything": True}, rights=["export"], basis="Terms") == {"cases": 2}
    assert client.get(f"{root}rights/").json()["results"][0]["basis"] == "Terms"
    assert post("rights/withdrawals/", cases={"ids": ["a/1"]}, rights=["export"])["cases"] == 1
    assert post("privacy/a/1/")["findings"] == [
        {"kind": "email", "part": "answer_a", "state": "open", "placeholder": None}
    ]
    assert client.get(f"{root}findings/").json()["results"] == [{"id": "a/1", "kinds": ["email"]}]
    assert post("privacy/a/1/", redact_findings=True)["findings"][0]["placeholder"] == "[EMAIL_1]"
    assert "a@example.com" not in client.get(f"{root}privacy/a/1/").text
    assert client.put(f"{root}retention/", {"policy": {"retention_days": 7}}, **JSON).json()["erased_soon"] == 2
    assert client.get(f"{root}retention/").json()["retention_days"] == 7

    user = {"metadata_key": "user", "metadata_value": "u1"}
    hold = post("holds/", reference="LIT-1", cases=user)
    assert post("erasures/", cases=user) == {"erased": 0, "held": 1, "gold_sets": {}, "judges": []}
    assert post(f"holds/{hold['id']}/release/")["released_at"]
    assert (post("erasures/", cases=user, dry_run=True)["erased"], CaseText.stored.count()) == (1, 2)
    assert (post("erasures/", cases=user)["erased"], CaseText.stored.count()) == (1, 1)
    erased = Case.objects.exclude(erased_at=None).get()
    assert "in one way" in post("erasures/", cases={})["error"]["message"]
    assert [event["action"] for event in client.get(f"{root}privacy/{erased}/").json()["history"]] == [
        *("cases.imported", "rights.granted", "rights.withdrawn", "case.cleared", "case.cleared"),
        *("hold.placed", "cases.erased"),
    ]
    assert [event["action"] for event in client.get(f"{root}privacy/two/").json()["history"]] == [
        "cases.imported",
        "rights.granted",
    ]


def test_every_destructive_page_shows_what_it_touches_before_it_acts():
    ws = b.workspace()
    gold(ws, [labelled("one", created_at="2020-01-01T00:00:00Z"), labelled("two")])
    client, root = b.browser(b.member(ws, "admin")), f"/w/{ws.slug}/privacy/"
    two = find_case(ws, "two")
    steps = [
        ("retention/", {"retention_days": 30}, "erases 1 case now", "kept for <strong>30 days"),
        ("erasure/", {"ids": "two"}, "<strong>set</strong> loses 1 case", "Erased 1 case"),
        (
            "rights/withdraw/",
            {"attestation": Attestation.objects.get().pk, "rights": "gold"},
            "2 cases will lose: gold",
            "Withdrawn",
        ),
    ]
    for route, fields, warning, result in steps:
        readable = CaseText.objects.count()
        assert warning in client.post(root + route, fields).text
        assert CaseText.objects.count() == readable
        assert result in client.post(root + route, {**fields, "confirm": ""}, follow=True).text
    assert "There is no case “three”" in client.post(f"{root}erasure/", {"ids": "three"}).text
    assert "Its text was erased" in client.get(f"{root}cases/{two.pk}/").text
    assert "Answer one" not in client.get(f"{root}cases/{find_case(ws, 'one').pk}/").text

    client.post(f"{root}holds/", {"reference": "LIT-1", "everything": "on"})
    assert "Released" in client.post(f"{root}holds/{Hold.objects.get().pk}/release/", follow=True).text


def test_reasons_stay_hidden_from_an_admin_who_may_still_rate_the_case():
    ws = b.workspace()
    b.send(
        ws,
        [b.record("one", hard_types=["leap"], judgments=[{"judge": "live", "verdict": "fail", "reason": "Invented"}])],
    )
    url = f"/w/{ws.slug}/privacy/cases/{find_case(ws, 'one').pk}/"
    assert "Invented" in b.browser(b.member(ws, "auditor")).get(url).text
    assert "Invented" not in b.browser(b.member(ws, "admin", "reviewer")).get(url).text


def test_a_later_import_as_published_ends_retention_and_shows_in_the_history():
    ws = b.workspace()
    b.set_policy(ws, DataPolicy, retention_days=30)
    b.send(ws, [b.record("one")])
    b.send(ws, [b.record("one")], public="A paper")
    case = find_case(ws, "one")
    assert case.retain_until is None
    assert ["gold"] in [event.rights for event in history_of(case)]
