import pytest

from calibration.trust.actions import add_to_scope
from calibration.trust.basis import current_basis
from calibration.trust.tasks import check_lineages
from judgegov.base.access.roles import OPERATOR
from judgegov.base.inbox.models import Notice
from review.routing.models import Routing
from tests import builders as b
from tests.calibration.trust import scenes as s


@pytest.mark.parametrize(
    ("model", "as_routed", "changed"),
    [("openai/qwen3-32b", ["openai"], True), ("kimi-k2", ["moonshot"], False), ("gpt-4o", ["openai"], False)],
)
def test_a_release_that_reads_a_model_differently_changes_the_rules_openly(model, as_routed, changed):
    ws = s.audited_workspace(require_certified=True)
    b.member(ws, "risk_owner")
    s.declare(ws, domain="billing")
    s.audit(ws, 79, domain="billing", model=model)
    add_to_scope(actor=OPERATOR, certificate=s.certificates_of(ws).get())
    Routing.objects.update(lineages=as_routed)
    check_lineages()
    check_lineages()
    assert s.goes_to_people(ws, domain="billing") == changed
    assert Notice.objects.filter(kind="lineages_changed").count() == changed
    assert bool(current_basis(ws).first_version) == changed
