import gzip
import json

import pytest

from tests.review.imports.formats.helpers import read, records_in, refusal, source

CASES = [{"id": str(number), "input": "質問 " * number, "answer": "a\u2028b"} for number in range(1, 400)]
LINES = "\n".join(json.dumps(case, ensure_ascii=False) for case in CASES)


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        gzip.compress(LINES.encode()),
        CASES,
        json.dumps(CASES),
        {"next": None, "cases": CASES},
        "\n".join(json.dumps(case, indent=2) for case in CASES),
    ],
    ids=["lines", "windows", "gzip", "array", "array on one line", "wrapped", "indented objects"],
)
def test_every_layout_gives_the_same_cases(content):
    assert records_in(source("cases", content)) == CASES


def test_every_bad_line_is_named_and_reading_goes_on():
    good = json.dumps(CASES[0])
    records, problems = read(source("c.jsonl", f'{{"input": \n{good}\n[1]\n{{"input": "q", "answer": 5}}\n{good}'))
    assert len(records) == 2
    assert [problem.split(": ")[:2] for problem in problems] == [
        ["c.jsonl line 1", "is not valid JSON"],
        ["c.jsonl line 3", "must be a JSON object"],
        ["c.jsonl line 4", "answer"],
    ]


def test_an_array_names_the_item_and_its_line():
    assert refusal(source("c.json", [CASES[0], {"input": "q"}])).startswith("c.json item 2 (line 7): answer")


@pytest.mark.parametrize(
    "content",
    [json.dumps(CASES)[:-1], json.dumps(CASES)[:-9], gzip.compress(LINES.encode())[:-40]],
    ids=["bracket", "item", "gzip"],
)
def test_a_file_cut_short_is_refused(content):
    assert refusal(source("c.json", content))


def test_a_field_we_do_not_know_is_named_until_it_is_mapped():
    file = source("c.jsonl", '{"question": "q", "answer": {"city": "Oslo"}, "ticket": 12}')
    assert refusal(file).startswith("c.jsonl line 1: ticket: is not a known field")
    (record,) = records_in(file, mapping={"*": "metadata"})
    assert (record["input"], json.loads(record["answer"]), record["metadata"]) == (
        "q",
        {"city": "Oslo"},
        {"ticket": 12},
    )
