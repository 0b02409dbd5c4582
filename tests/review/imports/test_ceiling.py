"""A case that its source failed is approved by no judge, and a live judge that says nothing is noticed."""

import pytest

from review.authority.state import Authority
from review.cases.parsing import RawRow
from review.imports.actions import import_records
from review.imports.options import ImportOptions, Live
from review.judges.queries import Silence
from tests import builders as b
from tests.review.imports.commands import jsonl, run_export, run_import

pytestmark = pytest.mark.django_db


def test_a_pass_goes_to_people_and_a_fail_stands():
    ws = b.workspace()
    b.send(ws, [b.record(verdict, verdict, failed_at_source=True) for verdict in ("pass", "fail")])
    assert (b.decision(ws, "pass"), b.reasons(ws, "pass")) == (None, ["failed_at_source"])
    assert b.decision(ws, "fail") == ("fail", "judge")


def test_a_later_failure_takes_back_the_approval_for_good():
    ws = b.workspace()
    b.send(ws, [b.record("1")])
    assert b.decision(ws, "1") == ("pass", "judge")
    b.send(ws, [{"id": "1", "failed_at_source": True}])
    b.send(ws, [b.record("1", failed_at_source=False)])
    assert (b.decision(ws, "1"), b.reasons(ws, "1")) == (None, ["failed_at_source"])


def test_a_failure_that_comes_before_its_case_waits_for_it():
    ws = b.workspace()
    for data in ({"id": "1", "failed_at_source": True}, b.record("1")):
        import_records([RawRow("posted", data)], actor=b.OPERATOR, workspace=ws, options=ImportOptions(), live=Live())
    assert (b.decision(ws, "1"), b.reasons(ws, "1")) == (None, ["failed_at_source"])


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_an_export_carries_the_failure(file_format):
    first, second = b.workspace(), b.workspace()
    b.send(first, [b.record("1", failed_at_source=True), b.record("2")], public="Here")
    run_import(second, "-", input=run_export(first, "--format", file_format).stdout_bytes)
    assert (b.decision(second, "1"), b.decision(second, "2")) == (None, ("pass", "judge"))


def test_an_import_names_the_judges_that_spoke_in_place_of_the_live_one():
    ws = b.workspace(judge="Live")
    assert Authority(ws).silence is None
    assert "“Live” has sent no verdict" in run_import(ws, "-", input=jsonl(b.record())).stderr
    assert Authority(ws).silence == Silence("Live", ["live"])
    assert not b.send(ws, [b.record(judgments=[{"judge": "Live", "verdict": "pass"}])]).notes
    assert Authority(ws).silence is None
