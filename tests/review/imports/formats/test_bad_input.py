"""Generated bad input must end in records or problems: never a crash, a hang or a run on memory."""

import gzip
import io
import json
import random
import zipfile

import pytest

from review.imports.formats import json_files, workbooks
from review.imports.formats.sources import ALWAYS_UNPACKED_BYTES
from tests.capped import run_capped
from tests.review.imports.formats import tool_samples as samples
from tests.review.imports.formats.helpers import read, refusal, source
from tests.review.imports.formats.test_tables import TABLE, text, workbook

ODD_VALUES = [
    None,
    True,
    -1,
    1e308,
    10**30,
    float("nan"),
    "",
    "\x00",
    "\ud800",
    "x" * 300,
    [],
    [[]],
    [None],
    {},
    {"": {}},
    {"role": 1},
]
RECORD = {
    "input": [{"role": "user", "content": "q"}],
    "answer": "a",
    "metadata": {"k": 1},
    "created_at": "2026-01-01",
    "judgments": [{"judge": "j", "scores": {"tone": 1}, "evidence": [{"quote": "a"}]}],
    "labels": [{"rater": "r"}],
}
DOCUMENTS = [
    [RECORD],
    [dict(zip(*TABLE[:2], strict=True))],
    [samples.mt_bench_pair()],
    [samples.MT_BENCH_SINGLE],
    [samples.ALPACA],
    [samples.LLMBAR],
    samples.PROMPTFOO,
    samples.INSPECT,
    [samples.LABEL_STUDIO],
    {
        "trace": samples.LANGFUSE_TRACE | {"scores": samples.langfuse_scores("correct")},
        "observations": [{"type": "GENERATION", "model": "m"}],
    },
    {"observations": [samples.LANGFUSE_TRACE | {"traceId": "t1"}], "scores": samples.langfuse_scores("correct")},
    *samples.OTHER_TOOLS,
]


def with_an_odd_value(value, chance):
    if isinstance(value, dict) and value and chance.random() < 0.9:
        key = chance.choice(list(value))
        return value | {key: with_an_odd_value(value[key], chance)}
    if isinstance(value, list) and value and chance.random() < 0.9:
        return [with_an_odd_value(value[0], chance), *value[1:]]
    return chance.choice(ODD_VALUES)


def damaged(content, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(content) + 1)
        piece = chance.choice([b"", b'"', b",", b"\n", b"[", b"{", b"\\", b"\x00", b"9" * 12, chance.randbytes(2)])
        content = content[:at] + piece + content[at + chance.choice([0, 1, len(piece), 20, len(content)]) :]
    return content


def with_a_damaged_member(content, chance):
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(saved, "w") as new:
        victim = chance.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), chance) if name == victim else old.read(name))
    return saved.getvalue()


def read_bad_files(rounds):
    """Runs in a process of its own, under the caps. Returns how many files were refused."""
    archives = [workbook(TABLE), samples.inspect_archive(zipfile.ZIP_DEFLATED)]
    whole = [*archives, samples.inspect_archive(93), gzip.compress(text(TABLE).encode()), *[text(TABLE).encode()] * 3]
    refused = 0
    for seed in range(rounds):
        chance = random.Random(seed)
        document = chance.choice(DOCUMENTS)
        files = [with_an_odd_value(document, chance) for _ in range(4)]
        files += [damaged(json.dumps(document).encode(), chance), damaged(chance.choice(whole), chance)]
        files += [with_a_damaged_member(chance.choice(archives), chance)] if seed % 4 == 0 else []
        for content in files:
            content = content if isinstance(content, bytes) else json.dumps(content)
            try:
                records, problems = read(source("upload", content), judge="j")
                "".join(problems).encode()
            except Exception as error:
                raise AssertionError(f"seed {seed}: {content[:300]!r}") from error
            assert records or problems, (seed, content)
            refused += bool(problems)
    return refused


@pytest.mark.processes
def test_generated_bad_files_under_a_cap_on_time_and_memory():
    assert int(run_capped(read_bad_files, 300)) > 600


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("deep.json", "[" * 100_000, "nested deeper"),
        ("deep.jsonl", '{"input": "q"}\n{"metadata":' + "[" * 100_000, "nested deeper"),
        ("wide.csv", "input,answer," + ",".join(map(str, range(2000))) + "\n1", "more than the limit of 1000 columns"),
        ("old.xls", b"\xd0\xcf\x11\xe0" + bytes(100), "save it as xlsx"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_input_past_a_limit_is_refused(name, content, message):
    assert message in refusal(source(name, content))


def test_a_small_archive_that_unpacks_to_a_great_size_is_refused():
    blank = b" " * (2 * ALWAYS_UNPACKED_BYTES)
    assert "times its size" in refusal(source("bomb.jsonl.gz", gzip.compress(b"[" + blank)))
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", blank)
    assert "times its size" in refusal(source("bomb.eval", saved.getvalue()))


@pytest.mark.parametrize("start", ['{"input": "q", "answer": "a"}\n{"input": "', '[{"input": "'])
def test_an_endless_item_is_refused_at_the_limit(monkeypatch, start):
    monkeypatch.setattr(json_files, "MAX_ITEM_CHARACTERS", 2**16)
    file = source("c.json", start + "x" * 2**22)
    assert "longer than the limit" in refusal(file)
    assert file.position < 2**20


def test_a_row_too_long_for_memory_is_refused_before_the_workbook_is_opened(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_ITEM_CHARACTERS", 2**16)
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.writestr("xl/worksheets/sheet1.xml", "<row><c><v>" + "1" * 2**18)
    assert "a row: is longer than the limit" in refusal(source("long.xlsx", saved.getvalue()))
