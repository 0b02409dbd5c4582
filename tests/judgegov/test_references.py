import inspect
import re

from judgegov.base.api.views import WorkspaceView
from tests.judgegov import references


def test_the_generated_pages_are_up_to_date():
    stale = [page.name for page, fresh in references.fresh_pages() if page.read_text() != fresh]
    assert stale == [], "Run `python -m tests.judgegov.references`."


def test_exactly_the_variables_that_are_read_are_described():
    code = references.VARIABLE.sub("", "\n".join(references.sources()))
    described = references.variables().keys() - {"DATABASE_URL", "CELERY_BROKER_URL"}
    assert described == set(re.findall(r"JUDGEGOV_[A-Z_]+", code))


def test_every_route_has_a_description_of_its_own():
    lines = (references.ROOT / "docs/routes.md").read_text().splitlines()
    assert [line for line in lines if inspect.getdoc(WorkspaceView) in line] == []
