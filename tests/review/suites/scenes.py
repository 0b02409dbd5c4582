"""Short ways to send a suite's releases and check them."""

from judgegov.base.access.roles import OPERATOR
from review.suites.checking import SuiteCheckRequest, run_check
from review.suites.queries import find_suite
from tests import builders as b


def answer(release, number, text="Right", verdict="pass", **fields):
    """With no verdict, it has no judgment."""
    judgments = [{"judge": "live", "verdict": verdict, "reason": f"It deserves a {verdict}."}] if verdict else []
    given = {"input": f"Question {number}", "answer": f"{text} answer {number}", "judgments": judgments}
    return {"id": f"{release}-{number}", "suite": "smoke", "release": release, **given, **fields}


def release(name, size, broken=0, verdict="fail", **fields):
    """Its first answers are the broken ones."""
    return [answer(name, n, "Wrong", verdict, **fields) if n < broken else answer(name, n) for n in range(size)]


def check(ws, before, after, actor=OPERATOR, **more):
    return run_check(actor=actor, suite=find_suite(ws, "smoke"), request=SuiteCheckRequest(a=before, b=after, **more))


def with_people(ws):
    return sorted(ws.reviews.backlog().values_list("case__external_id", flat=True))


def regressing(ws, **options):
    b.send(ws, release("v1", 3) + release("v2", 3, broken=2), **options)
    return find_suite(ws, "smoke")
