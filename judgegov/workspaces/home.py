"""A workspace's home page: how the app is doing, who decides its traffic, and the one thing to do next."""

from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import render

from calibration.quality.watching import app_quality
from calibration.trust.statement import NextStep, next_steps, statement
from calibration.trust.summary import TrustFigures, figures_of
from calibration.trust.views.overview import criteria_with_links
from judgegov.base.access.models import Workspace
from judgegov.base.ui.pages import Request
from review.authority.state import Authority

MOST_LINES = 2  # A longer statement shows its first, and the others on request.


class Share(NamedTuple):
    label: str
    tone: str
    cases: int
    start: float  # In percent of the bar.
    width: float


class Stage(NamedTuple):
    """On the way from an empty workspace to a judge that decides."""

    title: str
    is_done: bool


def home(request: Request, workspace: Workspace) -> HttpResponse:
    figures, authority, quality = figures_of(workspace), Authority(workspace), app_quality(workspace)
    said, steps = statement(figures, authority), next_steps(workspace, figures, authority)
    lines = said.detail.split("\n")
    shown = len(lines) if said.tone == "bad" or len(lines) <= MOST_LINES else 1
    context = {
        "figures": figures,
        "authority": authority,
        "statement": said,
        "first": lines[:shown],
        "rest": lines[shown:],
        "quality": quality,
        "overall": figures.pass_rates.overall,
        "shares": [] if figures.watch_only else _shares(figures, authority),
        "criteria": criteria_with_links(workspace, figures, authority),
        "way": _way(figures, authority),
        "steps": _in_order(steps, authority),
    }
    return render(request, "workspaces/home.html", context)


def _in_order(steps: list[NextStep], authority: Authority) -> list[NextStep]:
    """Until a judge has authority, reviewing comes before any advice that is only for information."""
    if authority.grant:
        return steps
    return sorted(steps, key=lambda step: step.tone == "info" and step.path != "queue/")


def _shares(figures: TrustFigures, authority: Authority) -> list[Share]:
    coverage = figures.map.coverage
    # The figures may be a minute old, and a judge that was stopped since decides nothing.
    is_current = authority.grant is not None and authority.grant.pk == figures.grant_id
    alone, proven = (coverage.alone.count, coverage.certified) if is_current else (0, 0)
    parts = [
        ("The judge, proven by audits", "good", proven),
        ("The judge, allowed but not proven by audits", "warn", alone - proven),
        ("People", "neutral", coverage.cases - alone),
    ]
    shares, start = [], 0.0
    for label, tone, cases in parts:
        if cases:
            shares.append(Share(label, tone, cases, start, width := 100 * cases / coverage.cases))
            start += width
    return shares


def _way(figures: TrustFigures, authority: Authority) -> list[Stage]:
    if authority.newest_grant or figures.watch_only:
        return []
    has_cases = bool(figures.pass_rates.overall.true.cases)
    has_verdicts = has_cases and bool(authority.judge) and not (authority.silence or figures.unassigned)
    return [
        Stage("Bring cases", has_cases),
        Stage("Have a judge's verdicts", has_verdicts),
        Stage("Review", False),
        Stage("The judge decides", False),
    ]
