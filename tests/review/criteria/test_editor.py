import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import DatabaseError, transaction
from django.utils import timezone

from judgegov.base.errors import Conflict
from review.authority.state import Authority
from review.cases.models import Case
from review.cases.queries import find_case
from review.criteria import actions
from review.criteria.models import CriteriaVersion
from review.criteria.queries import current_criteria, current_draft, table_with_examples
from review.criteria.table import default_table
from review.judges.queries import live_judge
from review.labels.models import Review
from tests import builders as b

pytestmark = pytest.mark.django_db
TONE = {"key": "tone", "pass_mark": 3}
RESOLVED = [{"rater": "earlier", "verdict": "fail"}]


@pytest.fixture
def ws():
    return b.workspace()


@pytest.fixture
def admin(ws):
    return b.member(ws, "admin")


def take_example(actor, ws, case, **more):
    body = {"case": case, "criterion": "grounding", "score": 2, "why": "It only sounds sourced.", **more}
    return b.api(actor).post(f"/api/v1/workspaces/{ws}/criteria/draft/examples/", body, "application/json")


def case_answers(version, **options):
    examples = table_with_examples(version, **options).by_key["grounding"].examples
    return [each.answer for each in examples if each.case_example]


def test_publishing_moves_unstarted_reviews_and_leaves_the_live_judge_on_its_version(ws, admin):
    api, url = b.api(admin), f"/api/v1/workspaces/{ws}/criteria/"
    b.send(ws, [b.record(impact="high")])
    draft = api.put(f"{url}draft/", {"criteria": [TONE]}, "application/json").json()
    assert api.get(url).json()["number"] == 1

    assert api.post(f"{url}draft/publish/", {"digest": draft["digest"]}, "application/json").json()["number"] == 2
    b.send(ws, [b.record(impact="high")])

    assert [review.criteria.number for review in Review.objects.order_by("id")] == [2, 2]
    assert (live_judge(ws).criteria.number, Authority(ws).state) == (1, "provisional")
    assert [each["change"] for each in api.get(f"{url}2/changes/").json()["changes"]] == ["added"] + ["removed"] * 5
    with pytest.raises(DatabaseError), transaction.atomic():
        CriteriaVersion.objects.filter(number=2).update(document={})


def test_an_edit_made_after_the_preview_is_not_published_unseen(ws, admin):
    actions.save_criterion(actor=admin, workspace=ws, key=None, criterion=TONE)
    seen = current_draft(ws).digest
    actions.move_criterion(actor=admin, workspace=ws, key="tone", by=-1)

    with pytest.raises(Conflict):
        actions.publish(actor=admin, workspace=ws, digest=seen)
    assert list(current_draft(ws).table.by_key)[-2:] == ["tone", "safety"]


def test_an_export_imports_again_and_a_bad_file_keeps_what_was_typed(ws, admin):
    browser, url = b.browser(admin), f"/w/{ws}/criteria/"
    exported = browser.get(f"{url}1/export/").content

    refused = browser.post(f"{url}draft/file/", {"text": "- {key: tone, pass_mark: 9}"})
    assert "outside the scale" in refused.text
    assert "pass_mark: 9" in refused.text
    assert current_draft(ws) is None
    browser.post(f"{url}draft/file/", {"file": SimpleUploadedFile("criteria.yaml", exported)})
    assert current_draft(ws).table == default_table()


@pytest.mark.parametrize(("role", "reads", "edits"), [("reviewer", 200, 403), ("auditor", 200, 403), (None, 404, 404)])
def test_who_may_edit(ws, role, reads, edits):
    browser = b.browser(b.member(ws, role) if role else b.member(b.workspace(), "admin"))

    assert browser.get(f"/w/{ws}/criteria/").status_code == reads
    assert browser.post(f"/w/{ws}/criteria/draft/", {"step": "remove", "key": "safety"}).status_code == edits


def test_an_example_from_a_case_lasts_only_as_long_as_the_case(ws, admin):
    b.send(ws, [b.record("source", labels=RESOLVED)], rights=["gold"], basis="Our own data")
    case = find_case(ws, "source")
    shown = take_example(admin, ws, "source").json()
    b.api(admin).put(f"/api/v1/workspaces/{ws}/criteria/draft/", {"criteria": shown["criteria"]}, "application/json")
    version = actions.publish(actor=admin, workspace=ws)

    assert case_answers(version) == ["Answer source"]
    assert case_answers(version, for_case=case.pk) == case_answers(version, external=True) == []
    for_pipeline = b.api(b.member(ws, "pipeline")).get(f"/api/v1/workspaces/{ws}/criteria/").text
    for kept in (json.dumps(version.document), b.browser(admin).get(f"/w/{ws}/criteria/2/export/").text, for_pipeline):
        assert "Answer source" not in kept
        assert "only sounds sourced" not in kept
    Case.objects.update(retain_until=timezone.now())
    assert case_answers(version) == []

    elsewhere = b.workspace()
    copied = actions.replace_draft(actor=b.member(elsewhere, "admin"), workspace=elsewhere, table=version.table)
    assert copied.table == default_table()


@pytest.mark.parametrize(
    ("fields", "rights", "example", "cause"),
    [
        ({"labels": RESOLVED}, [], {}, "Grant the gold right"),
        ({"labels": RESOLVED, "answer": "Write to someone@example.com."}, ["gold"], {}, "redact"),
        ({}, ["gold"], {}, "people have resolved"),
        ({"labels": RESOLVED}, ["gold"], {"score": 9}, "outside the scale"),
        ({"labels": RESOLVED}, ["gold"], {"side": "b"}, "only one answer"),
    ],
)
def test_cases_that_can_not_become_examples(ws, admin, fields, rights, example, cause):
    b.send(ws, [b.record("source", **fields)], **({"rights": rights, "basis": "Ours"} if rights else {}))

    assert cause in take_example(admin, ws, "source", **example).text
    assert (current_draft(ws), current_criteria(ws).number) == (None, 1)


def test_a_criterion_that_was_removed_meanwhile_keeps_what_was_typed_and_can_be_added_again():
    ws = b.workspace()
    client, draft = b.browser(b.member(ws, "admin")), f"/w/{ws.slug}/criteria/draft/"
    typed = {"key": "safety", "description": "Mine", "low": 1, "high": 5, "pass_mark": 3, "seen": "earlier"}
    typed |= {"examples-TOTAL_FORMS": 0, "examples-INITIAL_FORMS": 0}
    client.post(draft, {"step": "remove", "key": "safety"})
    refused = client.post(f"{draft}edit/safety/", typed).text
    assert all(text in refused for text in ("something was removed", "Mine", 'name="seen" value=""'))
    assert "Mine" in client.post(f"{draft}edit/safety/", typed | {"seen": ""}, follow=True).text
    assert "before you discard" in client.post(draft, {"step": "discard", "digest": "earlier"}, follow=True).text
