import json

import pytest

from calibration.gold.queries import find_version
from judgegov.base.errors import Refused
from review.cases.models import Case
from review.routing.queries import status
from tests import builders as b
from tests.review.imports.commands import jsonl, run_import

pytestmark = pytest.mark.django_db


def test_a_file_with_one_bad_line_is_refused_whole_naming_the_line_and_the_field(tmp_path):
    ws, file = b.workspace(), tmp_path / "cases.jsonl"
    file.write_text(jsonl(*(b.record(impact="huge" if line == 2300 else "low") for line in range(1, 2400))))
    with pytest.raises(Refused, match=r"Nothing was imported\. cases\.jsonl line 2300: impact: 'huge' is not one of"):
        run_import(ws, file)
    assert not Case.objects.exists()


def test_a_dry_run_counts_and_stores_nothing_and_a_second_import_adds_nothing():
    ws, content = b.workspace(), jsonl(b.record(), b.record())

    def new_cases(*flags):
        return json.loads(run_import(ws, "-", "--json", *flags, input=content).stdout)["new_cases"]

    assert (new_cases("--dry-run"), Case.objects.count()) == (2, 0)
    assert (new_cases(), new_cases(), status(ws)["decided_by_judge"]) == (2, 0, 2)


def test_a_table_is_mapped_and_frozen_as_gold(tmp_path):
    ws, file = b.workspace(), tmp_path / "review.csv"
    file.write_bytes("Frage;Antwort;Urteil;Mensch\nWo?;Köln;yes;no\nWann?;1;no;no\n".encode("cp1252"))
    mapping = ["Frage=input", "Antwort=answer", "Urteil=verdict", "Mensch=label"]
    flags = [
        *(f"--map={pair}" for pair in mapping),
        "--judge=live",
        "--encoding=cp1252",
        "--gold=first",
        "--rights=gold",
    ]
    with pytest.raises(Refused, match="--purpose"):
        run_import(ws, file, *flags)
    assert "Admitted to the gold set first: 2" in run_import(ws, file, *flags, "--purpose=stress").stdout
    assert list(find_version(ws, "first").cases.values_list("verdict", flat=True)) == ["fail", "fail"]
    assert status(ws)["cases"] == 0


@pytest.mark.parametrize(
    "flags",
    [
        ["--rights=golden"],
        ["--rights=gold", "--public=here"],
        ["--encoding=rot13"],
        ["--map=input"],
        ["--purpose=stress"],
    ],
)
def test_flags_that_make_no_sense_are_usage_errors(flags):
    assert run_import(b.workspace(), "-", *flags, input=jsonl(b.record())).exit_code == 2


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(Refused, match=r"absent\.csv can't be read"):
        run_import(b.workspace(), tmp_path / "absent.csv")


def test_mt_bench_judgments_are_routed(shared_data):
    ws, folder = b.workspace("pairwise"), shared_data / "formats"
    run_import(ws, folder / "mt-bench-pair.jsonl", folder / "mt-bench-questions.jsonl", "--judge", "live")
    found = status(ws)
    assert (found["cases"], found["reasons"]["reversal_disagreement"], found["reasons"]["no_verdict"]) == (75, 27, 2)
    assert Case.objects.get(external_id__startswith="81:").domain == "writing"


@pytest.mark.parametrize(
    ("kind", "names", "cases"),
    [
        ("pairwise", ["formats/alpaca-eval.json", "formats/alpaca-eval-weighted.json"], 34),
        ("pointwise", ["formats/promptfoo.json", "formats/inspect.json", "formats/inspect.eval", "sample.csv"], 23),
    ],
)
def test_the_public_samples_import(shared_data, kind, names, cases):
    ws = b.workspace(kind)
    run_import(ws, *(shared_data / name for name in names), "--judge", "live")
    assert status(ws)["cases"] == cases
