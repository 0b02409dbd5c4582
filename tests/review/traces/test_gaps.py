import json
import random

import pytest

from review.cases.content import plain
from review.cases.models import Case
from review.labels.deadlines import DeadlinePolicy
from review.traces import gaps, pieces, wire
from review.traces.models import Piece
from tests import builders as b
from tests.review.traces.app import close
from tests.spans import chat, evaluation, span, trace_id

pytestmark = pytest.mark.django_db
WITH_PEOPLE, APPROVED = ["partial_trace"], ("pass", "judge")
QUESTION = json.dumps([{"role": "user", "content": "Question"}])


def call(number, output, given=QUESTION, parent=None, **more):
    found = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": given, "gen_ai.output.messages": output}
    return span(1, number, parent, found | more)


def reply(*parts, **more):
    return json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": "Bad answer"}, *parts], **more}])


def passed(app, *spans):
    for each in spans:
        assert app.send(each).json() == {}
    app.score(evaluation(1, label="pass"))
    close(601)
    text = app.text(1)
    return plain(text.input + text.answer_a)


@pytest.mark.parametrize(
    ("sent", "marked"),
    [
        (call(1, reply({"type": "custom", "kind": "hologram"})), "hologram"),
        (call(1, '[{"says": "Bad answer"}]'), gaps.NOT_UNDERSTOOD),
        (call(1, reply(mood="smug")), "smug"),
        (call(1, reply({"type": "text", "content": "cut \ud83d"})), gaps.BROKEN_CHARACTER),
        (call(1, reply().replace("answer", "answer \ud83d")), gaps.BROKEN_CHARACTER),
        (call(1, reply({"type": "text", "content": "x" * 50})[:-30]), gaps.CUT_SHORT),
        (call(1, reply(), given='[{"role": "us'), gaps.CUT_SHORT),
        (call(1, reply(metadata=json.loads("[" * 40 + "]" * 40))), gaps.NOT_UNDERSTOOD),
        (call(1, reply(), **{"judgegov.impact": "critical"}), gaps.ODD_IMPACT),
        (call(1, reply(), **{"gen_ai.tool.definitions": "[7]"}), gaps.ALSO_LEFT_OUT),
        (call(1, reply()) | {"droppedAttributesCount": 3}, gaps.DROPPED),
        (call(2, reply(), parent=1), gaps.LOST),
        (call(1, reply()) | {"status": {"code": 2}}, gaps.ENDED_IN_ERROR),
    ],
)
def test_what_cannot_be_read_is_marked_and_people_get_the_rest(app, sent, marked):
    text = passed(app, sent)
    assert ("Bad answer" in text, marked in text, app.outcome(1)[:1]) == (True, True, WITH_PEOPLE)


def test_a_case_with_a_gap_goes_to_people_wherever_it_is_sent(app):
    passed(app, call(1, reply({"type": "custom"})))
    copy = app.text(1).content.as_record() | {"id": trace_id(2), "judgments": [{"judge": "live", "verdict": "pass"}]}
    app.client.post(f"{app.url}cases/", [copy], "application/json")
    assert app.outcome(2) == WITH_PEOPLE


@pytest.mark.parametrize(("errored", "answered", "outcome"), [(2, 3, APPROVED), (3, 2, WITH_PEOPLE)])
def test_a_call_that_errored_counts_unless_a_later_one_answered(app, errored, answered, outcome):
    passed(app, span(1, 1), call(errored, "[]", parent=1) | {"status": {"code": 2}}, call(answered, reply(), parent=1))
    assert app.outcome(1) == outcome


def test_an_odd_name_costs_nothing(app):
    passed(
        app, call(1, reply(), **{"judgegov.domain": "a\nb" * 200, "judgegov.impact": " LOW", "service.version": 2.5})
    )
    assert (app.outcome(1), *Case.objects.values_list("impact", "release").get()) == (APPROVED, "low", "2.5")


def test_calls_cut_at_one_length_show_their_common_start_once(app):
    turns = ["First question", "First answer", "x" * 500, "Second answer", "y", "Third answer"]
    calls = [chat(1, number, 9, turns[: 2 * number]) for number in (1, 2, 3)]
    for each in calls:
        each["attributes"][1]["value"]["stringValue"] = each["attributes"][1]["value"]["stringValue"][:300]
    text = passed(app, span(1, 9), *calls)
    assert [text.count(each) for each in (*turns[:2], turns[3], turns[5], gaps.CUT_SHORT)] == [1, 1, 1, 1, 2]


def test_words_beside_a_tool_call_stay_though_the_history_drops_them(app):
    asked = {"type": "tool_call", "id": "c1", "name": "refund", "arguments": {}}
    history = [*json.loads(QUESTION), {"role": "assistant", "parts": [asked]}, {"role": "tool", "content": "Done"}]
    last = call(3, '[{"role": "assistant", "content": "Sent"}]', json.dumps(history), parent=1)
    text = passed(app, span(1, 1), call(2, reply(asked), parent=1), last)
    assert text.split("\n\n") == ["Question", "Bad answer", "refund {}", "Done", "Sent"]


def test_the_rest_of_a_discarded_trace_is_never_whole(app):
    app.send(chat(1, 2, 1, ["Q1", "Bad answer"]))
    b.api(b.member(app.ws, "admin")).delete(f"{app.url}intake/")
    close(7200)
    text = passed(app, span(1, 1), chat(1, 3, 1))
    assert ("Bad answer" in text, gaps.DISCARDED in text, app.outcome(1)) == (False, True, WITH_PEOPLE)


def test_nor_is_the_rest_of_one_that_closed_without_a_case(app):
    app.send(span(1, 2, 1, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.result": "Denied"}))
    close(601)
    passed(app, span(1, 1), chat(1, 3, 1))
    assert app.outcome(1) == WITH_PEOPLE


def test_a_trace_over_its_limit_keeps_what_fitted(app, monkeypatch):
    monkeypatch.setattr(pieces, "MOST_TRACE_BYTES", 5000)
    text = passed(app, chat(1, 2, 1, ["Q", "Bad answer"]), chat(1, 3, 1, ["x" * 5000, "A"]), chat(1, 4, 1), span(1, 1))
    assert (text.split("\n\n"), app.outcome(1)) == (
        ["Q", "Bad answer", "Question", "Answer", gaps.TOO_LARGE],
        WITH_PEOPLE,
    )


def test_an_agent_that_resends_its_history_is_stored_once_and_is_one_whole_case(app):
    turns = [f"{number} " + "x" * 2070 for number in range(370)]
    calls = [chat(1, step + 1, 1, turns[: 2 * step]) for step in range(1, 186)]
    assert len(json.dumps(calls)) > 69e6
    for start in range(0, 185, 37):
        app.send(*calls[start : start + 37])
    assert sum(len(each.parts) for each in Piece.objects.all()) < 2e6
    assert (passed(app, span(1, 1)), app.outcome(1)) == ("\n\n".join(turns), APPROVED)


@pytest.mark.parametrize("turns", [["x" * 2**20] * 12, ["x"] * 2400, ["x" * 11 * 2**20] * 2], ids=len)
def test_a_conversation_too_large_for_a_case_keeps_its_start_and_end(app, turns):
    text = passed(app, chat(1, 1, turns=["Start", *turns, "End"]))
    assert (text[:5], text[-3:], app.outcome(1)) == ("Start", "End", WITH_PEOPLE)


@pytest.mark.parametrize(
    "late", [{"judgegov.impact": "high"}, {"judgegov.impact": "urgent"}, {"judgegov.domain": "law"}]
)
def test_higher_stakes_that_come_late_withdraw_the_approval(app, late):
    passed(app, chat(1, 1))
    app.send(span(1, 2, 1, {"judgegov.impact": "low"}))
    assert app.outcome(1) == APPROVED
    app.send(span(1, 3, 1, late))
    stakes = ("medium", "law") if "judgegov.domain" in late else ("high", "")
    assert (app.outcome(1), Case.objects.values_list("impact", "domain").get()) == (WITH_PEOPLE, stakes)


def test_a_review_that_is_open_takes_the_terms_of_a_late_impact(app):
    b.set_policy(app.ws, DeadlinePolicy, rules=[{"impact": "high", "hours": 4, "raters": 4}])
    passed(app, call(1, reply({"type": "custom"})))
    app.send(span(1, 3, 1, {"judgegov.impact": "high"}))
    review = app.ws.reviews.get()
    assert (review.priority, review.raters, round((review.deadline - review.opened_at).seconds / 3600)) == (30, 4, 4)
    assert list(review.seats.values_list("priority", "deadline")) == [(30, review.deadline)] * 4


def test_the_highest_impact_of_any_span_holds(app):
    passed(app, span(1, 1, found={"judgegov.impact": "high"}), call(2, reply(), parent=1, **{"judgegov.impact": "low"}))
    assert Case.objects.get().impact == "high"


def test_a_trace_that_an_earlier_release_left_open_still_closes(app):
    said = {"input": json.loads(QUESTION), "output": json.loads(reply())}
    parts = json.dumps([{"span": "1", "root": True, "at": 1, "kind": "call", "sources": [{"text": "S"}], **said}])
    Piece.objects.create(workspace=app.ws, trace_id=trace_id(1), parts=parts, size=len(parts), has_root=True)
    assert (passed(app), app.text(1).context, app.outcome(1)) == ("Question\n\nBad answer", [{"text": "S"}], APPROVED)


def test_only_unstorable_escapes_are_replaced():
    draw, mended = random.Random(1), {"\ud83d": wire.BROKEN, "\0": "\ufffd"}
    for _ in range(2000):
        text = draw.choices(["\\", "ud83d", "u0000", '"', "😀", "é", "\n", *mended], k=draw.randrange(8))
        assert json.loads(wire.storable(json.dumps("".join(text)).encode())) == "".join(mended.get(x, x) for x in text)
