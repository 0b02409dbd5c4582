"""What the walk gives each step to do. A function here runs first, untimed, and is rolled back with its step."""

from collections.abc import Callable, Mapping
from itertools import cycle, islice, permutations
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile

from benchmarks.walk.scene import Scene
from benchmarks.walk.texts import CHINESE, LATIN, THAI, chats, sentences
from calibration.bias.actions import start_bias_audit
from calibration.gold.admission import admit, ensure_set
from calibration.gold.queries import find_version
from calibration.governance.restart import suspend_by_owner
from calibration.risk.actions import fit_risk_rule
from calibration.risk.report import RiskRequest
from calibration.runs.actions import request_calibration
from calibration.tuning.improving import ImproveRequest, plan_improvement, start_improvement
from judgegov.base.access.actions import set_roles
from judgegov.base.jobs.actions import add_job
from judgegov.base.jobs.models import Job
from review.browse.bulk import BulkRequest, start_action
from review.calls.batches import start_run
from review.criteria.actions import move_criterion
from review.imports import uploads
from review.labels.seats import claim_seat
from review.notes.suggesting import MOST_FOR_A_MODEL, ask_model
from review.privacy.retention import place_hold
from review.privacy.selection import Selection
from review.routing.asking import put_to_people
from review.routing.policy import RoutingPolicy
from review.teams.earlier import plan_for_earlier_cases
from tests import builders as b

A_CHAT = "chat-pass-1"
ONE_CHAT, EVERY_CASE = {"cases": {"ids": [A_CHAT]}}, {"cases": {"everything": True}}
RELEASES, BETTER = {"a": "r1", "b": "r2"}, {"judge": "better"}
RATING = {"verdict": "pass", "reason": "It is right."}


class Ask(NamedTuple):
    body: Any = {}
    query: Mapping[str, Any] = {}
    ids: Mapping[str, Any] = {}  # In place of the scene's.
    headers: Mapping[str, str] = {}


Errand = Ask | Callable[[Scene], Ask]


def _chat_ids(scene: Scene) -> list[int]:
    return list(scene.chats.values_list("pk", flat=True))


def _file_of_chats(scene: Scene) -> bytes:
    """A tenth as many as the workspace has."""
    return b"\n".join(map(orjson.dumps, chats(scene.size, scene.size // 10)))


def _in_a_seat(body: Any = None) -> Errand:
    def errand(scene: Scene) -> Ask:
        put_to_people(scene.workspace, _chat_ids(scene)[-50:], "audit")
        seat = claim_seat(actor=scene.actor("reviewer"), workspace=scene.workspace)
        assert seat
        return Ask(body or {}, ids={"assignments": seat.pk, "rate": seat.pk})

    return errand


def _with_a_draft(body: Any = None) -> Errand:
    def errand(scene: Scene) -> Ask:
        move_criterion(actor=scene.actor(), workspace=scene.workspace, key="safety", by=1)
        return Ask(body or {})

    return errand


def _with_large_gold(then: Any) -> Any:
    """The set `audited` holds every chat that people have labelled."""

    def errand(scene: Scene) -> Any:
        actor, workspace = scene.actor(), scene.workspace
        admit(actor=actor, gold_set=ensure_set(actor=actor, workspace=workspace, name="audited", purpose="stress"))
        return then(scene) if callable(then) else then

    return errand


def _risk_rule(scene: Scene) -> int:
    return fit_risk_rule(actor=scene.actor(), workspace=scene.workspace, request=RiskRequest()).pk


def _hold(scene: Scene) -> Ask:
    selection = Selection(domain="legal")
    hold = place_hold(actor=scene.actor(), workspace=scene.workspace, reference="LIT-1", selection=selection)
    return Ask(ids={"holds": hold.pk})


def _suspended(body: Any = None) -> Errand:
    def errand(scene: Scene) -> Ask:
        suspend_by_owner(actor=scene.actor(), workspace=scene.workspace, reason="A complaint.")
        return Ask(body or {})

    return errand


def _pairs(scene: Scene) -> Ask:
    """Another workspace, with a tenth as many short pairs from five models."""
    workspace = b.workspace("pairwise")
    set_roles(actor=b.OPERATOR, workspace=workspace, user=scene.actor().person, roles=["admin"])
    games = islice(cycle(permutations("vwxyz", 2)), scene.size // 10)
    b.send(workspace, [b.pair(model_a=first, model_b=second) for first, second in games])
    return Ask(ids={"workspaces": workspace.slug})


def _of_called_judge(body: Any = None) -> Errand:
    return lambda scene: Ask(body or {}, ids={"judges": scene.ids["called"]})


def _open_reviews(scene: Scene) -> list[int]:
    return list(scene.workspace.reviews.filter(state="open").values_list("pk", flat=True)[:100])


def _import(scene: Scene) -> Job:
    actor, workspace = scene.actor(), scene.workspace
    upload = uploads.receive(
        actor=actor, workspace=workspace, files=[SimpleUploadedFile("chats.jsonl", _file_of_chats(scene))]
    )
    return _started(uploads.start(actor=actor, workspace=workspace, upload_id=upload.pk, dry_run=False).job)


def _evidence_pack(scene: Scene) -> str:
    path = f"/api/v1/workspaces/{scene.workspace.slug}/evidence-pack/"
    Path("pack.zip").write_bytes(b.api(scene.actor()).get(path, {"judge": "live"}).getvalue())
    return "pack.zip"


def _import_command(scene: Scene) -> str:
    Path("chats.jsonl").write_bytes(_file_of_chats(scene))
    return "chats.jsonl"


def _fewer_raters(scene: Scene) -> Job:
    b.set_policy(scene.workspace, RoutingPolicy, raters=3)
    put_to_people(scene.workspace, _chat_ids(scene), "audit")
    b.set_policy(scene.workspace, RoutingPolicy, raters=1)
    return add_job(scene.actor(), scene.workspace, "fewer_raters", "Lowering")


def _with_notes(then: Any) -> Any:
    def errand(scene: Scene) -> Any:
        labels = ({"rater": "one", "verdict": "fail", "reason": each} for each in sentences(LATIN)[:MOST_FOR_A_MODEL])
        b.send(scene.workspace, [b.record(labels=[each]) for each in labels], public="Made up")
        return then(scene) if callable(then) else then

    return errand


def _improvement(scene: Scene) -> Job:
    request = ImproveRequest(gold="set", max_calls=400)
    planned, _ = plan_improvement(actor=scene.actor(), judge=scene.judge("called"), request=request)
    return _started(start_improvement(actor=scene.actor(), improvement=planned).job)


def _started(job: Job | None) -> Job:
    assert job
    return job


def _searches() -> dict[str, Errand]:
    """For a word that most cases of that script have, and for a passage that few have."""
    found: dict[str, Errand] = {}
    for name, script in {"Latin": LATIN, "Chinese": CHINESE, "Thai": THAI}.items():
        sentence = sentences(script)[0].removesuffix(".")
        found[f"a word in {name}"] = Ask(query={"q": sentence.split()[0] if script == LATIN else sentence[:3]})
        found[f"a passage in {name}"] = Ask(query={"q": sentence})
    return found


ROUTES: dict[str, Errand] = {
    **dict.fromkeys(["GET releases/ (page)", "GET compare/ (API)"], Ask(query=RELEASES)),
    "GET suites/*/check/ (API)": Ask(query={"a": "v1", "b": "v2"}),
    **dict.fromkeys(
        ["GET comparison/ (API)", "GET evidence-pack/ (API)", "GET vendor-terms/ (API)"], Ask(query=BETTER)
    ),
    "GET judges/*/limits/ (page)": _of_called_judge(),
    **dict.fromkeys(
        ["POST judges/*/improvements/ (API)", "POST judges/*/improvements/estimate/ (API)"],
        _of_called_judge({"gold": "set"}),
    ),
    "GET /metrics (page)": lambda scene: Ask(headers={"Authorization": f"Bearer {settings.METRICS_TOKEN}"}),
    "GET rank/ (API)": _pairs,
    "GET restart/ (API)": _suspended(),
    "PUT restart/ (API)": _suspended({"cause": "The prompt was cut.", "judge": "live", "impacts": ["low"]}),
    "GET risk-rules/*/ (API)": lambda scene: Ask(ids={"risk-rules": _risk_rule(scene)}),
    "GET trust/risk/*/ (page)": lambda scene: Ask(ids={"risk": _risk_rule(scene)}),
    "POST holds/*/release/ (API)": _hold,
    "POST notes/suggestions/ (API)": _with_notes(Ask({"judge": "called"})),
    "POST calibrations/ (API)": _with_large_gold(Ask({"judge": "better", "gold": "audited"})),
    "POST risk-rules/ (API)": Ask(),
    "POST /api/v1/workspaces/ (API)": Ask({"slug": "new", "kind": "pointwise"}),
    **dict.fromkeys(["GET rate/*/ (page)", "GET assignments/*/ (API)", "DELETE assignments/*/ (API)"], _in_a_seat()),
    "POST assignments/*/heartbeat/ (API)": _in_a_seat(),
    **dict.fromkeys(["POST assignments/*/rating/ (API)", "PUT assignments/*/draft/ (API)"], _in_a_seat(RATING)),
    **dict.fromkeys(
        ["POST assignments/*/flag/ (API)", "POST assignments/*/skip/ (API)"], _in_a_seat({"reason": "It is unclear."})
    ),
    **dict.fromkeys(
        ["GET criteria/draft/ (API)", "DELETE criteria/draft/ (API)", "POST criteria/draft/publish/ (API)"],
        _with_a_draft(),
    ),
    "POST cases/ (API)": lambda scene: Ask(list(chats(scene.size, 1))),
    "POST erasures/ (API)": Ask(ONE_CHAT),
    "POST holds/ (API)": Ask(ONE_CHAT | {"reference": "LIT-1"}),
    "POST rights/ (API)": Ask(EVERY_CASE | {"rights": ["training"], "basis": "A contract."}),
    "POST rights/withdrawals/ (API)": Ask(ONE_CHAT | {"rights": ["gold"]}),
    "PUT retention/ (API)": Ask({"policy": {"retention_days": 3000}}),
    "PUT gold-sets/*/retention/ (API)": Ask({"days": 3000}),
    "POST routing/wider-sample/ (API)": Ask({"probability": 0.1}),
    **dict.fromkeys(["POST audit-plan/preview/ (API)", "POST audit-plan/ (API)"], Ask({"hours_per_week": 5})),
    "POST compare/labels/ (API)": Ask(RELEASES | {"margin": 0.001}),
    "POST domain-limits/ (API)": lambda scene: Ask(
        {"username": scene.actor("reviewer").person.username, "domains": ["legal"]}
    ),
    "PUT members/*/ (API)": Ask({"roles": ["auditor"]}),
    "POST gold-sets/ (API)": Ask({"name": "new", "purpose": "stress"}),
    "POST gold-disputes/ (API)": Ask({"case": "gold-21", "reason": "I read it differently."}),
    "POST known-answers/ (API)": Ask({"sample": 5}),
    "POST queue/priority/ (API)": lambda scene: Ask({"reviews": _open_reviews(scene), "priority": 1}),
    "POST queue/assignee/ (API)": lambda scene: Ask({"reviews": _open_reviews(scene), "assignee": None}),
    "POST recalls/*/rulings/ (API)": Ask({"reason": "It was right.", "rescorer": "better"}),
    "POST regression-audits/ (API)": Ask({"judge": "live"}),
    "POST slices/ (API)": Ask({"slice": {"domain": "loans"}}),
    "POST suspension/ (API)": Ask({"reason": "It is too kind."}),
    "POST judges/*/cut/ (API)": _with_large_gold(Ask({"gold": "audited"})),
    "POST judges/*/bias-audits/ (API)": Ask({"kind": "lineage"}),
    "PUT fixed-set/ (API)": Ask({"gold": "set"}),
    "POST adjudications/*/conflict/ (API)": Ask({"reason": "I wrote it."}),
    "POST agreement/tasks/*/close/ (API)": Ask({"finding": "The criteria were unclear."}),
    "POST invitations/ (API)": Ask({"roles": ["reviewer"]}),
}
# More ways to ask a route, which are timed beside the usual one.
VARIANTS: dict[str, dict[str, Errand]] = {
    "GET cases/ (page)": _searches(),
    "GET trust/cases/ (page)": {
        f"{part} of Home's bar": Ask(query={"decider": part}) for part in ("proven", "unproven", "people")
    },
    "POST erasures/ (API)": {"a domain": Ask({"cases": {"domain": "legal"}})},
    "POST holds/ (API)": {"every case": Ask(EVERY_CASE | {"reference": "LIT-1"})},
    "POST rights/withdrawals/ (API)": {"every case": Ask(EVERY_CASE | {"rights": ["export"]})},
}
COMMANDS: dict[str, str | Callable[[Scene], str]] = {
    "calibrate": _with_large_gold("--judge better --gold audited"),
    "compare": "r1 r2",
    "evidence pack": "--judge live --output pack.zip",
    "evidence verify": _evidence_pack,
    "export": "--output cases.jsonl",
    "gold admit": "--gold audited --purpose stress",
    "import": _import_command,
    "judge assign": "twin --criterion safety",
    "judge cascade": _with_large_gold("cheap --gold audited --stage twin=1 --stage better=5"),
    "judge cut": _with_large_gold("better --gold audited"),
    "judge improve": "called --gold set --dry-run",
    "quality": "--by week",
    "suite check": lambda scene: f"{scene.suite.name} v1 v2",
}
JOBS: dict[str, Callable[[Scene], Job]] = {
    "calls": lambda scene: (
        start_run(
            actor=scene.actor(),
            judge=scene.judge("called"),
            case_ids=_chat_ids(scene)[: scene.size // 100],
            purpose="benchmark",
        ).job
    ),
    "import": _import,
    "bulk_action": lambda scene: (
        start_action(
            actor=scene.actor(), workspace=scene.workspace, request=BulkRequest(filter={}, action="tag", name="all")
        ).job
    ),
    "calibration": lambda scene: (
        request_calibration(
            actor=scene.actor(), judge=scene.judge("called"), version=find_version(scene.workspace, "set")
        ).job
    ),
    "grouping": _with_notes(lambda scene: ask_model(actor=scene.actor(), judge=scene.judge("called"))),
    "bias_audit": lambda scene: _started(
        start_bias_audit(
            actor=scene.actor(),
            judge=scene.judge("called"),
            kind="length",
            gold_version=find_version(scene.workspace, "set"),
        ).job
    ),
    "fewer_raters": _fewer_raters,
    "wider_sample": lambda scene: add_job(
        scene.actor(), scene.workspace, "wider_sample", "Widening", total=scene.size, arguments={"probability": 0.2}
    ),
    "earlier_cases": lambda scene: _started(
        plan_for_earlier_cases(scene.actor(), scene.workspace, [scene.judge("live")])
    ),
    "improvement": _improvement,
}
