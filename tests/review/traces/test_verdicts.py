import json
import shlex
from datetime import timedelta
from html import unescape

import pytest
import time_machine
from django.utils import timezone

from review.cases.content import plain
from review.imports.policy import IntakePolicy
from review.judges.models import Judgment
from review.traces.tasks import drop_expired_traces
from tests import builders as b
from tests.review.teams.scenes import assign_one
from tests.review.traces.app import close
from tests.spans import chat, evaluation, span, trace_id

pytestmark = pytest.mark.django_db
KIND = "openinference.span.kind"


def verdicts():
    return sorted(Judgment.objects.values_list("case__external_id", "verdict"))


def says(label, prefix="evaluations.0.evaluation"):
    return {f"{prefix}.name": "live", f"{prefix}.label": label}


def link(trace, number):
    return {"traceId": trace_id(trace), "spanId": f"{number:016x}"}


def test_the_misread_files(app, shared_data):
    for path in (shared_data / "misread").glob("otlp-*.json"):
        app.client.post(f"{app.url}otlp/v1/traces", path.read_bytes(), "application/json")
    close()
    assert verdicts() == [(trace_id(5), "fail"), ("1" * 32, "fail"), ("2" * 32, "pass")]
    assert (plain(app.text(5).answer_a), app.counts) == ("It has shipped.", {"case": 5, "step_score": 1})


@pytest.mark.parametrize("when", ["before", "open", "closed"])
def test_a_pass_counts_for_the_answer_alone_and_a_fail_for_any_step(app, when):
    """The root, a retriever, a span within it, an earlier call, the last call, and an evaluator."""
    targets = [(number, label) for label in ("pass", "fail") for number in range(1, 7)]

    def score():
        app.score(*(evaluation(trace, label=label) | link(trace, at) for trace, (at, label) in enumerate(targets, 1)))

    def send():
        for trace in range(1, 13):
            steps = [span(trace, 2, 1, {KIND: "RETRIEVER"}), span(trace, 3, 2), chat(trace, 4, 1, ["Plan", "Do"])]
            app.send(span(trace, 1), *steps, chat(trace, 5, 1), span(trace, 6, 1, {KIND: "EVALUATOR"}))

    for step in {"before": (score, close, send, close), "open": (send, score, close)}.get(when, (send, close, score)):
        step()
    assert verdicts() == [(trace_id(x), "pass" if x < 7 else "fail") for x in (1, 5, 6, *range(7, 13))]


def test_a_carrier_judges_what_it_links_to(app):
    app.send(chat(1, 1), span(1, 2, 1, {KIND: "RETRIEVER"}), chat(2, 1), chat(3, 1))
    close()
    links = [[link(1, 2)], [link(2, 1)], [link(1, 1), link(3, 1)]]
    carriers = [span(9, at, None, {KIND: "EVALUATOR", **says("pass")}) | {"links": x} for at, x in enumerate(links, 1)]
    of_session = span(3, 2, 1, says("pass", "session.annotations.0.annotation"))
    of_trace = span(3, 3, 1, {KIND: "RETRIEVER", **says("fail", "trace.annotations.0.annotation")})
    assert "several links" in app.send(*carriers, of_session, of_trace).json()["partialSuccess"]["errorMessage"]
    assert verdicts() == [(trace_id(2), "pass"), (trace_id(3), "fail")]


def test_a_pass_for_a_span_waits_for_a_posted_case_and_not_for_ever(app):
    app.score(*(evaluation(trace, label="pass") | link(trace, 1) for trace in (1, 2)))
    intake = app.client.get(f"{app.url}intake/").json()
    assert (intake["open_traces"], intake["early_scores"]) == (0, 2)
    app.client.post(f"{app.url}cases/", [b.record(trace_id(1))], "application/json")
    close()
    with time_machine.travel(timezone.now() + timedelta(hours=3)):
        drop_expired_traces()
    assert (app.outcome(1), app.counts) == (("pass", "judge"), {"no_case": 1})


def test_a_number_over_its_mark_does_not_outweigh_the_label_fail(app):
    b.set_policy(app.ws, IntakePolicy, pass_marks=[{"name": "live", "lowest": 0.5}])
    app.send(chat(1, 1))
    app.score(evaluation(1, label="fail", value=0.9))
    close()
    assert app.outcome(1) == ("fail", "judge")


def test_the_curl_line_carries_any_judges_name():
    ws = b.workspace(judge=(name := 'Anna\'s "judge" $HOME \\'))
    page = b.browser(b.member(ws, "admin")).get(f"/w/{ws.slug}/connect/").text
    command = unescape(page.split('<pre id="score" tabindex="0">')[1].split("</pre>")[0])
    assert json.loads(shlex.split(command)[-1])[0]["judgments"] == [{"judge": name, "verdict": "pass"}]


def test_each_evaluation_is_a_judge_that_keeps_its_number_or_category(app):
    app.send(chat(1, 1))
    app.score(evaluation(1, "facts", value=0.92), evaluation(1, "tone", label="Curt"))
    app.score(evaluation(1, label="pass", value=4.0))
    close()
    stored = Judgment.objects.order_by("judge__name").values_list("judge__name", "verdict", "score", "category")
    assert list(stored) == [("facts", None, 0.92, ""), ("live", "pass", 4, ""), ("tone", None, None, "curt")]


def test_a_bare_score_for_a_step_counts_only_where_its_mark_fails_it(app):
    assign_one(app.ws, "live", passes_from=0.5)
    for trace, value in ((1, 0.9), (2, 0.1)):
        app.send(span(trace, 1), span(trace, 2, 1, {KIND: "RETRIEVER"}), chat(trace, 3, 1))
        app.score(*(evaluation(trace, name, value=value) | link(trace, 2) for name in ("live", "unmarked")))
    close()
    assert (verdicts(), app.counts["step_score"]) == ([(trace_id(2), "fail")], 3)
