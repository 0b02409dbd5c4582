"""A page of cases as the lines of a table. Models and template filters would take most of the page's time."""

from typing import Any

from django.db import models
from django.db.models import Q, QuerySet, When
from django.http import HttpRequest
from django.urls import reverse
from django.utils.text import Truncator

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.ui.pages import Page, paginate
from judgegov.base.ui.templatetags.ui import ago, words
from review.cases.content import request_in
from review.cases.models import Case, CaseText

EXCERPT = 140
_ABOUT = ("id", "external_id", "domain", "impact", "origin", "created_at", "is_masked", "routing__is_watched")
_DECISION = ("routing__reasons", "routing__decision__outcome", "routing__decision__resolution")


def page_of_cases(request: HttpRequest, workspace: Workspace, cases: QuerySet[Case], marked: Q | None = None) -> Page:
    """`cases` comes from `with_decisions`. Those that are `marked` go first."""
    if marked is None:
        page = paginate(request, cases.values(*_ABOUT, *_DECISION))
    else:
        ranked = cases.annotate(is_marked=models.Case(When(marked, then=True), default=False))
        page = paginate(request, ranked.order_by("-is_marked", "-id").values(*_ABOUT, *_DECISION, "is_marked"))
    texts = CaseText.objects.filter(any_of("case_id", (row["id"] for row in page.rows)))
    inputs, folder = dict(texts.values_list("case_id", "input")), reverse("cases", args=[workspace.slug])
    page.rows = [_line(row, inputs, folder) for row in page.rows]
    return page


def _line(row: dict[str, Any], inputs: dict[int, Any], folder: str) -> dict[str, Any]:
    reasons, outcome, resolution = (None if row["is_masked"] else row[name] for name in _DECISION)
    if row["routing__is_watched"]:
        reasons = None  # They sent it to nobody.
    is_traffic = row["is_masked"] or row["origin"] == Case.Origin.TRAFFIC
    return {
        "id": row["id"],
        "url": f"{folder}{row['id']}/",
        "name": _shortened(row["external_id"], 24),
        "is_marked": row.get("is_marked"),
        "excerpt": request_in(inputs[row["id"]])[:EXCERPT] if row["id"] in inputs else None,
        "domain": _shortened(row["domain"], 20) or "–",
        "impact": words(row["impact"]),
        "origin": "" if is_traffic else Case.Origin(row["origin"]).label,
        "state": "masked" if row["is_masked"] else outcome or "pending",
        "by": "People" if resolution else "Judge" if outcome else "",
        "reasons": [words(reason) for reason in reasons or ()],
        "created": ago(row["created_at"]),
    }


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else Truncator(text).chars(length)
