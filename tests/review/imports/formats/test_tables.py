import csv
import gzip
import io
from datetime import datetime

import openpyxl
import pytest

from review.imports.formats.reading import Reading
from review.imports.formats.sources import Options
from tests.review.imports.formats.helpers import records_in, refusal, source

TABLE = [
    ["id", "input", "answer", "created_at", "judge", "verdict", "confidence", "rater", "label"],
    ["007", "Is the café open; really?", "None", "2026-03-31", "checker", "pass", "0.75", "expert", "pass"],
    ["008", 'Say "no",\ntwice', "N/A", "2026-04-15", "checker", "fail", "0.5", "", ""],
]


def text(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def changed(rows, column, change):
    index = rows[0].index(column)
    return [rows[0], *([*row[:index], change(row[index]), *row[index + 1 :]] for row in rows[1:])]


def dated(rows, spelling):
    return changed(rows, "created_at", lambda cell: datetime.fromisoformat(cell).strftime(spelling))


def decimal_commas(rows):
    return changed(rows, "confidence", lambda cell: cell.replace(".", ","))


def workbook(rows, prepare=lambda book: None):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    prepare(book)
    book.save(saved)
    return saved.getvalue()


SAVED_AS = {
    "semicolons": lambda rows: text(rows, delimiter=";"),
    "tabs": lambda rows: text(rows, delimiter="\t"),
    "byte-order mark": lambda rows: "\ufeff" + text(rows),
    "sep line": lambda rows: "sep=;\r\n" + text(rows, delimiter=";"),
    "title": lambda rows: "Review of answers, March\n\n" + text(rows, delimiter=";"),
    "header case": lambda rows: text([[name.replace("_", " ").upper() for name in rows[0]], *rows[1:]]),
    "empty rows": lambda rows: text([*rows[:2], [], [""] * len(rows[0]), *rows[2:], []]),
    "trailing commas": lambda rows: text([[*row, "", ""] for row in rows]),
    "decimal commas": lambda rows: text(decimal_commas(rows), delimiter=";"),
    "quoted decimal commas": lambda rows: text(decimal_commas(rows)),
    "day first": lambda rows: text(dated(rows, "%d/%m/%Y")),
    "month first": lambda rows: text(dated(rows, "%m/%d/%Y")),
    "dotted dates": lambda rows: text(dated(rows, "%d.%m.%Y")),
    "named months": lambda rows: text(dated(rows, "%d-%b-%y")),
    "capitals": lambda rows: text(changed(rows, "verdict", str.upper)),
    "yes and no": lambda rows: text(changed(rows, "verdict", {"pass": "yes", "fail": "No"}.get)),
    "one and zero": lambda rows: text(changed(rows, "verdict", {"pass": "1", "fail": "0"}.get)),
    "grounded": lambda rows: text(changed(rows, "verdict", {"pass": "grounded", "fail": "ungrounded"}.get)),
    "gzip": lambda rows: gzip.compress(text(rows).encode()),
    "xlsx": lambda rows: workbook(changed(changed(rows, "created_at", datetime.fromisoformat), "confidence", float)),
    "gzipped xlsx": lambda rows: gzip.compress(workbook([["March"], [], *rows])),
}


def test_cells_keep_their_text():
    first, second = records_in(source("t.csv", text(TABLE)))
    assert first == {
        "id": "007",
        "input": "Is the café open; really?",
        "answer": "None",
        "created_at": "2026-03-31T00:00:00Z",
        "judgments": [{"judge": "checker", "verdict": "pass", "confidence": 0.75}],
        "labels": [{"rater": "expert", "verdict": "pass"}],
    }
    assert (second["input"], second["answer"], "labels" in second) == ('Say "no",\ntwice', "N/A", False)


@pytest.fixture(params=["own", "public"])
def table(request):
    if request.param == "own":
        return TABLE
    with (request.getfixturevalue("shared_data") / "sample.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_saved_another_way_gives_the_same_cases(table, way):
    assert records_in(source("t.csv", SAVED_AS[way](table))) == records_in(source("t.csv", text(table)))


@pytest.mark.parametrize(("encoding", "separator"), [("cp1252", ";"), ("utf-16", "\t")])
def test_excel_on_windows_is_named_and_then_read(table, encoding, separator):
    table = changed(table, "input", lambda cell: f"{cell} é")
    saved = text(decimal_commas(table), delimiter=separator).encode(encoding, errors="replace")
    assert encoding in refusal(source("t.csv", saved))
    assert records_in(source("t.csv", saved, encoding)) == records_in(source("t.csv", saved.decode(encoding)))


@pytest.mark.parametrize(("dates", "expected"), [("day-first", "2026-02-01"), ("month-first", "2026-01-02")])
def test_an_ambiguous_date_is_named_until_the_order_is_given(dates, expected):
    file = source("t.csv", "input,answer,created_at\nq,a,01/02/2026\n")
    assert refusal(file).startswith("t.csv line 2: created_at: '01/02/2026' is ambiguous")
    assert records_in(file, dates=dates)[0]["created_at"].startswith(expected)


def test_the_end_of_rights_is_a_date_as_typed_or_one_for_each_right():
    file = source("t.csv", 'input;answer;Rights Until\nq;a;31.03.2090\nr;a;"{""gold"": ""2090-03-31""}"\n')
    end = "2090-03-31T00:00:00Z"
    assert [record["rights_until"] for record in records_in(file)] == [end, {"gold": end}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("input,answer,confidence,judge\nq,a,0,9,j\n", "line 2: has 5 cells, but the header has 4"),
        ("input,answer,domain\nq,a\n", "line 2: has 2 cells"),
        ('input,answer\nq,a\nq2,"never closed\nq3,a\n', "line 3: has a quotation mark that is not closed"),
        ("input,answer,input\nq,a,b\n", "two columns are named 'input'"),
        ("input,answer,Input\nq,a,b\n", "both mapped to input"),
        ("input,answer,verdcit\nq,a,pass\n", "verdcit: is not a known field; did you mean verdict?"),
        ("input,answer,verdict\nq,a,pass\n", "judge: the file doesn't say which judge"),
        ("input,answer,created_at\nq,a,March 2026\n", "is not a whole date"),
        ("input,answer,created_at\nq,a,26-03-31\n", "which part is the year"),
        ("input,answer,created_at\nq,a,31 Mar 2026 10:00 CST\n", "known time zone"),
        ("input,answer,created_at\nq,a,46112\n", "is a number, not a date"),
        ("input,answer,who,human_label\nq,a,x,fail\nq,a,y,pass\n", "line 3: label: differs from an earlier row's"),
        ("id,input,answer,human_label\n1,q,a,fail\n2,q,a,pass\n1,q,a,pass\n", "line 4: label: differs"),
        ("input,answer\n", "holds no cases"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_cause(content, message):
    assert message in refusal(source("t.csv", content))


def test_further_rows_of_a_case_may_leave_its_text_out():
    content = 'id,input,answer,judge,score:tone,label:tone\n1,q,,first,4,\n1,,,second,"3,5",2\n'
    first, second = records_in(source("t.csv", content), mapping={"label:tone": "label:tone"})
    assert first["answer"] == second["answer"] == ""
    assert second["judgments"] == [{"judge": "second", "scores": {"tone": 3.5}}]
    assert second["labels"] == [{"rater": "imported", "scores": {"tone": 2}}]


def test_unknown_columns_are_guessed_aloud_or_mapped():
    file = source("t.csv", "Question;Bot said;Made up?;Ticket\nq;a;yes;T-1\n")
    assert Reading([file], Options()).files[0].needs_mapping
    options = {"mapping": {"bot said": "answer", "Made up?": "verdict_inverted"}, "judge": "checker"}
    (record,) = records_in(file, **options)
    assert (record["answer"], record["metadata"]) == ("a", {"Ticket": "T-1"})
    assert record["judgments"] == [{"judge": "checker", "verdict": "fail"}]
    assert Reading([file], Options(**options)).notes == [
        "t.csv: read Question as input.",
        "t.csv: kept as metadata: Ticket.",
    ]


def test_a_workbook_gives_what_its_cells_show():
    def prepare(book):
        book.active["A2"].number_format = "000"
        book.create_sheet("Read me", 0).append(["Cases are on the next sheet"])

    (record,) = records_in(source("t.xlsx", workbook([["id", "input", "answer"], [7, "one_x000D_\ntwo", 42]], prepare)))
    assert record == {"id": "007", "input": "one\r\ntwo", "answer": "42"}


def test_a_formula_without_a_result_is_not_an_empty_answer():
    assert "row 2: has a formula" in refusal(source("t.xlsx", workbook([["input", "answer"], ["q", "=1+1"]])))
