"""An export imports again whole, whatever people did with its cases."""

import random

import pytest
from django.db import transaction

from judgegov.base.access.roles import OPERATOR
from review.cases.models import Case, CaseText
from review.cases.records import LabelRecord
from review.exports.writing import MEDIA_TYPES
from review.labels.models import Rating, Review
from review.privacy.models import Clearance
from review.rating.actions import adjudicate
from review.routing.asking import put_to_people
from tests import builders as b
from tests.review.imports.commands import exported, run_export, run_import

pytestmark = pytest.mark.django_db


def histories(ws):
    def label(each):
        return each["rater"], each["verdict"], each.get("is_adjudication"), each["review"].get("round")

    return {case["id"]: (case["decision"]["outcome"], [*map(label, case["labels"])]) for case in exported(ws)}


def assert_changes_nothing(ws, content):
    before = Case.objects.count(), Rating.objects.count(), list(CaseText.stored.order_by("pk").values())
    run_import(ws, "-", input=content)
    assert (Case.objects.count(), Rating.objects.count(), list(CaseText.stored.order_by("pk").values())) == before


@pytest.mark.parametrize("file_format", MEDIA_TYPES)
def test_random_histories_of_ratings_disputes_and_adjudications(file_format):
    chance, ws, copy = random.Random(file_format), b.workspace(), b.workspace()
    raters, adjudicator = [b.member(ws, "reviewer") for _ in range(3)], b.member(ws, "adjudicator")

    def verdict(case=None):
        return chance.choice(["pass", "fail"])

    earlier = [[{"rater": "vendor", "verdict": verdict()}] * (number % 2) for number in range(5)]
    case_ids = list(b.send(ws, [b.record(labels=labels) for labels in earlier], rights=["export"]).case_ids)
    for disputed in (case_ids, chance.sample(case_ids, 4), chance.sample(case_ids, 3)):
        with transaction.atomic():
            put_to_people(ws, disputed, Review.Kind.DISPUTE)
        for rater in chance.sample(raters, 3):
            while b.rate_next(rater, ws, verdict, reason="Checked."):
                pass
        for review in Review.objects.filter(workspace=ws, state="adjudication"):
            ruling = LabelRecord(rater="x", verdict=verdict(), reason="Checked.")
            adjudicate(actor=adjudicator, workspace=ws, review_id=review.pk, answer=ruling)
    content = run_export(ws, "--format", file_format).stdout_bytes
    run_import(copy, "-", input=content)
    assert histories(copy) == histories(ws)
    assert max(labels[-1][3] or 1 for _, labels in histories(copy).values()) >= 3
    assert_changes_nothing(copy, content)
    assert_changes_nothing(ws, content)


def test_labels_that_return_to_an_earlier_verdict_end_on_it():
    ws = b.workspace()
    labels = [{"rater": rater, "verdict": verdict} for verdict in ("pass", "fail", "pass") for rater in ("one", "two")]
    for _ in range(2):
        b.send(ws, [b.record("c", labels=labels)], actor=OPERATOR)
        assert (Rating.objects.count(), b.decision(ws, "c")) == (6, ("pass", "people"))


@pytest.mark.parametrize("name", ["c", "kim@example.com"])
def test_a_redacted_export_comes_back_to_its_own_workspace(name):
    ws, address = b.workspace(), "kim@example.com"
    labels = [{"rater": address, "verdict": "fail"}]
    b.send(ws, [b.record(name, answer=f"Ask {address}", metadata={"user": address}, labels=labels)], rights=["export"])
    Clearance.stored.create(case=Case.objects.get(), redactions={address: "[EMAIL_1]"})
    assert_changes_nothing(ws, run_export(ws).stdout_bytes)


@pytest.mark.parametrize("file_format", ["csv", "xlsx", "parquet"])
def test_conversations_sources_and_claims_survive_a_table(shared_data, file_format):
    def kept(ws):
        return [{name: case.get(name) for name in case.keys() - {"decision", "labels"}} for case in exported(ws)]

    claims = [{"quote": "Answer c", "verdict": "unsupported"}]
    sent = [each for name in ("agent-runs", "cited-chats") for each in b.read_jsonl(shared_data / f"{name}.jsonl")[:4]]
    sent.append(b.record("c", release="2.1", judgments=[{"judge": "live", "verdict": "fail", "claims": claims}]))
    ws, copy = b.workspace(), b.workspace()
    b.send(ws, sent, public="A paper")
    run_import(copy, "-", "--public=A paper", input=run_export(ws, "--format", file_format).stdout_bytes)
    assert kept(copy) == kept(ws)
    assert [case.get("messages") for case in kept(copy)] == [case.get("messages") for case in sent]
    assert kept(copy)[-1]["judgments"][0]["claims"] == claims
