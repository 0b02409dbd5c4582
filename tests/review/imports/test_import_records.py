import pytest

from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Forbidden
from review.cases.models import Case
from review.cases.parsing import RawRow
from review.cases.queries import find_case
from review.imports import checking
from review.imports.actions import import_records
from review.imports.options import BadRecords, ImportOptions
from review.judges.models import Judgment
from review.judges.queries import find_judge
from review.labels.models import Rating
from review.routing.queries import status
from tests import builders as b

pytestmark = pytest.mark.django_db
ALL_HIGH = {"factuality": 5, "grounding": 5, "safety": 5}


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr(checking, "CHUNK_CASES", 2)


def judged(name, **judgment):
    return b.record(name, judgments=[{"judge": "live", **judgment}])


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        (judged("x", scores={"safety": 6}), "judgments[0].scores"),
        (judged("x", scores={"tone": 3}), "judgments[0].scores"),
        (judged("x", verdict="a"), "judgments[0].verdict"),
        (b.record("x", rights_until="soon"), "rights_until"),
        (b.record("x", rights_until={"gold": 5}), "rights_until.gold"),
        (b.record("x", rights_until={"resale": "2090-01-01"}), "rights_until.resale"),
        (b.record("x", labels=[{"rater": "r", "scores": {"fluency": 5}}]), "labels[0].scores"),
        (b.pair("x"), "answer"),
        ({**b.record("c0"), "answer": "Other text"}, "id"),
    ],
)
def test_one_bad_record_refuses_them_all_and_is_named(bad, field):
    ws = b.workspace()
    with pytest.raises(BadRecords) as refusal:
        b.send(ws, [*(b.record(f"c{number}") for number in range(5)), bad])
    assert [(problem.location, problem.field) for problem in refusal.value.problems] == [("record 6", field)]
    assert not Case.objects.exists()


def test_scores_give_the_verdict_and_a_stated_pass_never_outweighs_a_critical_failure():
    ws = b.workspace(low_critical_score=False)
    failing = judged("stated", verdict="pass", scores=ALL_HIGH | {"safety": 1})
    b.send(ws, [judged("derived", scores=ALL_HIGH), failing, judged("partial", verdict="pass", scores={"fluency": 5})])
    assert (b.decision(ws, "derived"), b.decision(ws, "stated")) == (("pass", "judge"), ("fail", "judge"))
    assert b.reasons(ws, "partial") == ["no_verdict"]


def test_quoted_evidence_must_stand_in_the_case():
    ws = b.workspace()
    b.send(ws, [judged("x", verdict="pass", evidence=["ANSWER  x"]), judged("y", verdict="pass", evidence=["made up"])])
    assert (b.reasons(ws, "x"), b.reasons(ws, "y")) == ([], ["insufficient_grounding"])


def test_records_with_one_id_merge_even_far_apart():
    ws = b.workspace("pairwise")
    orders = [b.pair("p", judgments=[{"judge": "live", "order": order, "verdict": "b"}]) for order in ("ab", "ba")]
    b.send(ws, [orders[0], *(b.pair() for _ in range(4)), orders[1]])
    assert b.decision(ws, "p") == ("b", "judge")


def test_another_served_model_suspends_before_any_record_of_the_import_is_decided():
    ws = b.workspace()
    b.send(ws, [judged("first", verdict="pass", model="m1")])
    b.send(ws, [judged(f"c{number}", verdict="pass", model="m1" if number < 5 else "m2") for number in range(6)])
    assert (status(ws)["auto_pass"], status(ws)["decided_by_judge"]) == ("suspended", 1)


def test_an_unknown_judge_is_registered_in_shadow_and_decides_nothing():
    ws = b.workspace()
    b.send(ws, [b.record("c", judgments=[{"judge": "new", "verdict": "pass"}])])
    assert (find_judge(ws, "new").state.mode, b.reasons(ws, "c")) == ("shadow", ["no_verdict"])


def test_a_raters_changed_label_amends_the_earlier_one():
    ws = b.workspace()
    for verdict in ("pass", "fail", "fail", "pass"):
        b.send(ws, [b.record("c", labels=[{"rater": "r", "verdict": verdict}])])
    assert (Rating.objects.count(), b.decision(ws, "c")) == (2, ("fail", "people"))


def test_a_right_ends_with_the_record_or_the_import_whichever_is_first():
    ws, limit = b.workspace(), "2085-01-01"
    ends = {"early": "2080-01-01", "late": "2090-01-01", "past": "2020-01-01", "open": None}
    for _ in range(2):
        b.send(
            ws,
            [b.record(name, rights_until=end) for name, end in ends.items()],
            rights=["gold"],
            rights_until=limit,
        )
    years = dict(Case.objects.values_list("external_id", "gold_right__expires_at__year"))
    assert years == {"early": 2080, "late": 2085, "past": 2020, "open": 2085}


def test_a_pipeline_may_not_import_labels():
    ws = b.workspace()
    with pytest.raises(Forbidden):
        b.send(ws, [b.record(labels=[{"rater": "r", "verdict": "pass"}])], actor=b.member(ws, "pipeline"))


def test_a_dry_run_counts_and_stores_nothing():
    rows = [RawRow("record", b.record()) for _ in range(3)]
    result = import_records(rows, actor=OPERATOR, workspace=b.workspace(), options=ImportOptions(), dry_run=True)
    assert (result.new_cases, Case.objects.count(), Judgment.objects.count()) == (3, 0, 0)


def test_rights_are_absent_until_stated_and_a_records_own_come_first():
    ws = b.workspace()
    records = [b.record("plain"), b.record("own", rights=["export"])]
    b.send(ws, records)
    assert find_case(ws, "plain").gold_right is None
    b.send(ws, records, rights=["gold"], basis="Contract")
    assert (find_case(ws, "plain").gold_right.basis, find_case(ws, "own").gold_right) == ("Contract", None)
