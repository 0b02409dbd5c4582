import json
from collections import Counter
from typing import get_args

import pytest
import schemathesis
from drf_spectacular.drainage import GENERATOR_STATS
from pydantic import BaseModel

from judgegov.base.policies.schema import Policy
from tests.judgegov.base.api.contract import PROMISED, breaks, served

CASES = "/api/v1/workspaces/{workspace}/cases/"


def test_the_api_keeps_what_the_committed_schema_promises():
    promised = json.loads(PROMISED.read_text())
    assert breaks(promised, served()) == []
    assert served() == promised, "Update it: python -m tests.judgegov.base.api.contract"


def test_the_schema_is_valid_and_complete():
    schemathesis.openapi.from_dict(served()).validate()
    assert not GENERATOR_STATS, "`judgegov spectacular` prints what it could not describe."
    assert CASES in served()["paths"]


def test_no_two_shapes_share_a_name():
    """The schema would silently keep one of them."""

    def descendants(base):
        return {kind for child in base.__subclasses__() for kind in {child, *descendants(child)}}

    def with_parts(kind, seen=frozenset()):
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel) and kind not in seen
        inner = [field.annotation for field in kind.model_fields.values()] if is_model else get_args(kind)
        found = {kind} if is_model else set()
        return found.union(*(with_parts(each, seen | found) for each in inner))

    shapes = served()["components"]["schemas"]
    in_the_api = [kind for kind in descendants(BaseModel) if ".api" in kind.__module__ or issubclass(kind, Policy)]
    names = Counter(kind.__name__ for kind in {part for kind in in_the_api for part in with_parts(kind)})
    assert [name for name, count in names.items() if count > 1 and name in shapes] == []


@pytest.mark.parametrize(
    ("change", "is_a_break"),
    [
        (lambda paths, shapes: paths.pop(CASES), True),
        (lambda paths, shapes: paths[CASES]["get"]["parameters"].pop(), True),
        (lambda paths, shapes: shapes["CaseStatus"]["properties"].pop("outcome"), True),
        (lambda paths, shapes: shapes["CaseStatus"]["properties"]["id"].update(type=["string", "null"]), True),
        (lambda paths, shapes: shapes["CaseRecord"].update(required=["domain"]), True),
        (lambda paths, shapes: shapes["CaseRecord"]["properties"].update(new={"type": "string"}), False),
        (lambda paths, shapes: shapes["CaseStatus"]["properties"].update(new={"type": ["string", "null"]}), False),
    ],
)
def test_the_check_tells_a_break_from_an_addition(change, is_a_break):
    changed = served()
    change(changed["paths"], changed["components"]["schemas"])
    assert bool(breaks(served(), changed)) == is_a_break
