import pytest

from tests import builders as b
from tests.review.imports.commands import exported, run_export, run_import

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "xlsx", "parquet"])
def test_tool_definitions_are_scanned_exported_and_imported_again(file_format):
    ws, other, schema = b.workspace(), b.workspace(), {"required": ["id"]}
    plain, personal = {"name": "find", "input_schema": schema}, {"name": "ask", "description": "Mail kim@example.com"}
    b.send(ws, [b.record("plain", tools=[plain]), b.record("personal", tools=[personal])], rights=["export"])
    run_import(other, "-", input=run_export(ws, "--format", file_format).stdout_bytes)
    (kept,) = exported(other)
    assert kept["tools"] == [{"type": "function", "function": {"name": "find", "parameters": schema}}]
