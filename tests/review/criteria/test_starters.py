import pytest

from judgegov.base.access.models import User, Workspace
from review.criteria.queries import current_criteria
from review.criteria.starters import STARTERS
from review.criteria.table import default_table, dump_table, parse_table
from tests import builders as b


@pytest.mark.parametrize("starter", [each for each in STARTERS if each.table.criteria], ids=lambda starter: starter.key)
def test_each_criterion_has_a_counterexample_and_survives_its_file(starter):
    assert all(any(e.score < each.pass_mark for e in each.examples) for each in starter.table.criteria)
    assert parse_table(dump_table(starter.table)) == starter.table


def test_a_table_without_claims_is_written_as_it_always_was():
    assert '"claims"' not in default_table().model_dump_json()


@pytest.mark.django_db
def test_a_workspace_is_made_with_a_starter_that_fits_its_kind():
    admin = b.member(b.workspace(), "admin")
    User.objects.filter(pk=admin.user.pk).update(is_superuser=True)
    form, page = {"name": "Rag", "kind": "pairwise", "raters": 1, "starter": "grounded"}, b.browser(admin)
    assert "general, preference" in page.post("/workspaces/new/", form).text
    page.post("/workspaces/new/", {**form, "kind": "pointwise"})
    assert current_criteria(Workspace.objects.get(slug="rag")).table.asks_for_claims
    body = {"slug": "runs", "kind": "pointwise", "starter": "agent"}
    assert b.api(admin).post("/api/v1/workspaces/", body, content_type="application/json").status_code == 201
    assert "tool_use" in current_criteria(Workspace.objects.get(slug="runs")).table.by_key
