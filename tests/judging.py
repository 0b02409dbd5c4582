"""Short ways to set up judges that are called."""

import json

import pytest

from judgegov.base.access.roles import OPERATOR
from review.authority.gate import appoint_first_judge, trust_provisionally
from review.calls.actions import create_judge
from review.calls.definitions import CallLimits, JudgeDefinition
from review.calls.runner import finish_traffic
from review.judges.actions import set_mode
from tests import builders as b


def called_judge(ws, vendor, name="called", *, mode="shadow", limits=None, **definition):
    """For mode "live", make the workspace with `judge=""`."""
    definition = JudgeDefinition(**{"name": name, "base_url": vendor.url, "model": "judge-model", **definition})
    judge = create_judge(actor=OPERATOR, workspace=ws, definition=definition, limits=CallLimits(**(limits or {})))
    if mode == "live":
        appoint_first_judge(actor=OPERATOR, judge=judge)
        trust_provisionally(actor=OPERATOR, judge=judge)
    else:
        set_mode(actor=OPERATOR, judge=judge, mode=mode)
    judge.state.refresh_from_db()
    return judge


def unjudged(*records):
    return [{key: value for key, value in record.items() if key != "judgments"} for record in records]


def send_and_judge(ws, records, **options):
    """Import records without their judgments and make the calls, as the import command does."""
    case_ids = b.send(ws, unjudged(*records), **options).case_ids
    finish_traffic(ws, case_ids)
    return case_ids


def assert_published_figures(figures, shared_data, data_set, judge):
    expected = json.loads((shared_data / "expected.json").read_text())[data_set][judge]
    for name, wanted in expected.items():
        assert figures[name] == pytest.approx(wanted["value"] if isinstance(wanted, dict) else wanted, abs=1e-4), name
