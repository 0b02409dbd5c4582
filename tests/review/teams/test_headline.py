import pytest

from tests import builders as b
from tests.review.teams import scenes as s

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(("stamps", "named"), [([], False), (["tone"], True)])
def test_the_headline_names_a_failing_judge_whose_criterion_is_not_critical(stamps, named):
    ws = s.team_workspace(provisional=True)
    b.send(ws, [s.record(s.named("tone"), stamps=stamps, labelled=True) for _ in range(12)])
    found = s.reported(ws)
    assert (found.criteria["tone"].state == "failing") is named
    assert ("Tone" in found.statement.headline) is named
