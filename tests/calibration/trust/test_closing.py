import pytest

from calibration.governance.models import Recall
from calibration.trust import actions, summary
from calibration.trust.kept_evidence import present_evidence
from calibration.trust.models import ClosedSlice, Total
from calibration.trust.summary import close_at_once, refresh
from calibration.trust.tasks import act_on_overturn, refresh_stale
from judgegov.base.access.roles import OPERATOR
from judgegov.base.inbox.models import Notice
from review.routing.models import Routing
from tests import builders as b
from tests.calibration.trust import scenes as s


def test_the_job_closes_a_failing_domain_and_leaves_the_others_open(settings, django_capture_on_commit_callbacks):
    ws = s.audited_workspace()
    s.traffic(ws, 10, 12, domain="legal")
    s.traffic(ws, 30, domain="billing")
    s.answer(ws)
    settings.JOBS_WAKE = "inline"
    with django_capture_on_commit_callbacks(execute=True):
        refresh_stale()
    settings.JOBS_WAKE = "ignore"
    assert s.goes_to_people(ws, domain="legal")
    assert not s.goes_to_people(ws, domain="billing")
    assert "12 of 22" in Notice.objects.get(kind="slice_failing").text

    everything = s.row(refresh(ws), impact="medium")
    assert (everything.state, everything.closed, ClosedSlice.objects.count()) == ("failing", False, 1)


def test_a_few_errors_close_nothing():
    ws = s.audited_workspace()
    assert s.figures_after_audit(ws, 40, 3, domain="legal").map.in_state("failing") == []


def test_one_slow_review_hides_no_failure():
    ws = s.audited_workspace()
    sent = s.traffic(ws, 0, 12, domain="legal")
    s.answer(ws, leave=sent[:1])
    assert s.row(refresh(ws), domain="legal").closed


def test_only_a_certificate_from_newer_audits_opens_a_closed_slice():
    ws = s.audited_workspace()
    s.declare(ws, domain="legal")
    s.audit(ws, 0, 10, domain="legal")
    s.traffic(ws, 0, 90, domain="legal", verdict="fail")
    s.audit(ws, 79, domain="legal")
    certificate = actions.certificates_of(ws).get(slice__verdict="pass")
    assert s.goes_to_people(ws, domain="legal")

    actions.add_to_scope(actor=OPERATOR, certificate=certificate)
    refresh(ws)
    assert not s.goes_to_people(ws, domain="legal")
    actions.remove_from_scope(actor=OPERATOR, certificate=certificate)
    assert s.goes_to_people(ws, domain="legal")


def test_a_broad_certificate_does_not_open_a_failing_slice_inside_it():
    ws = s.audited_workspace()
    s.audit(ws, 0, 10, domain="legal")
    s.declare(ws, length="short")
    s.traffic(ws, 0, 90, domain="billing", verdict="fail")
    s.audit(ws, 79, domain="billing")
    actions.add_to_scope(actor=OPERATOR, certificate=actions.certificates_of(ws).get(slice__verdict="pass"))
    refresh(ws)
    assert s.goes_to_people(ws, domain="legal")
    assert not s.goes_to_people(ws, domain="billing")


def test_the_audit_that_shows_a_slice_failing_closes_it_with_no_refresh(settings, django_capture_on_commit_callbacks):
    ws = s.audited_workspace()
    s.audit(ws, 30, domain="billing")
    s.traffic(ws, wrong=12, domain="new")  # The stored count of the traffic has never seen this domain.
    settings.JOBS_WAKE, rater = "inline", b.member(ws, "reviewer")
    for _ in range(8):
        with django_capture_on_commit_callbacks(execute=True):
            b.rate_next(rater, ws, "fail")
    assert s.goes_to_people(ws, domain="new")
    assert not s.goes_to_people(ws, domain="billing")


def test_a_slice_is_closed_before_its_approvals_are_looked_for_and_the_sweep_finishes_both(
    settings, django_capture_on_commit_callbacks
):
    ws = s.audited_workspace(audit_rate=0.5)
    s.traffic(ws, wrong=30, domain="legal")
    s.answer(ws)
    close_at_once(ws)
    assert s.goes_to_people(ws, domain="legal")
    assert not Recall.objects.exists()

    s.traffic(ws, wrong=30, domain="tax")
    s.answer(ws)
    settings.JOBS_WAKE = "inline"
    with django_capture_on_commit_callbacks(execute=True):
        act_on_overturn()
    assert [each.slice["domain"] for each in Recall.objects.order_by("id")] == ["legal", "tax"]
    assert not Routing.objects.filter(decision__grant__isnull=False).exists()
    assert Notice.objects.filter(kind="slice_failing", text__endswith="are recalled.").count() == 2


@pytest.mark.parametrize("reader", ["a page", "a job that fails"])
def test_the_sweep_closes_a_slice_whose_audits_were_counted_but_not_acted_on(
    reader, settings, django_capture_on_commit_callbacks, monkeypatch
):
    ws = s.audited_workspace()
    s.traffic(ws, wrong=12, domain="legal")
    s.answer(ws)
    if reader == "a page":
        with present_evidence(ws):
            pass
    else:
        with monkeypatch.context() as patch:
            patch.setattr(summary, "close_failing", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                close_at_once(ws)
    settings.JOBS_WAKE = "inline"
    with django_capture_on_commit_callbacks(execute=True):
        act_on_overturn()
    assert s.goes_to_people(ws, domain="legal")
    assert not Total.objects.filter(untested=True).exists()
