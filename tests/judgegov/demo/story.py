"""The demo is slow to make, so tests/faults/test_backup.py runs this on the one that it backs up."""

from django.db import transaction

from calibration.agreement.checks import mix_in_checks
from calibration.governance.models import Recall, RegressionAudit
from calibration.governance.restart import restart_status, sign_restart
from calibration.trust.actions import certificates_of
from calibration.trust.statement import statement
from calibration.trust.summary import figures_of
from judgegov.base.access.actions import find_user
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor, Channel
from judgegov.base.audit.models import Event
from judgegov.base.audit.verification import verify
from judgegov.demo import install, suite
from judgegov.demo.cases import written
from review.authority.state import Authority
from review.judges.authority_models import ScopeEntry
from review.judges.queries import live_judge
from review.labels.models import Review
from review.routing.queries import status
from review.suites.checking import SuiteCheckRequest, read_check
from tests import builders as b


def visitor(name):
    return Actor(find_user(name), Channel.BROWSER, recently_authenticated=True)


@transaction.atomic
def check_and_play_the_ending():
    events = Event.objects.count()
    accounts = install()
    assert (install(), Event.objects.count()) == (accounts, events)
    assert find_user("demo-reviewer").check_password(dict(accounts)["demo-reviewer"])
    support, pairs = (Workspace.objects.get(slug=slug) for slug in ("demo-support", "demo-pairs"))

    assert (live_judge(support).members["grounding"].name, status(support)["auto_pass"]) == ("grounded-v2", "active")
    states = {row.judge: row.state for row in figures_of(support).criteria.values() if row.judge}
    assert states == {"on-topic-v1": "failing", **dict.fromkeys(["facts-v1", "grounded-v2", "harm-score"], "certified")}
    assert [each.slice for each in certificates_of(support)] == [{"domain": "billing", "verdict": "pass"}]
    assert Recall.objects.get().is_automatic
    assert {"domain": "legal", "verdict": "pass"} in [
        entry.slice for entry in ScopeEntry.objects.filter(effect="block", withdrawn_at=None)
    ]

    assert [audit.result for audit in RegressionAudit.objects.all()] == ["pass", "pass"]

    request = SuiteCheckRequest(a=suite.BEFORE, b=suite.AFTER)
    check = read_check(actor=visitor("demo-auditor"), suite=support.suites.get(), request=request)
    assert (len(check.regressed), len(check.fixed), check.unchanged) == (2, 1, 9)

    truths = {case.id: case.truth["verdict"] for case in written("pointwise")}
    pending = status(support)["pending"]
    mix_in_checks(support)  # As the worker does once the demo is served.
    b.rate_next(visitor("demo-reviewer"), support, lambda case: truths[case.external_id])
    assert status(support)["pending"] == pending - 1

    chats = Workspace.objects.get(slug="demo-conversations")
    assert sorted(Review.objects.filter(workspace=chats).values_list("state", flat=True)) == [
        "adjudication",
        *["open"] * 4,
    ]

    ranking = Workspace.objects.get(slug="demo-risk")
    assert "35%" in statement(figures_of(ranking), Authority(ranking)).headline  # As in the README's picture.

    [fall] = Workspace.objects.get(slug="demo-quality").falls.all()
    assert (fall.slice, fall.state, fall.criterion) == ({"domain": "billing"}, "confirmed", "grounding")

    assert status(pairs)["auto_pass"] == "suspended"
    signer, evidence = visitor("demo-risk-owner"), restart_status(pairs).evidence
    assert sign_restart(actor=signer, workspace=pairs, evidence=evidence, role="risk_owner")
    assert (live_judge(pairs).name, status(pairs)["auto_pass"]) == ("compare-v2", "active")
    assert verify().problems == []
    transaction.set_rollback(True)
