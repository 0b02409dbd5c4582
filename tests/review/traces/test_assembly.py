import json
import random

from review.cases.parsing import RawRow, parse_record
from review.imports.models import Arrival
from review.traces.assembly import Trace
from review.traces.conventions import part_of_span
from review.traces.otlp import Span
from review.traces.pieces import Arrivals

KEYS = ("role", "content", "parts", "type", "id", "name", "arguments", "response", "tool_calls", "function", "text")
VALUES = ("user", "assistant", "tool", "text", "tool_call", "tool_call_response", "reasoning", "uri", "", 7, None, True)
KEYS += ("lc", "kwargs", "args", "output", "messages", "choices", "tools", "gap", "additional_kwargs")
VALUES += ("tool-call", "tool-result", "tool_approval_response", "human", "gap", "\ud83d", "\0", float("nan"), 2**70)
OTHER_KEYS = ("gen_ai.tool.definitions", "gen_ai.retrieval.documents", "gen_ai.system_instructions", "tag.tags")


def anything(draw, depth):
    if not depth or draw.random() < 0.5:
        return draw.choice(VALUES)
    if draw.random() < 0.5:
        return [anything(draw, depth - 1) for _ in range(draw.randrange(3))]
    return {key: anything(draw, depth - 1) for key in draw.sample(KEYS, 3)}


def message(draw):
    part = {"type": draw.choice(VALUES), **{key: anything(draw, 2) for key in draw.sample(KEYS[:2] + KEYS[4:], 2)}}
    return {"role": draw.choice(VALUES[:3]), "parts": [part], **{draw.choice(KEYS): anything(draw, 3)}}


def test_no_messages_however_odd_stop_a_trace_from_closing():
    """One that raised would hold up every other trace of its workspace."""
    draw, cases = random.Random(1), 0
    for _ in range(2000):
        found = {f"gen_ai.{side}.messages": json.dumps([message(draw)]) for side in ("input", "output")}
        if draw.random() < 0.3:
            found[draw.choice([*found, *OTHER_KEYS])] = json.dumps(anything(draw, 4))[: draw.choice([30, 999])]
        span = Span("1", "1", "", True, 1, False, found | {"gen_ai.operation.name": "chat"}, {}, [])
        (arrivals := Arrivals()).add("1", part_of_span(span))
        own = arrivals.traces["1"]
        stored = [*map(json.loads, own.parts), {"texts": own.texts.items()}]
        if not isinstance(record := Trace("1", stored).record(), Arrival):
            assert not isinstance(parse_record(RawRow("", record)), list), found
            cases += 1
    assert cases > 1800
