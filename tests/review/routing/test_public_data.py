import pytest

from judgegov.base.audit.models import Event
from judgegov.base.audit.verification import verify
from review.criteria.table import parse_table
from review.routing.queries import status
from tests import builders as b

pytestmark = pytest.mark.django_db


def test_llmbar_routes_as_published_and_a_second_import_changes_nothing(shared_data):
    ws = b.workspace("pairwise", judge="gpt-4-rules", audit_rate=0.05)
    records = b.read_jsonl(*shared_data.glob("llmbar-*.jsonl"))
    b.send(ws, records, skip_labels=True, public="LLMBar")
    expected = {
        "cases": 419,
        "decided_by_judge": 95,
        "decided_by_people": 0,
        "pending": 324,
        "reasons": {"hard_type": 319, "reversal_disagreement": 30},
        "auto_pass": "provisional",
    }
    assert status(ws) == expected

    events = Event.objects.count()
    again = b.send(ws, records, skip_labels=True, public="LLMBar")
    assert (again.new_cases, again.new_judgments, Event.objects.count()) == (0, 0, events)
    assert status(ws) == expected
    assert verify().problems == []


def test_faithbench_escalates_the_judges_own_lineage(shared_data):
    ws = b.workspace(judge="gpt-4o")
    b.send(ws, b.read_jsonl(shared_data / "faithbench.jsonl"), skip_labels=True)
    assert status(ws)["reasons"] == {"same_lineage": 150}


def test_summeval_escalates_low_critical_scores(shared_data):
    ws = b.workspace(judge="gpt-4o", table=parse_table((shared_data / "summeval-criteria.yaml").read_text()))
    b.send(ws, b.read_jsonl(shared_data / "summeval.jsonl"))
    assert status(ws)["reasons"] == {"low_critical_score": 386}
    assert verify().problems == []
