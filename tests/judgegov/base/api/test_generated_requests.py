"""schemathesis sends generated requests, valid and not, to every route of our own schema."""

import re

import pytest
import schemathesis
from django.core import signals
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from calibration.gold.admission import admit, ensure_set
from calibration.runs.actions import calibrate
from judgegov.base.access.models import Role
from judgegov.base.access.roles import OPERATOR
from judgegov.base.access.tokens import create_token
from review.judges.queries import live_judge
from review.labels.models import Review
from review.labels.seats import claim_seat
from tests import builders as b
from tests.judgegov.base.api.contract import served

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
SHARDS = 4


@pytest.fixture
def scene(db, settings):
    # Generated addresses are refused before any connection is made.
    settings.OUTBOUND_ALLOW = ["nowhere.invalid"]
    ws = b.workspace(slug="w")
    labels = [{"rater": "r1", "verdict": "pass"}, {"rater": "r2", "verdict": "fail"}]
    b.send(ws, [b.record("1", labels=labels[:1]), b.record(labels=labels), b.record(hard_types=["x"])], public="test")
    actor = b.member(ws, *Role, name="everyone")
    gold_set = ensure_set(actor=actor, workspace=ws, name="set", purpose="stress")
    version = admit(actor=actor, gold_set=gold_set).version
    targets = {
        **dict.fromkeys(["cases", "trails", "reveals", "reopenings"], "1"),
        "judges": live_judge(ws).pk,
        "gold-sets": gold_set.pk,
        "calibrations": calibrate(actor=actor, judge=live_judge(ws), version=version).pk,
        "assignments": claim_seat(actor=actor, workspace=ws).pk,
        "adjudications": Review.objects.get(state="adjudication").pk,
        "criteria": 1,
        "members": "everyone",
    }
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)  # As Django's test client does, to stay in the test's transaction.
    token = create_token(actor=OPERATOR, user=actor.user, name="test")
    yield {"Authorization": f"Bearer {token}"}, targets
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def _aim_at_what_exists(case, targets):
    """A made-up id would only ever test the 404."""
    for collection, parameter in re.findall(r"([\w-]+)/\{(\w+)\}", case.path):
        if collection in targets:
            case.path_parameters[parameter] = targets[collection]


@pytest.mark.parametrize("shard", range(SHARDS))
def test_no_request_gives_a_server_error_or_an_answer_outside_the_schema(scene, shard):
    schema, application = schemathesis.openapi.from_dict(served()), get_wsgi_application()
    schema.app, failures = application, []
    headers, targets = scene
    for result in list(schema.get_all_operations())[shard::SHARDS]:
        operation = result.ok()
        for mode in schemathesis.GenerationMode:

            @settings(max_examples=4, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
            @given(operation.as_strategy(generation_mode=mode))
            def send(case):
                if "workspace" in (case.path_parameters or {}):
                    case.path_parameters["workspace"] = "w"
                    _aim_at_what_exists(case, targets)
                with transaction.atomic():
                    case.call_and_validate(app=application, headers=headers, checks=CHECKS)
                    transaction.set_rollback(True)

            try:
                send()
            except BaseException as error:
                failures.append(
                    f"{operation.label}: {error!r} {[str(each)[:500] for each in getattr(error, 'exceptions', ())]}"
                )
    assert not failures, "\n".join(failures)
