"""What real senders wrote. `senders/record.py` makes the files again."""

import json
from pathlib import Path

import pytest

from review.cases.content import pieces
from review.cases.models import Case, CaseText
from review.judges.models import Judgment
from tests.review.traces.app import close

pytestmark = pytest.mark.django_db
SENT = sorted((Path(__file__).parent / "senders" / "sent").glob("*.jsonl"))
USER, TAGS = {"user": "u-7"}, {"tags": ["beta"]}
ABOUT = {
    "langfuse": USER | TAGS | {"session": "s-1"},
    "langgraph": USER | TAGS | {"prompt_version": "3"},
    "langsmith": USER | TAGS,
    "litellm": USER,
    "vercel-5": USER | TAGS,
}


def said(message):
    found = [
        (each.name, json.loads(each.text)) if each.kind == "call" else each.text
        for each in pieces(message)
        if each.text
    ]
    return (message["role"], *found)


@pytest.mark.parametrize("sent", SENT, ids=lambda path: path.stem)
def test_each_sender_gives_one_right_case(app, sent):
    for line in sent.read_text().splitlines():
        route = "logs" if "resourceLogs" in json.loads(line) else "traces"
        assert app.client.post(f"{app.url}otlp/v1/{route}", line, "application/json").json() == {}
    close()
    text = CaseText.objects.get()
    assert list(map(said, text.input + text.answer_a)) == [
        ("system", "Be brief."),
        ("user", "Weather in Oslo?"),
        ("assistant", ("weather", {"city": "Oslo"})),
        *[("user", "Approved.")] * (sent.stem == "vercel-approval"),
        ("tool", "4 degrees"),
        ("assistant", "It is 4 degrees."),
    ]
    (tool,) = (each["function"] for each in text.tools)
    assert (tool["name"], tool["description"], tool["parameters"]["required"]) == (
        "weather",
        "The weather now.",
        ["city"],
    )
    assert (app.counts, Case.objects.get().model_a[0]) == ({"case": 1}, "m")
    assert text.metadata.items() >= ABOUT.get(sent.stem, {}).items()
    verdicts = list(Judgment.objects.values_list("judge__name", "verdict"))
    assert verdicts == [("LLMJudge", "fail")] * (sent.stem == "pydantic_online")
