import json

import pytest

from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from review.cases.queries import find_case
from review.cases.records import LabelRecord
from review.criteria.queries import current_criteria
from review.imports.formats.reading import Reading
from review.imports.formats.sources import Options, Source
from review.privacy.rights import withdraw
from review.privacy.selection import Selection
from review.rating.actions import submit_rating
from review.routing.asking import put_to_people
from review.sync.pushing import VERDICT
from review.sync.queries import status_of
from tests import builders as b
from tests.review.sync.scenes import change, connect, one_tool, run

pytestmark = pytest.mark.django_db


def by_people(verdict):
    return [("judgegov.decided_by", "people"), ("judgegov.decision", verdict), ("judgegov.verdict", verdict)]


def rated(ws, verdict, **answer):
    for _ in range(2):
        b.rate_next(b.member(ws, "reviewer"), ws, verdict, **answer)


@one_tool
def test_a_rating_appears_once_and_only_when_everyone_has_rated(tool):
    ws, trace = b.workspace(provisional=False), tool.add(0, live="pass")
    run(sync := connect(ws, tool, pushes=True))
    first, second = b.member(ws, "reviewer"), b.member(ws, "reviewer")
    rating = b.rate_next(first, ws, "pass")
    assert run(sync) == {}
    assert tool.ours(trace) == []
    amended = LabelRecord(rater="first", verdict="fail")
    submit_rating(actor=first, workspace=ws, seat_id=rating.seat_id, answer=amended, amend=True)
    b.rate_next(second, ws, "fail")
    assert run(sync) == {"pushed": 3}
    assert run(sync) == {}
    assert tool.ours(trace) == by_people("fail")

    put_to_people(ws, [find_case(ws, trace).pk], "recall")
    run(sync)
    assert ("judgegov.verdict", "fail") not in tool.ours(trace)
    rated(ws, "pass")
    run(sync)
    assert tool.ours(trace) == by_people("pass")


def test_a_decision_goes_once_turned_on_and_is_withdrawn_and_replaced_by_peoples(tool):
    ws, trace = b.workspace(raters=1), tool.add(0, live="pass")
    run(sync := connect(ws, tool))
    assert tool.ours(trace) == []
    run(sync := change(sync, pushes=True))
    assert tool.ours(trace) == [("judgegov.decided_by", "judge"), ("judgegov.decision", "pass")]
    tool.score(0, "live", "fail")
    run(sync)
    assert tool.ours(trace) == [("judgegov.decision", "withdrawn")]
    b.rate_next(b.member(ws, "reviewer"), ws, "fail")
    assert run(sync) == {"pushed": 3}
    tool.score(0, "tone", 1)  # The trace is read again, with our scores on it.
    assert run(sync) == {"judgments": 1}
    assert tool.ours(trace) == by_people("fail")


@one_tool
def test_an_audit_looks_there_like_any_case_that_waits(tool):
    ws, trace = b.workspace(audit_rate=1), tool.add(0, live="pass")
    run(connect(ws, tool, pushes=True))
    assert b.decision(ws, trace) == ("pass", "judge")
    assert tool.ours(trace) == []


@one_tool
def test_scores_go_and_reasons_only_while_an_export_would_take_them(tool):
    def comments():
        return [each["comment"] for trace in ids for each in tool.own_scores(trace) if each["name"] == VERDICT]

    ws, ids = b.workspace(provisional=False, raters=1), [tool.add(number, live="pass") for number in range(2)]
    run(sync := connect(ws, tool, pushes=True, rights=["gold"]))
    scores, rater = {each.key: each.scale[0] for each in current_criteria(ws).table.criteria}, b.member(ws, "reviewer")
    for reason in ("Made up.", "Ask ann.lee@gmail.com"):
        b.rate_next(rater, ws, "fail", reason=reason, scores=scores)
    run(sync)
    there = dict(tool.ours(ids[0]))
    assert {key: there[f"judgegov.score.{key}"] for key in scores} == scores
    assert comments() == ["", ""]
    run(sync := change(sync, rights=["gold", "export"]))
    assert sorted(comments()) == ["", "Made up."]
    assert run(sync) == {}
    withdraw(actor=OPERATOR, workspace=ws, selection=Selection(ids=ids), rights=["export"])
    for number in range(2):
        tool.score(number, "tone", 1)  # Reading a trace again must not give the right back.
    run(sync)
    assert comments() == ["", ""]


def test_a_lost_answer_or_a_restore_doubles_nothing_and_leaves_nothing_stale(tool):
    ws, trace = b.workspace(), tool.add(0, live="pass")
    sync = connect(ws, tool, pushes=True)
    tool.fault_after = lambda method, path: (504, {}) if method == "POST" and "search" not in path else None
    with pytest.raises(Refused):
        run(sync)
    tool.fault_after = lambda *_: None
    run(sync)
    right = [("judgegov.decided_by", "judge"), ("judgegov.decision", "pass")]
    assert tool.ours(trace) == right
    for each in tool.own_scores(trace):  # As pushed after the backup was made.
        each["value"] = {"judge": "people", "pass": "fail"}[each["value"]]
    run(sync)
    assert tool.ours(trace) == right


@one_tool
def test_a_deleted_trace_holds_up_no_other(tool):
    ws, ids = b.workspace(), [tool.add(number, live="pass") for number in range(2)]
    run(sync := connect(ws, tool))
    del tool.traces[ids[0]]
    assert run(change(sync, pushes=True)) == {"pushed": 2}
    assert status_of(sync).push_refused == 1


@one_tool
def test_a_file_that_holds_what_we_pushed_gives_no_label_either(tool):
    trace = tool.add(0, live="pass")
    tool.score(0, "judgegov.verdict", "fail", by="person")
    exported = {"info": tool.info(tool.traces[trace]) | {"request": "Is it?", "response": "Yes."}}
    [row] = Reading([Source.from_bytes("traces.jsonl", json.dumps(exported).encode())], Options())
    assert "labels" not in row.data
    assert len(row.data["judgments"]) == 1
