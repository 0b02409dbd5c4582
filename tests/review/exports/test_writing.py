import csv
import io

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from review.cases.records import CaseRecord
from review.exports import writing
from review.imports.formats.columns import record_columns
from tests.review.imports.formats import strategies
from tests.review.imports.formats.helpers import records_in, source


def written(records, file_format, kind="pointwise"):
    return b"".join(writing.write(records, file_format, record_columns(kind, strategies.CRITERIA)))


def merged(records):
    cases = {}
    for record in records:
        opinions = {part: record.pop(part) for part in ("judgments", "labels") if part in record}
        case = cases.setdefault(record["id"], record)
        assert record.items() <= case.items()
        for part, more in opinions.items():
            case.setdefault(part, []).extend(more)
    return list(cases.values())


@pytest.mark.parametrize("kind", ["pointwise", "pairwise"])
@settings(max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_what_is_written_reads_back_unchanged(kind, data):
    records = data.draw(strategies.records(kind))
    expected = [CaseRecord.model_validate(record).model_dump(mode="json", exclude_defaults=True) for record in records]
    for file_format in writing.MEDIA_TYPES:
        assert merged(records_in(source(f"export.{file_format}", written(records, file_format, kind)))) == expected


TRAPPED = [
    {"id": f"={number}", "input": trap, "context": trap, "answer": trap} for number, trap in enumerate(strategies.TRAPS)
]


@pytest.mark.parametrize("file_format", ["csv", "xlsx", "parquet"])
def test_every_trap_and_text_too_long_for_a_cell_survive(file_format):
    records = [*TRAPPED, {"id": "long", "input": "😀 " * 30_000, "answer": "=" + "0" * 20_000 + " " * 20_000}]
    assert records_in(source("export", written(records, file_format))) == records


def test_no_cell_becomes_a_formula():
    cells = [cell for row in csv.reader(io.StringIO(written(TRAPPED, "csv").decode(), newline="")) for cell in row]
    assert "'=1+1" in cells
    assert not [
        cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    ]
    sheet = openpyxl.load_workbook(io.BytesIO(written(TRAPPED, "xlsx"))).active
    assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s"}


def test_rows_beyond_a_sheet_go_on_the_next(monkeypatch):
    monkeypatch.setattr(writing, "MAX_SHEET_ROWS", 10)
    content = written(TRAPPED, "xlsx")
    assert len(openpyxl.load_workbook(io.BytesIO(content)).worksheets) == 5
    assert records_in(source("export.xlsx", content)) == TRAPPED
