"""schemathesis sends generated requests, valid and not, to every route of our own schema."""

import copy
import re
from contextlib import suppress
from unittest import SkipTest

import pytest
import schemathesis
from django.core import signals
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.parameters import ParameterLocation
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
from review.browse.bulk import BulkRequest, start_action
from review.browse.saving import ViewRequest, save_view
from review.judges.queries import live_judge
from review.labels.models import Review
from review.labels.seats import claim_seat
from tests import builders as b
from tests.calibration.kinds.scenes import a_kind
from tests.calibration.quality.scenes import suspected_fall
from tests.judgegov.base.api.contract import served
from tests.review.suites.scenes import regressing

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
ABSENT = 987654
NAMED = {"judge": "other", "case": "1", "gold": "set", "gold_set": "set", "username": "everyone", "criterion": "safety"}
RATING = {"verdict": "pass", "reason": "It is right."}
# Valid bodies that chance would not find.
BODIES = {
    "POST cascades/": {"gold": "set", "stages": [{"judge": "live"}]},
    **{
        f"POST {route}/": {"filter": {"verdict": "pass"}}
        for route in ("case-counts", "case-exports", "routing/rule-forecasts")
    },
    "POST case-actions/": {"filter": {}, "action": "tag", "name": "odd"},
    "POST kinds/": {"name": "Curt"},
    "PATCH kinds/{id}/": {"name": "Curt"},
    "POST kinds/{id}/removals/": {"notes": []},
    "POST kinds/{id}/judge/": {},
    "POST notes/suggestions/": {"judge": "live"},
    "POST syncs/": {"name": "new", "tool": "mlflow", "url": "http://127.0.0.1"},
    "PATCH syncs/{name}/": {"pushes": True},
    "POST views/": {"filter": {}, "name": "Mine"},
    "POST risk-rules/": {"gold": "set"},
    **{f"POST judges/{{id}}/{route}": {"gold": "set"} for route in ("cut/", "improvements/", "improvements/estimate/")},
    "POST calibrations/{id}/misses/": {"case": "1"},
    "POST adjudications/{id}/": RATING,
    "POST assignments/{id}/rating/": RATING,
    "POST holds/": {"reference": "LIT-1", "cases": {"ids": ["1"]}},
    "POST erasures/": {"cases": {"ids": ["1"]}},
    "POST rights/": {"cases": {"ids": ["1"]}, "rights": ["gold"], "basis": "A contract."},
    "POST rights/withdrawals/": {"cases": {"ids": ["1"]}, "rights": ["gold"]},
    "POST criteria/draft/examples/": {"criterion": "safety", "score": 5, "why": "It is harmless.", "case": "1"},
    "PATCH privacy/{name}/": {"retain_until": "2999-06-23T07:39:20-19:10"},
    "POST judges/": {"name": "new", "provider": "recorded"},
    "POST team/": {"assignments": [{"judge": "other", "criterion": "safety"}]},
    "POST suites/{name}/inputs/": {"inputs": [{"input": "When?"}]},
    "POST suites/{name}/check/": {"a": "v1", "b": "v2"},
    "POST suites/{name}/reviews/": {"case": "v2-0"},
    "POST known-answers/": {"cases": ["1"]},
    "POST calibrations/": {"judge": "live", "gold": "set"},
    "POST recalls/": {"judge": "live", "reason": "Too kind."},
    "POST domain-limits/": {"username": "everyone", "domains": ["law"]},
}
# Routes that this scene gives nothing to do, and what they must say.
REFUSED = {
    **dict.fromkeys(["GET compare/", "POST compare/labels/"], "No case has the"),
    **dict.fromkeys(["POST judges/{id}/improvements/", "POST judges/{id}/improvements/estimate/"], "judgegov calls"),
    "POST cascades/": "A cascade needs",
    "GET cascades/next-judge/": "not a cascade",
    **dict.fromkeys(["POST kinds/{id}/assignments/", "POST kinds/{id}/calibration/"], "has no judge yet"),
    "POST kinds/{id}/judge/": "Name the model",
    "POST kinds/{id}/merge/": "kind",
    "POST notes/suggestions/": "judgegov calls",
    "GET rank/": "ranked from pairs",
    "GET suites/{name}/check/": "has sent no answers",
    "POST judges/{id}/cut/": "gives no confidence",
    "POST calibrations/{id}/misses/": "not among these misses",
    **dict.fromkeys(["GET check/report/", "POST check/report/"], "did not begin with"),
    "POST workspaces/": "Only a site admin",
    "POST cutovers/rollback/": "no promotion to roll back",
    "POST members/{username}/tokens/": "not an active pipeline account",
    "POST comparison/findings/": "do not differ",
    "POST cutovers/": "evidence has changed",
    "PUT fallback/": "is not pinned",
    "PUT fixed-set/": "at least 50 cases",
    "POST reopenings/{id}/": "can be reopened",
    "POST judge-trials/": "Name the model",
    **dict.fromkeys(["POST webhooks/", "POST syncs/", "GET syncs/{name}/sample/"], "address"),
    "PUT criteria/draft/": "between 1 and 30 criteria",
    "PUT assignments/{id}/rating/": "Give a verdict",
    **dict.fromkeys(["GET criteria/draft/", "DELETE criteria/draft/", "POST criteria/draft/publish/"], "no draft"),
    **dict.fromkeys(["GET restart/", "PUT restart/", "POST restart/audit/"], "not suspended"),
    **dict.fromkeys(["GET fixed-set/", "POST fixed-set/runs/", "POST regression-audits/"], "no fixed set"),
}


@pytest.fixture
def scene(db, settings):
    # Generated addresses are refused before any connection is made.
    settings.OUTBOUND_ALLOW = ["nowhere.invalid"]
    ws = b.workspace(slug="w")
    labels = [{"rater": "r1", "verdict": "pass"}, {"rater": "r2", "verdict": "fail"}]
    b.send(ws, [b.record("1", labels=labels[:1]), b.record(labels=labels), b.record(hard_types=["x"])], public="test")
    b.send(ws, [b.record(judgments=[{"judge": judge, "verdict": "pass"} for judge in ("live", "other")])])
    actor = b.member(ws, *Role, name="everyone")
    for name in ("second", "third"):  # Whoever asks for a review can't give it.
        b.member(ws, Role.REVIEWER, name=name)
    gold_set = ensure_set(actor=actor, workspace=ws, name="set", purpose="stress")
    version = admit(actor=actor, gold_set=gold_set).version
    suite = regressing(ws, public="test")
    targets = {
        **dict.fromkeys(["cases", "trails", "reveals", "reopenings", "privacy"], "1"),
        "workspaces": "w",
        "views": save_view(actor=actor, workspace=ws, request=ViewRequest(name="All", filter={})).pk,
        "case-actions": start_action(
            actor=actor, workspace=ws, request=BulkRequest(filter={}, action="tag", name="x")
        ).pk,
        "judges": live_judge(ws).pk,
        "gold-sets": gold_set.pk,
        "calibrations": calibrate(actor=actor, judge=live_judge(ws), version=version).pk,
        "assignments": claim_seat(actor=actor, workspace=ws).pk,
        "adjudications": Review.objects.get(state="adjudication").pk,
        "criteria": 1,
        "falls": suspected_fall(ws).pk,
        "kinds": a_kind(actor, ws).pk,
        "members": "everyone",
        "suites": suite.name,
        "syncs": ws.syncs.create(name="tool", tool="mlflow", url="http://127.0.0.1").name,
        "inputs": suite.inputs.earliest("id").pk,
    }
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)  # As Django's test client does, to stay in the test's transaction.
    token = create_token(actor=OPERATOR, user=actor.user, name="test")
    yield {"Authorization": f"Bearer {token}"}, targets
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def _aimed(targets):
    """The schema with real ids in its paths. Made-up ids and tokens would only ever test the 404 and the 401."""
    document = copy.deepcopy(served())
    document.pop("security", None)
    document["components"].pop("securitySchemes")
    paths, document["paths"] = document["paths"], {}
    for route, methods in paths.items():
        path = re.sub(r"([\w-]+)/\{\w+\}", lambda found: f"{found[1]}/{targets.get(found[1], ABSENT)}", route)
        document["paths"].setdefault(path, {}).update(methods)
        for method, operation in methods.items():
            operation.pop("security", None)
            operation["parameters"] = [each for each in operation.get("parameters", ()) if each["in"] != "path"]
            operation["x-name"] = (
                f"{method.upper()} {route.removeprefix('/api/v1/').removeprefix('workspaces/{workspace}/')}"
            )
    # Values borrowed from the source would change the requests with every edit of it.
    config = schemathesis.Config.from_dict({"analysis": {"constants": {"enabled": False}}})
    return schemathesis.openapi.from_dict(document, config=config)


def _exchanges(operation, mode, headers):
    exchanges = []

    def send(case):
        with transaction.atomic():
            exchanges.append((case, case.call_and_validate(app=operation.app, headers=headers, checks=CHECKS)))
            transaction.set_rollback(True)

    @settings(
        max_examples=3 if mode.is_positive else 2, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(operation.as_strategy(generation_mode=mode))
    def generate(case):
        for part in (case.query, case.body):
            if mode.is_positive and isinstance(part, dict):
                part.update({key: value for key, value in NAMED.items() if key in part})
        send(case)

    described = operation.definition.raw
    if described["parameters"] or "requestBody" in described:
        with suppress(Unsatisfiable, SkipTest):  # Nothing breaks a schema that takes any text.
            generate()
    elif mode.is_positive:
        send(operation.Case())
    if mode.is_positive and (body := BODIES.get(described["x-name"])):
        send(operation.Case(body=body, media_type="application/json"))
    return exchanges


def _faults(operation, headers):
    valid, invalid = (
        _exchanges(operation, mode, headers) for mode in (GenerationMode.POSITIVE, GenerationMode.NEGATIVE)
    )
    statuses = {answer.status_code for _, answer in valid}
    if str(ABSENT) in operation.path:
        if not statuses <= {400, 404}:
            yield f"answered {statuses} about something that does not exist"
    elif refusal := REFUSED.get(operation.definition.raw["x-name"]):
        if not any(answer.status_code < 300 or refusal in answer.text for _, answer in valid):
            yield f"never said {refusal!r}"
    elif not any(status < 300 for status in statuses):
        yield f"refused every valid request: {valid[-1][1].text[:200]}"
    for case, answer in invalid:
        body = case.meta.components.get(ParameterLocation.BODY)
        if body and body.mode.is_negative and case.body is not None and answer.status_code < 300:
            yield f"accepted {case.body!r:.200}, which {case.meta.phase.data.description}"


def test_every_route_serves_valid_requests_refuses_invalid_bodies_and_keeps_to_the_schema(scene):
    headers, targets = scene
    schema, failures = _aimed(targets), []
    schema.app = get_wsgi_application()
    for result in schema.get_all_operations():
        operation = result.ok()
        name = operation.definition.raw["x-name"]
        try:
            failures += [f"{name} {fault}" for fault in _faults(operation, headers)]
        except BaseException as error:
            failures.append(f"{name}: {error!r} {[str(each)[:500] for each in getattr(error, 'exceptions', ())]}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("body", ["false", "0", '""', "[]"])
def test_an_empty_value_is_no_empty_object(db, body):
    ws = b.workspace()
    client, path = b.api(b.member(ws, *Role)), f"/api/v1/workspaces/{ws.slug}/policies/routing/"
    assert client.patch(path, body, content_type="application/json").status_code == 400
    assert client.patch(path, "", content_type="application/json").status_code == 200
