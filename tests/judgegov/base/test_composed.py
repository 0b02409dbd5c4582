import random
from datetime import timedelta

import pytest
from django.db.models import Exists, OuterRef
from django.db.models.functions import TruncDate, Upper
from django.utils import timezone

from judgegov.base.composed import composed_once
from judgegov.base.db import any_name, any_of
from review.cases.models import Case, CaseText, readable
from tests import builders as b

pytestmark = pytest.mark.django_db
NAMES = ["plain", 'a "quote"', "back\\slash", "{1,2}", "NULL", "100%s", "語"]


def test_it_gives_the_rows_that_the_orm_gives_and_is_composed_once():
    chance, now, calls = random.Random(1), timezone.now(), []
    workspaces = [b.workspace(), b.workspace()]
    for ws in workspaces:
        until = [(now + timedelta(days=days)).isoformat() for days in range(1, len(NAMES) + 1)]
        b.send(ws, [b.record(name, retain_until=end, hard_types=["x"]) for name, end in zip(NAMES, until, strict=True)])
    ids = list(Case.objects.values_list("id", flat=True))

    def query(workspace_id, case_ids, names, at):
        calls.append(workspace_id)
        named = any_of("id", case_ids) | any_name("external_id", names)
        cases = Case.objects.filter(named, readable(at), workspace=workspace_id, domain__regex="%|").order_by("id")
        return cases.values_list("external_id", "routing__decision__outcome", "hard_types", "retain_until", "id")

    composed, found = composed_once(query), 0
    for _ in range(40):
        some = [chance.sample(population, chance.randrange(4)) for population in (ids, NAMES)]
        arguments = chance.choice(workspaces).pk, *some, now + timedelta(days=chance.randrange(8))
        rows = composed(*arguments)
        assert rows == list(query(*arguments))
        found += len(rows)
    assert (len(calls), found > 20) == (41, True)


def test_json_is_read_as_the_orm_reads_it():
    ws = b.workspace()
    b.send(ws, [{"id": "x", "input": "q", "answer": "", "metadata": {"n": [1.5, None, 10**18]}}])

    def query(ids):
        return CaseText.stored.filter(any_of("case_id", ids)).values_list("input", "answer_a", "context", "metadata")

    ids = [Case.objects.get().pk]
    assert composed_once(query)(ids) == list(query(ids)) == [("q", "", None, {"n": [1.5, None, 10**18]})]
    assert composed_once(query)([]) == []


def test_other_columns_are_converted_as_the_orm_converts_them():
    b.send(b.workspace(), [b.record()])
    days = composed_once(lambda ids: Case.objects.filter(any_of("id", ids)).values_list(TruncDate("created_at")))
    case = Case.objects.get()
    assert days([case.pk]) == [(case.created_at.date(),)]


def test_objects_come_with_their_relations_and_annotations(django_assert_num_queries):
    ws = b.workspace()
    b.send(ws, [b.record("it's 100%s", domain="law")])

    @composed_once
    def cases(workspace):
        found = Case.objects.filter(workspace=workspace, external_id="it's 100%s").annotate(field=Upper("domain"))
        return found.select_related("workspace", "routing__judge", "published")

    with django_assert_num_queries(1):
        [case] = cases(ws)
        assert (case.field, case.workspace.slug) == ("LAW", ws.slug)
        assert (case.routing.judge.name, case.published) == ("live", None)
    assert (case, cases(b.workspace())) == (Case.objects.get(), [])


@pytest.mark.parametrize(
    "rows",
    [
        lambda: CaseText.objects.all(),  # Its manager hides what has expired by now.
        lambda: Case.objects.filter(Exists(CaseText.objects.filter(case=OuterRef("pk")))),
        lambda: Case.objects.filter(created_at__date=timezone.localdate()),
    ],
)
def test_a_constant_time_is_refused(rows):
    with pytest.raises(TypeError, match="Pass it as an argument"):
        composed_once(lambda ids: rows().filter(any_of("pk", ids)))([1])
