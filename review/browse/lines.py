"""A page of cases as the lines of a table. Models and template filters would take most of the page's time."""

from collections.abc import Sequence
from typing import Any

from django.db import models
from django.db.models import OuterRef, Q, QuerySet, Subquery, When
from django.http import HttpRequest
from django.urls import reverse
from django.utils.text import Truncator

from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from judgegov.base.ui.pages import Page, paginate
from judgegov.base.ui.templatetags.ui import ago
from review.cases.content import request_in
from review.cases.models import Case, CaseText
from review.judges.models import Judgment
from review.labels.models import Review
from review.labels.reasons import Reason
from review.labels.templatetags.reasons import reason_tag
from review.routing.models import Routing

EXCERPT = 140
_ABOUT = ("id", "external_id", "domain", "origin", "created_at", "is_masked", "routing__is_watched")
_ROUTING = ("routing__judge_verdict", "routing__own_rules")
_DECISION = ("routing__reasons", "routing__decision__outcome", "routing__decision__resolution")


def page_of_cases(request: HttpRequest, workspace: Workspace, cases: QuerySet[Case], marked: Q | None = None) -> Page:
    """`cases` comes from `with_decisions`. Those that are `marked` go first."""
    if marked is None:
        page = paginate(request, cases.values(*_ABOUT, *_ROUTING, *_DECISION))
    else:
        ranked = cases.annotate(is_marked=models.Case(When(marked, then=True), default=False))
        page = paginate(
            request, ranked.order_by("-is_marked", "-id").values(*_ABOUT, *_ROUTING, *_DECISION, "is_marked")
        )
    texts = CaseText.objects.filter(any_of("case_id", (row["id"] for row in page.rows)))
    inputs, folder = dict(texts.values_list("case_id", "input")), reverse("cases", args=[workspace.slug])
    shown = [row["id"] for row in page.rows if _shows_verdicts(row)]
    labels, scores = dict(_labels(shown)), dict(_scores(shown))
    page.rows = [_line(row, inputs, folder) | _verdicts(row, labels, scores) for row in page.rows]
    return page


def _shows_verdicts(row: dict[str, Any]) -> bool:
    """Not before it is routed, since it may then go to this person."""
    return not row["is_masked"] and (row["routing__is_watched"] is not None or row["origin"] == Case.Origin.GOLD)


@composed_once
def _labels(case_ids: Sequence[int]) -> QuerySet[Any]:
    return Review.objects.standing().filter(any_of("case_id", case_ids)).values_list("case_id", "resolution__verdict")


@composed_once
def _scores(case_ids: Sequence[int]) -> QuerySet[Any]:
    judge = Subquery(Routing.objects.filter(case=OuterRef("case")).values("judge"))
    own = Judgment.objects.filter(any_of("case_id", case_ids), judge=judge, run=None, score__isnull=False)
    return own.order_by("id").values_list("case_id", "score")


def _verdicts(row: dict[str, Any], labels: dict[int, str | None], scores: dict[int, float]) -> dict[str, str]:
    judge, people = None if row["is_masked"] else row["routing__judge_verdict"], labels.get(row["id"])
    score = f" ({scores[row['id']]:.3g})" if row["id"] in scores else ""
    return {
        "judge": (judge or "–").capitalize() + score,
        "people": (people or "–").capitalize(),
        "disagreement": "warn" if judge and people and judge != people else "",
    }


def _line(row: dict[str, Any], inputs: dict[int, Any], folder: str) -> dict[str, Any]:
    reasons, outcome, resolution = (None if row["is_masked"] else row[name] for name in _DECISION)
    if row["routing__is_watched"]:
        reasons = None  # They sent it to nobody.
    is_traffic = row["is_masked"] or row["origin"] == Case.Origin.TRAFFIC
    return {
        "id": row["id"],
        "key": str(row["id"]),
        "url": f"{folder}{row['id']}/",
        "name": _shortened(row["external_id"], 24),
        "is_marked": row.get("is_marked"),
        "excerpt": request_in(inputs[row["id"]])[:EXCERPT] if row["id"] in inputs else None,
        "domain": _shortened(row["domain"], 20) or "–",
        "origin": "" if is_traffic else Case.Origin(row["origin"]).label,
        "state": "masked" if row["is_masked"] else outcome or "pending",
        "by": "by people" if resolution else "by the judge" if outcome else "",
        "reasons": [name for reason in reasons or () for name in _named(reason, row["routing__own_rules"])],
        "created": ago(row["created_at"]),
    }


def _named(reason: str, own_rules: list[str]) -> list[str]:
    return own_rules if reason == Reason.OWN_RULE else [reason_tag(reason)]


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else Truncator(text).chars(length)
