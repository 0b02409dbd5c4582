import json

import pytest

from review.imports.formats.reading import Reading
from review.imports.formats.sources import Options, Source


def is_failed(*items):
    [row] = Reading([Source.from_bytes("traces.jsonl", "\n".join(map(json.dumps, items)).encode())], Options())
    return row.data.get("failed_at_source", False)


@pytest.mark.parametrize(
    ("root", "calls", "failed"),
    [("ERROR", ["DEFAULT"], True), ("DEFAULT", ["DEFAULT", "ERROR"], True), ("WARNING", ["ERROR", "DEFAULT"], False)],
)
def test_langfuses_observations_fail_a_case_unless_a_later_call_made_the_error_good(root, calls, failed):
    def step(second, level, **more):
        about = {"id": f"o{second}", "traceId": "t1", "startTime": f"2026-03-01T10:00:0{second}Z", "level": level}
        return about | {"input": "Is it free?", "output": "Yes."} | more

    made = [step(at, level, type="GENERATION", parentObservationId="o0") for at, level in enumerate(calls, 1)]
    scores = [{"name": "verdict", "source": "EVAL", "value": "pass"}]
    assert is_failed(step(0, root, type="SPAN", scores=scores), *reversed(made)) == failed


@pytest.mark.parametrize(("state", "failed"), [("TraceState.ERROR", True), ("TraceState.OK", False)])
def test_a_row_of_mlflows_fails_its_case_by_its_state(state, failed):
    row = {"trace_id": "tr-1", "request": "Is it free?", "response": "Yes.", "assessments": [], "state": state}
    assert is_failed(row) == failed
