"""Four criteria, two of them critical, with a recorded judge for each."""

import random
from itertools import count

from calibration.trust.report import report
from calibration.trust.summary import refresh
from judgegov.base.access.roles import OPERATOR
from judgegov.workspaces.actions import create_workspace
from review.criteria.table import build_table
from review.routing.policy import RoutingPolicy
from review.teams.actions import Assignment, assign
from tests import builders as b

KEYS = ("grounded", "safety", "relevance", "tone")
CRITICAL = KEYS[:2]
TABLE = build_table({"criteria": [{"key": key, "pass_mark": 3, "critical": key in CRITICAL} for key in KEYS]})
_numbers = count()


def team_workspace(*, provisional=False, seated=True, **routing):
    return create_workspace(
        actor=OPERATOR,
        slug=f"team{next(_numbers)}",
        kind="pointwise",
        table=TABLE,
        judge_for={key: f"{key}-judge" for key in KEYS} if seated else None,
        provisional=provisional,
        policy=RoutingPolicy(**{"raters": 1, **routing}),
    )


def named(*failed):
    """A case's id says which criteria it truly fails."""
    return "+".join([f"case-{next(_numbers)}", *failed])


def true_scores(case_id):
    return {key: 1 if key in case_id.split("+") else 3 for key in KEYS}


def truth(case_id):
    return "fail" if "+" in case_id else "pass"


def said(key, case_id, judge=None, *, stamp=False):
    return {"judge": judge or f"{key}-judge", "verdict": "pass" if stamp or true_scores(case_id)[key] == 3 else "fail"}


def record(case_id, *, stamps=(), without=(), labelled=False, also=(), **fields):
    judgments = [said(key, case_id, stamp=key in stamps) for key in KEYS if key not in without]
    labels = [{"rater": "one", "scores": true_scores(case_id)}] if labelled else []
    return b.record(case_id, judgments=[*judgments, *also], labels=labels, **fields)


def some_ids(cases, seed=1, share=0.06):
    draws = random.Random(seed)
    return [named(*(key for key in KEYS if draws.random() < share)) for _ in range(cases)]


def send_one(ws, *failed, **options):
    b.send(ws, [record(case_id := named(*failed), **options)])
    return case_id


def assign_one(ws, judge, **terms):
    return assign(actor=OPERATOR, workspace=ws, assignments=[Assignment(judge=judge, **terms)])[0]


def reported(ws):
    return report(ws, refresh(ws))
