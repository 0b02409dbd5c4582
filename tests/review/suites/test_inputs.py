"""A suite's inputs: where they come from, their versions, and the promises that all case text keeps."""

from base64 import b64encode
from datetime import timedelta
from io import BytesIO

import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from PIL import Image

from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Forbidden, Refused
from review.cases.models import Case, CaseText
from review.cases.queries import find_case
from review.cases.suites.models import Fingerprint
from review.imports.formats.sources import Options, Source
from review.privacy.erasure import erase
from review.privacy.models import Clearance
from review.routing.queries import status
from review.suites.actions import add_cases, add_file
from review.suites.queries import find_suite
from tests import builders as b
from tests.review.suites.scenes import answer, check, regressing

pytestmark = pytest.mark.django_db
JSON = "application/json"


def fetched(ws, query=""):
    reply = b.api(b.member(ws, "pipeline")).get(f"/api/v1/workspaces/{ws.slug}/suites/smoke/inputs/{query}")
    return [each["withheld"] or each["record"]["input"] for each in reply.json()["results"]]


def never_again(ws, actor=OPERATOR):
    return add_cases(actor=actor, workspace=ws, name="smoke", cases=Case.objects.filter(origin="traffic"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "\ufeffQuestion;expected_output\r\nWhen?;At nine\r\nWo, bitte?;Hier\r\nWhen?;At nine\r\n"),
        ("a.csv", 'input\nWhen?\n"Wo, bitte?"\n'),
        ("a.jsonl", '{"input": "When?"}\n{"input": "Wo, bitte?", "answer": "Old", "impact": "high"}\n'),
    ],
)
def test_a_file_makes_a_suite_once(name, content):
    ws = b.workspace()
    page = b.browser(b.member(ws, "admin"))
    for _ in range(2):
        sent = {"name": "smoke", "file": SimpleUploadedFile(name, content.encode())}
        assert page.post(f"/w/{ws.slug}/suites/", sent).status_code == 302
    assert (fetched(ws), find_suite(ws, "smoke").version, status(ws)["cases"]) == (["When?", "Wo, bitte?"], 1, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"colour,size\nred,1\n", "input"), (b"input,context\nSum up,A\nSum up,B\n", "other sources")],
)
def test_a_bad_file_makes_nothing(content, cause):
    ws = b.workspace()
    with pytest.raises(Refused, match=cause):
        add_file(actor=OPERATOR, workspace=ws, name="s", source=Source.from_bytes("a.csv", content), options=Options())
    assert not ws.suites.exists()


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([answer("", 1)], "release"),
        ([answer("v1", 1, suite="a/b")], "slash"),
        ([answer("v1", 1, suite=None), answer("v1", 1)], "another release or suite"),
    ],
)
def test_a_record_that_is_no_test_is_refused(records, cause):
    b.send(ws := b.workspace(), records[:-1])
    for sent in (records[-1:], records):
        with pytest.raises(Refused, match=cause):
            b.send(ws, sent)


def test_versions_keep_what_was_removed_and_answers_count_again_when_it_is_back():
    suite = regressing(ws := b.workspace(), public="made up")
    api, route = b.api(b.member(ws, "admin")), f"/api/v1/workspaces/{ws.slug}/suites/smoke/inputs/"
    assert api.delete(f"{route}{suite.inputs.earliest('id').pk}/").status_code == 204
    assert (len(fetched(ws)), len(fetched(ws, "?version=1")), check(ws, "v1", "v2").regressed) == (2, 3, ["v2-1"])
    assert api.post(route, {"cases": ["v1-0"]}, JSON).json() == {"added": 1, "version": 3, "notes": []}
    assert (len(fetched(ws, "?version=2")), check(ws, "v1", "v2").regressed) == (2, ["v2-0", "v2-1"])


def test_cases_join_with_their_rights_and_stay_traffic():
    ws, other = b.workspace(), b.workspace()
    b.send(ws, [b.record("one", rights=["export"]), b.record("two"), b.record(input="Question one")])
    b.send(other, [b.record()])
    with pytest.raises(Forbidden):
        never_again(ws, b.member(ws, "reviewer"))
    assert (never_again(ws).count, never_again(ws).count, status(ws)["cases"]) == (2, 0, 3)
    assert fetched(ws) == ["Question one", "no_rights"]
    with pytest.raises(Refused, match="pairs"):
        never_again(b.workspace("pairwise"))


def test_a_pipeline_gets_the_redacted_input_and_its_answer_is_to_the_same_input():
    ws = b.workspace()
    b.send(ws, [b.record("one", input="Write to d@example.com", rights=["export"])])
    never_again(ws)
    assert fetched(ws) == ["personal_data"]
    Clearance.stored.create(case=find_case(ws, "one"), redactions={"d@example.com": "[EMAIL_1]"})
    b.send(ws, [answer("v1", 1, input=fetched(ws)[0])])
    assert fetched(ws) == ["Write to [EMAIL_1]"]


def test_erasing_a_case_erases_the_answers_that_repeat_its_input():
    ws = b.workspace()
    b.send(ws, [b.record("1")])
    never_again(ws)
    regressing(ws)
    assert erase(actor=OPERATOR, workspace=ws, case_ids=[find_case(ws, "1").pk]).erased == 3
    assert not CaseText.stored.filter(input="Question 1").exists()
    assert Fingerprint.stored.values("input").distinct().count() == 2
    assert "Question 1" not in fetched(ws)


def test_an_added_case_leaves_with_its_retention_and_a_sent_input_lives_on_in_later_answers():
    ws, soon = b.workspace(), (timezone.now() + timedelta(days=1)).isoformat()
    b.send(ws, [b.record("1", retain_until=soon)], rights=["export"])
    never_again(ws)
    b.send(ws, [answer("v1", 2, retain_until=soon), answer("v2", 1), answer("v2", 2)], rights=["export"])
    with time_machine.travel(timezone.now() + timedelta(days=2)):
        assert fetched(ws) == ["expired", "Question 2"]


def test_an_image_reaches_the_pipeline_whole_and_comes_back_as_the_same_input():
    Image.new("RGB", (4, 4)).save(png := BytesIO(), "PNG")
    url = f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
    asked = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}]
    b.send(ws := b.workspace(), [b.record(input=asked)], public="made up")
    suite = never_again(ws).suite
    b.send(ws, [answer(name, 1, name, input=fetched(ws)[0]) for name in ("v1", "v2")])
    assert fetched(ws) == [asked]
    assert "<img" in b.browser(b.member(ws, "admin")).get(f"/w/{ws.slug}/suites/{suite.pk}/check/").text
