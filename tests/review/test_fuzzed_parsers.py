"""Conversations, criteria files and judges' replies end in a value or a refusal, and do so cheaply."""

import json
import random
from contextlib import suppress

import pytest

from judgegov.base.errors import Refused
from review.calls.failures import NoVerdict
from review.cases.display.transcript import panes_of
from review.cases.parsing import RawRow, parse_record
from review.cases.records import CaseRecord
from review.criteria.table import dump_table, parse_table
from tests.capped import run_capped
from tests.review.calls.test_replies import GOOD, read
from tests.review.cases.test_messages import SHAPES

ODD = [None, "", "x", "\0", "\ud800", -1, 2**70, 10**400, 1e308, float("nan"), True, [], {}, ["x"], [{}], [[]]]
ODD += [{"type": kind} for kind in ("text", "image", "tool_use", "tool_result", "reasoning", "x_call", [], 3)]
ODD += ["tool", "function_call", json.loads("[" * 300 + "]" * 300), {"\ud800": 1}, "[1]" * 500]
YAML_PIECES = [*"[]{}:,-?|>'\"#\t\n\0", "&a ", "*a ", "<<: ", "---\n", '"\\ud800"', "1e999", "2001-13-45", "= ", "~"]
YAML_PIECES += [f"!!{tag} " for tag in ("bool", "int", "float", "timestamp", "binary", "set", "omap", "pairs", "x")]
TABLE = "- key: a\n  label: L\n  scale: [1, 5]\n  pass_mark: 3\n  examples:\n  - {kind: passing, score: 4, why: ''}\n"
REPLY = {"verdict": "pass", "scores": GOOD, "criteria": ["safety"], "reason": "r"}
REPLY |= {"evidence": [{"quote": "An", "criterion": "safety"}], "claims": [{"quote": "An", "verdict": "supported"}]}


def mangled(value, chance):
    if chance.random() < 0.04:
        return chance.choice(ODD)
    if isinstance(value, dict):
        return {key: mangled(item, chance) for key, item in value.items() if chance.random() > 0.02}
    return [mangled(item, chance) for item in value] if isinstance(value, list) else value


def conversations(rounds):
    chance, many = random.Random(1), 5_000
    call, text = {"type": "tool_use", "id": "c", "name": "f", "input": {}}, {"type": "input_text", "text": "x"}
    large = [[SHAPES[0][0], {"role": "assistant", "content": parts * many}] for parts in ([call], [text])]
    for messages in [*large, *(mangled(chance.choice(SHAPES), chance) for _ in range(rounds))]:
        record = parse_record(RawRow("", {"messages": messages}))
        if isinstance(record, CaseRecord):
            yield panes_of(record.content)


def criteria_files(rounds):
    chance = random.Random(2)
    merges = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40))
    wide = "- &c {key: a, examples: [&e {" + ",".join(f"k{n}" for n in range(9000)) + "}" + ", *e" * 29 + "]}\n"
    texts = [
        merges,
        wide + "- *c\n" * 29,
        "- " + "1:" * 400_000 + "1",
        "[" * 900_000,
        "[" + "[1]," * 200_000,
        "&a [*a]",
    ]
    for _ in range(rounds):
        words = TABLE.split(" ")
        for _ in range(chance.randint(1, 2)):
            words[chance.randrange(len(words))] += " " + chance.choice(YAML_PIECES)
        texts += [" ".join(words), json.dumps(mangled(parse_table(TABLE).model_dump(mode="json"), chance))]
    for text in texts:
        try:
            table = parse_table(text)
        except Refused as refusal:
            refusal.message.encode()
        else:
            assert parse_table(dump_table(table)) == table, text
            yield table


def replies(rounds):
    chance = random.Random(3)
    large = [piece * 200_000 for piece in ("<think>", "```", "[", '{"a":', "9", " ")]
    large.append(REPLY | {"evidence": ["An"] * 50_000, "criteria": ["x"] * 50_000})
    for reply in [*large, *(mangled(REPLY, chance) for _ in range(rounds))]:
        with suppress(NoVerdict):
            stored = read(reply).model_dump_json()
            assert "\\u0000" not in stored, reply
            yield stored


def least_accepted(rounds):
    return min(sum(1 for _ in fuzzer(rounds)) for fuzzer in (conversations, criteria_files, replies))


@pytest.mark.processes
def test_generated_input_under_a_cap_on_time_and_memory():
    assert int(run_capped(least_accepted, 400)) > 50


@pytest.mark.parametrize("text", ["- {key: a, pass_mark: !!bool x}", "- {key: !!timestamp x}", "- !!int ''"])
def test_a_value_that_does_not_fit_its_tag_is_refused(text):
    with pytest.raises(Refused, match="not valid YAML"):
        parse_table(text)
