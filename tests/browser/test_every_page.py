"""One instance of every page that routes.txt lists, and the sign-in pages, checked by axe in both themes."""

import re

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.core.files.uploadedfile import SimpleUploadedFile

from calibration.agreement.actions import open_tasks
from calibration.agreement.checks import add_known_answers
from calibration.bias.actions import start_bias_audit
from calibration.gold.disputes import dispute
from calibration.governance.recalls import recall
from calibration.kinds.actions import KindJudgeRequest, make_judge
from calibration.runs.actions import request_calibration
from calibration.tuning.improving import ImproveRequest, plan_improvement, start_improvement
from judgegov.base.access.invitations import invite
from judgegov.base.access.models import Role, User
from judgegov.webhooks.actions import add_webhook
from judgegov.webhooks.models import Topic
from review.browse.bulk import BulkRequest, start_action
from review.calls.models import Call
from review.cases.queries import find_case
from review.criteria.actions import move_criterion, publish
from review.imports.uploads import receive
from review.labels.models import Review
from review.labels.seats import claim_seat
from tests import builders as b
from tests.calibration.bias.scenes import FAST, settled
from tests.calibration.gold.scenes import gold, labelled
from tests.calibration.governance.scenes import Scene, truth
from tests.calibration.kinds.scenes import a_kind
from tests.calibration.quality.scenes import suspected_fall
from tests.calibration.trust import scenes as trust
from tests.judgegov.test_routes import listed
from tests.judging import called_judge
from tests.review.suites.scenes import regressing
from tests.vendor import Vendor

pytestmark = pytest.mark.browser

NOT_HTML = re.compile(r"^/(api/(v1|schema)/|healthz|readyz|metrics)|(download|checkpoint|number>/export)/$|/media/")
# Parts of the case list, which are checked within it.
FRAGMENTS = re.compile(r"/cases/(count|filters|<int:pk>/panel)/$")
# Each sends the browser on to, or is a second address of, a page that is checked under its own route.
ALIASES = re.compile(
    r"^/$|workspace>/(policies/|(check/|notes/|notes/kinds/<int:pk>/)?rate/(last/)?|criteria/<int:number>/"
    r"|trust/risk/<int:pk>/|judges/(judgments/.*|<int:pk>/(calibrate|audits)/))?$"
)
SIGNED_OUT = ["login/", "signup/", "password/reset/", "password/reset/done/", "password/reset/key/1-spent/"]
SIGNED_IN = ["reauthenticate/", "password/change/", "email/", "2fa/", "2fa/totp/activate/", "logout/"]
# axe's time goes on contrast, text by text. The sidebar and a table's later rows would only repeat earlier findings.
DROP_REPEATS = "document.querySelectorAll('.rail nav, tbody tr:nth-child(n+4)').forEach(each => each.remove())"
# So would most of the API reference's hundreds of cards, which take as long as all other pages together.
THIN_CARDS = "document.querySelectorAll('section.card:not(:nth-of-type(20n+1))').forEach(each => each.remove())"


def history(vendor):
    """A workspace with one of everything. Returns its owner, a reviewer, and what follows each word of a path."""
    scene = Scene(audit_rate=1)
    ws, live, better = scene.ws, scene.judge("live"), scene.judge("better")
    owner = b.member(ws, *(set(Role) - {Role.REVIEWER}))
    User.objects.filter(pk=owner.user.pk).update(is_superuser=True)
    scene.traffic(10, ["live", "better"], rights=["gold"])
    scene.review()
    suite = regressing(ws)
    scene.calibrate("live")
    calibration, certificate = scene.calibrate("better"), trust.certify(ws, 96, domain="billing")
    audit = scene.ready_to_sign(lambda case: "pass" if case.domain == "billing" else truth(case)).audit
    recalled = recall(actor=owner, judge=live, reason="Too kind.", slice_={"outcome": "fail"})

    called, few = called_judge(ws, vendor, limits=FAST), gold(ws, [labelled("few", "fail")], name="few")
    bias = start_bias_audit(actor=owner, judge=called, kind="length", gold_version=few)
    settled(bias)
    waiting = request_calibration(actor=owner, judge=called, version=scene.version)

    planned, _ = plan_improvement(actor=owner, judge=called, request=ImproveRequest(gold=scene.version.gold_set.name))

    splits = [[{"rater": "x", "verdict": "pass"}, {"rater": "y", "verdict": other}] for other in ["pass", "fail"] * 10]
    b.send(ws, [b.record(f"law-{n}", labels=each, input="Write to d@example.com") for n, each in enumerate(splits)])
    apart = [{"judge": "live", "verdict": "fail"}, {"judge": "better", "verdict": "pass"}]
    b.send(ws, [b.record("apart", judgments=apart)])
    dispute(actor=owner, case=find_case(ws, "gold-20"), reason="I read it differently.")
    add_known_answers(actor=owner, workspace=ws, sample=1)
    kind = a_kind(owner, ws, gold="rudeness", purpose="stress")
    make_judge(actor=owner, kind=kind, request=KindJudgeRequest(like="called", critical=False))
    move_criterion(actor=owner, workspace=ws, key="safety", by=-1)
    publish(actor=owner, workspace=ws)

    split = Review.objects.filter(state="adjudication").earliest("id")
    file = SimpleUploadedFile("cases.csv", b"input,answer\nWhen?,At nine\n")
    ids = {
        "w": ws.slug,
        "actions": start_action(actor=owner, workspace=ws, request=BulkRequest(filter={}, action="untag", name="x")).pk,
        "adjudicate": split.pk,
        "audits": audit.pk,
        "bias": bias.pk,
        "calibrations": calibration.pk,
        "called": called.pk,
        "calls": Call.objects.exclude(finished_at=None).earliest("id").pk,
        "cases": find_case(ws, "gold-1").pk,
        "certificates": certificate.pk,
        "criteria": 2,
        "differences": find_case(ws, "apart").pk,
        "dispute": find_case(ws, "gold-1").pk,
        "edit": "safety",
        "examples": find_case(ws, "gold-1").pk,
        "falls": suspected_fall(ws).pk,
        "gold": scene.version.gold_set_id,
        "import": receive(actor=owner, workspace=ws, files=[file]).pk,
        "improvements": start_improvement(actor=owner, improvement=planned).pk,
        "jobs": waiting.job_id,
        "join": invite(actor=owner, workspace=ws, roles=["reviewer"]).split("/")[-2],
        "judges": better.pk,
        "kinds": kind.pk,
        "members": scene.reviewer.user.pk,
        "policies": "routing",
        "rate": claim_seat(actor=scene.reviewer, workspace=ws).pk,
        "recalls": recalled.pk,
        "requests": waiting.pk,
        "suites": suite.pk,
        "syncs": ws.syncs.create(name="tool", tool="mlflow", url=vendor.url, key_variable="UNLISTED").name,
        "tasks": open_tasks(ws)[0].pk,
        "webhooks": add_webhook(actor=owner, workspace=ws, url=vendor.url, topics=Topic.values).pk,
    }
    return owner, scene.reviewer, ids


def test_axe_reports_nothing_on_any_page(page, live_server, violations):
    with Vendor(lambda shown: "pass") as vendor:
        owner, reviewer, ids = history(vendor)
    visits = {None: [f"/accounts/{path}" for path in SIGNED_OUT], owner: [f"/accounts/{path}" for path in SIGNED_IN]}
    visits[reviewer] = []
    for route, rules in listed().items():
        is_a_page = not any(kind.search(route) for kind in (NOT_HTML, FRAGMENTS, ALIASES))
        if "GET" in rules and route != "/accounts/" and is_a_page:
            path = re.sub(r"(\w+)/<[^>]+>", lambda found: f"{found[1]}/{ids[found[1]]}", route)
            path = path.replace(f"judges/{ids['judges']}/limits", f"judges/{ids['called']}/limits")
            path = path.replace("trust/cases/", f"trust/cases/?certificate={ids['certificates']}")
            visits[{"anyone": None, "rate": reviewer}.get(rules["GET"], owner)].append(path)

    problems = []
    page.add_init_script(AXE_SCRIPT)  # Sent and compiled once for all the pages.
    for person, paths in visits.items():
        for path in paths:
            if person:  # Afresh, because signing pages ask for a recent sign-in.
                cookies = b.browser(person).cookies.values()
                page.context.add_cookies([{"name": c.key, "value": c.value, "url": live_server.url} for c in cookies])
            response = page.goto(path)
            if response.status != 200 or not page.url.endswith(path):
                problems.append(f"{path} was not reached: {response.status} at {page.url}")
            if path != paths[-1]:
                page.evaluate(DROP_REPEATS)
            if path == "/api/docs/":
                page.evaluate(THIN_CARDS)
            problems += violations()
    assert problems == [], "\n".join(problems)
