import random
from datetime import timedelta

import pytest
from django.utils import timezone

from judgegov.base.db import any_name
from judgegov.base.rows import copy_rows, insert, update
from review.cases.models import Case, CaseText
from tests import builders as b

pytestmark = pytest.mark.django_db
AWKWARD = ["\\", "\\N", "\\.", "\t", "\n", "\r", '"', "'", "{", "}", ",", "NULL", "null", " ", "%s", "é", "語", "\x1b"]


@pytest.mark.parametrize("count", [1, 20, 21, 300])
def test_what_is_written_around_the_orm_reads_back_the_same_through_it(count):
    chance, ws, now = random.Random(count), b.workspace(), timezone.now()

    def text():
        return "".join(chance.choices(AWKWARD, k=chance.randrange(4)))

    cases = [
        {
            "external_id": f"{text()}{number}",
            "domain": text(),
            "hard_types": [text() for _ in range(chance.randrange(3))],
            "weight": chance.choice([1e-9, 1e22, chance.random()]),
            "is_partial": chance.random() < 0.5,
            "retention_days": chance.choice([None, 0, 7]),
            "retain_until": chance.choice([None, now + timedelta(days=1, microseconds=number)]),
        }
        for number in range(count)
    ]
    copy_rows(Case, cases, workspace_id=ws.pk, release=(release := text() + "\t"))
    stored = Case.objects.filter(any_name("external_id", (each["external_id"] for each in cases))).order_by("id")
    assert list(stored.filter(release=release).values(*cases[0])) == cases

    texts = [
        {
            "case_id": pk,
            "input": text(),
            "context": chance.choice([None, [text()]]),
            "metadata": {text(): [text(), 1.5]},
        }
        for pk in stored.values_list("pk", flat=True)
    ]
    copy_rows(CaseText, texts, answer_a=text(), digest="")
    assert list(CaseText.stored.order_by("pk").values(*texts[0])) == texts


def test_an_object_is_inserted_and_updated():
    ws = b.workspace()
    case = insert(Case(workspace=ws, external_id="one", hard_types=("a", "b")))
    update(case, domain="law", retention_days=3)
    found = Case.objects.get()
    assert (found, found.domain, found.retention_days, found.hard_types) == (case, "law", 3, ["a", "b"])
