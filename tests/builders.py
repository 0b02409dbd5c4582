"""Short ways to set a scene. Everything goes through the product's own actions."""

import json
import re
import time
from itertools import count

from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.test import Client

from judgegov.base.access.actions import add_user, set_roles
from judgegov.base.access.roles import OPERATOR, Actor, Channel
from judgegov.base.access.tokens import create_token
from judgegov.base.policies.actions import revise
from judgegov.base.policies.queries import current
from judgegov.workspaces.actions import create_workspace
from review.authority.gate import admit
from review.authority.grounds import Grounds
from review.cases.parsing import RawRow
from review.cases.queries import find_case
from review.cases.records import LabelRecord
from review.criteria.queries import current_criteria
from review.imports.actions import import_records
from review.imports.options import ImportOptions
from review.labels.seats import claim_seat
from review.rating.actions import submit_rating
from review.routing.policy import RoutingPolicy

PASSWORD = "correct horse battery"
_numbers = count(1)
PBKDF2PasswordHasher.iterations = 1  # For scenes set on a real installation, which has the real hasher.


def workspace(kind="pointwise", *, slug=None, judge="live", table=None, provisional=True, **routing):
    """No case is drawn for audit unless `audit_rate` says so, and the judge is trusted unless `provisional` is off."""
    policy = RoutingPolicy(**{"audit_rate": 0, **routing})
    slug = slug or f"w{next(_numbers)}"
    trust = {"judge": judge, "provisional": provisional and bool(judge)}
    return create_workspace(actor=OPERATOR, slug=slug, kind=kind, table=table, policy=policy, **trust)


def activate(judge):
    """An active grant, as after a calibration on which the judge had 30 failures and 30 good answers right."""
    terms = {"road": "calibration", "kind": "active", "grounds": Grounds(labels=(30, 0, 30, 0)), "error_limit": 0.1}
    return admit(actor=OPERATOR, judge=judge, **terms)


def show_failures(ws, judge="live"):
    """Gold cases on which the judge is seen to catch failures, for scenes whose traffic has none."""
    records = [
        record(judgments=[{"judge": judge, "verdict": verdict}], labels=[{"rater": "one", "verdict": verdict}])
        for verdict in ["pass", "fail"] * 8
    ]
    send(ws, records, gold="known-failures", purpose="stress", public="made up")


def set_policy(ws, kind, **changes):
    revise(actor=OPERATOR, workspace=ws, policy=kind(**{**current(ws, kind).model_dump(), **changes}))


def member(ws, *roles, name=None):
    """An actor in a browser who has just signed in."""
    user = add_user(actor=OPERATOR, username=name or f"{'-'.join(roles)}-{next(_numbers)}", password=PASSWORD)
    set_roles(actor=OPERATOR, workspace=ws, user=user, roles=roles)
    return Actor(user, Channel.BROWSER, recently_authenticated=True)


class Browser(Client):
    """A page's `text` has its spacing collapsed, as on screen, so that no test depends on where a template wraps."""

    def request(self, **request):
        response = super().request(**request)
        if not response.streaming and response.get("Content-Type", "").startswith("text/html"):
            response.text = re.sub(r"\s+(?=>)", "", re.sub(r"\s+", " ", response.text))
        return response


def browser(actor):
    client = Browser()
    client.force_login(actor.user)
    session = client.session
    session["account_authentication_methods"] = [{"method": "password", "at": time.time(), "reauthenticated": True}]
    session["account_authentication_methods_user"] = str(actor.user.pk)
    session.save()
    return client


def api(actor):
    """Post with `content_type="application/json"`."""
    return Client(headers={"Authorization": f"Bearer {create_token(actor=actor, user=actor.user, name='test')}"})


def record(id=None, verdict="pass", **fields):
    id = id or f"case-{next(_numbers)}"
    judgments = [{"judge": "live", "verdict": verdict}]
    return {"id": id, "input": f"Question {id}", "answer": f"Answer {id}", "judgments": judgments, **fields}


def pair(id=None, ab="a", ba="a", **fields):
    id = id or f"pair-{next(_numbers)}"
    judgments = [{"judge": "live", "order": "ab", "verdict": ab}, {"judge": "live", "order": "ba", "verdict": ba}]
    answers = {"answer_a": f"First {id}", "answer_b": f"Second {id}"}
    return {"id": id, "input": f"Question {id}", **answers, "judgments": judgments, **fields}


def send(ws, records, *, actor=OPERATOR, **options):
    rows = (RawRow(f"record {number}", data) for number, data in enumerate(records, 1))
    return import_records(rows, actor=actor, workspace=ws, options=ImportOptions(**options))


def read_jsonl(*paths):
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def rate_next(actor, ws, verdict, **answer):
    """Claim a seat and rate it. `verdict` is in terms of A and B, or a function of the case. None when no seat."""
    seat = claim_seat(actor=actor, workspace=ws)
    if seat is None:
        return None
    verdict = verdict(seat.review.case) if callable(verdict) else verdict
    if ws.is_pairwise:
        verdict = {"a": "b", "b": "a"}.get(verdict, verdict) if seat.swapped else verdict
        answer.setdefault("criteria", [current_criteria(ws).table.criteria[0].key])
    label = LabelRecord(rater=actor.user.username, verdict=verdict, **answer)
    return submit_rating(actor=actor, workspace=ws, seat_id=seat.pk, answer=label)


def drain(ws, actors, verdict):
    for actor in actors:
        while rate_next(actor, ws, verdict):
            pass


def decision(ws, external_id):
    """(outcome, decided_by), or None while pending."""
    routing = getattr(find_case(ws, external_id), "routing", None)
    return (routing.decision.outcome, routing.decision.decided_by) if routing and routing.decision else None


def reasons(ws, external_id):
    return find_case(ws, external_id).routing.reasons
