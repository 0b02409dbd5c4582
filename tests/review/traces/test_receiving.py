import gzip
import json
import random

import pytest
from django.test import Client
from django.utils import timezone
from google.rpc.status_pb2 import Status

from calibration.releases.actions import ReleasePair, compare_releases
from calibration.trust.trends import pass_rates
from judgegov.base.access.models import Token
from judgegov.base.access.roles import OPERATOR
from review.cases.content import plain
from review.cases.models import Case, CaseText
from review.cases.parsing import RawRow
from review.imports.actions import import_records
from review.imports.options import ImportOptions, Live
from review.imports.policy import IntakePolicy
from review.privacy.erasure import erase
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy
from review.traces import otlp, pieces
from review.traces.models import Piece
from tests import builders as b
from tests.review.privacy.test_erasure import tables_with
from tests.review.traces.app import close
from tests.spans import chat, evaluation, of_spans, span, trace_id

pytestmark = pytest.mark.django_db


def test_any_order_and_any_repeats_give_the_same_case(app, time_machine):
    time_machine.move_to(timezone.now(), tick=False)  # On a slow machine, sending would use up the quiet time.
    document = {"retrieval.documents.0.document.id": "d1", "retrieval.documents.0.document.content": "A source."}
    for trace in range(1, 9):
        spans = [
            span(trace, 1),
            span(trace, 2, 1, {"openinference.span.kind": "RETRIEVER", **document}),
            chat(trace, 3, 1, ["Q1", "A1"]),
            chat(trace, 4, 1, ["Q1", "A1", "Q2", "A2"]),
            span(trace, 5, 1, {"openinference.span.kind": "EVALUATOR"}),
            chat(trace, 6, 5, ["Grade it", "It passes"]),
        ] * 2
        for each in random.Random(trace).sample(spans, len(spans)):
            assert app.send(each).json() == {}
    close(5)
    assert not Case.objects.exists()
    close()
    texts = [(plain(text.input + text.answer_a), text.context) for text in CaseText.objects.all()]
    assert texts == [("Q1\n\nA1\n\nQ2\n\nA2", [{"id": "d1", "text": "A source."}])] * 8
    assert (Piece.objects.count(), app.counts) == (0, {"case": 8})


def test_no_judge_decides_part_of_a_trace(app):
    app.send(chat(1, 2, 1), span(2, 1), chat(2, 3, 2), span(3, 1), chat(3, 2, 1), chat(3, 3, 1, turns=()))
    app.score(*(evaluation(trace, label="pass") for trace in (1, 2, 3)))
    close(500)
    assert not Case.objects.exists()
    close(601)
    assert [b.reasons(app.ws, trace_id(trace)) for trace in (1, 2, 3)] == [["partial_trace"]] * 3


def test_after_a_trace_closed_a_repeat_changes_nothing_and_news_withdraws_the_decision(app):
    app.send(span(1, 1), chat(1, 2, 1))
    close()
    app.score(evaluation(1, label="pass"))
    app.send(chat(1, 2, 1), span(1, 9, 1))
    assert b.decision(app.ws, trace_id(1)) == ("pass", "judge")
    app.send(chat(1, 3, 1, ["More", "Something rude"]))
    assert (b.decision(app.ws, trace_id(1)), b.reasons(app.ws, trace_id(1))) == (None, ["partial_trace"])
    assert "Something rude" in str(CaseText.objects.get().metadata["came_late"])
    assert (Piece.objects.count(), app.counts) == (0, {"case": 1, "partial": 1})


def test_what_gives_no_case_is_counted_with_advice_and_holds_up_nothing(app):
    cut_short = span(3, 1, found={"gen_ai.operation.name": "chat", "gen_ai.input.messages": '[{"role": "us'})
    odd_impact = span(5, 1, found={"judgegov.impact": "huge"})
    spans = [span(1, 1), chat(2, 1, turns=()), cut_short, chat(4, 1, turns=["a\0", "b"]), odd_impact, chat(5, 2, 1)]
    assert app.send(*spans, span(6, 1) | {"traceId": "xyz"}).json()["partialSuccess"]["rejectedSpans"] == "1"
    close(601)
    assert app.counts == {"case": 2, "partial": 1, "no_model_call": 1, "no_text": 1, "no_answer": 1, "bad_span": 1}
    page = b.browser(b.member(app.ws, "admin")).post(f"/w/{app.ws.slug}/connect/").text
    assert all(words in page for words in ("Traces are arriving", "Turn message capture on", "Bearer%20jg_"))


def test_a_score_counts_only_where_its_meaning_is_certain(app):
    app.send(chat(1, 1), chat(2, 1))
    close()
    unclear = [evaluation(1, value=1.0), evaluation(1, "toxicity", label="yes"), evaluation(1, label="tie")]
    assert app.score(*unclear, evaluation(2, label="pass"))["partialSuccess"]["rejectedLogRecords"] == "1"
    assert b.decision(app.ws, trace_id(1)) is None
    b.set_policy(app.ws, IntakePolicy, pass_marks=[{"name": "live", "highest": 0.3}])
    assert app.score(unclear[0], {"body": {"stringValue": "An ordinary log line"}}) == {}
    assert [b.decision(app.ws, trace_id(trace)) for trace in (1, 2)] == [("fail", "judge"), ("pass", "judge")]


def test_errors_are_otlp_statuses_with_the_codes_that_senders_act_on(app, monkeypatch):
    url, zipped = f"{app.url}otlp/v1/traces", {"Content-Encoding": "gzip"}
    stranger = Client().post(url, b"", otlp.PROTOBUF)
    assert (stranger.status_code, "credentials" in Status.FromString(stranger.content).message) == (401, True)
    body = gzip.compress(json.dumps(of_spans(chat(1, 1)) | {"fromTheFuture": 1}).encode())
    tried = [(body, otlp.JSON, zipped), (body[:30], otlp.JSON, zipped), (b"\xff", otlp.PROTOBUF, {})]
    tried += [(b"[]", otlp.JSON, {}), (b"x", "text/plain", {}), (gzip.compress(bytes(33 * 2**20)), otlp.JSON, zipped)]
    statuses = [app.client.generic("POST", url, data, kind, headers=more).status_code for data, kind, more in tried]
    assert statuses == [200, 400, 400, 400, 415, 413]
    monkeypatch.setattr(pieces, "MOST_PIECES", 1)
    full = app.send(chat(2, 1))
    assert (full.status_code, full["Retry-After"], "still open" in full.json()["message"]) == (429, "5", True)


def test_a_share_keeps_whole_traces_even_while_it_changes(app):
    b.set_policy(app.ws, IntakePolicy, trace_share=0.25)
    app.send(*(chat(trace, 2, 1) for trace in range(1, 201)))
    b.set_policy(app.ws, IntakePolicy, trace_share=1)
    app.send(*(each for trace in range(1, 201) for each in (span(trace, 1), chat(trace, 3, 1, ["Q2", "A2"]))))
    close()
    assert 25 < Case.objects.count() == 200 - app.counts["not_kept"] < 75
    assert set(Case.objects.values_list("weight", "length_a")) == {(4, len("Answer\n\nQ2\n\nA2"))}


def test_pass_rates_count_a_kept_trace_for_those_that_it_stands_for():
    ws = b.workspace()
    for release, verdict, weight in [("old", "pass", 1), ("new", "pass", 1), ("new", "fail", 8)]:
        labelled = (b.record(release=release, labels=[{"rater": "r", "verdict": verdict}]) for _ in range(10))
        rows = [RawRow("", each) for each in labelled]
        import_records(rows, actor=OPERATOR, workspace=ws, options=ImportOptions(), live=Live(weight))
    overall = pass_rates(ws).overall.true
    assert (overall.value, overall.cases) == (pytest.approx(0.2), 30)
    assert overall.low <= 0.2 < overall.high
    assert compare_releases(actor=OPERATOR, workspace=ws, pair=ReleasePair(a="old", b="new")).b == pytest.approx(1 / 9)


def test_waiting_text_is_erasable_and_an_erased_trace_never_comes_back(app):
    app.send(chat(1, 1, turns=["zqsecret", "A"]))
    close()
    erase(actor=OPERATOR, workspace=app.ws, case_ids=[Case.objects.get().pk])
    app.send(chat(1, 1, turns=["zqsecret", "A"]))
    app.score(evaluation(1, "live", label="pass"))
    assert tables_with("zqsecret") == set()
    app.send(chat(2, 1, turns=["zqsecret", "A"]))
    app.client.post(f"{app.url}cases/", [{"id": "x", "metadata": {"a": "zqsecret"}}], "application/json")
    assert tables_with("zqsecret") == {"traces_piece", "uploads_earlyscore"}
    b.api(b.member(app.ws, "admin")).delete(f"{app.url}intake/")
    assert tables_with("zqsecret") == set()


def test_reloading_the_connect_page_makes_no_second_token(app):
    client, form = b.browser(b.member(app.ws, "admin")), {"csrfmiddlewaretoken": "the same"}
    before = Token.objects.count()
    assert [client.post(f"/w/{app.ws.slug}/connect/", form).status_code for _ in range(2)] == [200, 302]
    assert Token.objects.count() == before + 1


@pytest.mark.parametrize(
    ("conditions", "late"),
    [({"metadata.tags": "down"}, {"tag.tags": '["down"]'}), ({"metadata.user": "vip"}, {"user.id": "vip"})],
)
def test_metadata_on_a_late_span_meets_an_own_rule(app, conditions, late):
    b.set_policy(app.ws, RoutingPolicy, own_rules=[{"name": "Mine", "filter": conditions}])
    app.send(span(1, 1, None, {"tag.tags": '["web"]'}), chat(1, 2, 1))
    close()
    app.score(evaluation(1, label="pass"))
    assert b.decision(app.ws, trace_id(1)) == ("pass", "judge")
    app.send(span(1, 9, 1, late))
    assert (b.decision(app.ws, trace_id(1)), b.reasons(app.ws, trace_id(1))) == (None, ["own_rule"])
    assert "web" in CaseText.objects.get().metadata["tags"]


def test_home_stops_asking_for_cases_once_a_trace_has_come(app):
    client = b.browser(b.member(app.ws, "admin"))

    def asks():
        return "Connect my app" in client.get(f"/w/{app.ws.slug}/overview/").text

    assert asks()
    app.send(span(1, 1), chat(1, 2, 1))
    assert not asks()
    close()
    assert (Case.objects.count(), Routing.objects.count(), asks()) == (1, 0, False)
