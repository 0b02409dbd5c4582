"""A workspace's home page: how the app is doing, who decides its traffic, and the one thing to do next."""

from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import render

from calibration.quality.watching import app_quality
from calibration.trust import deciders
from calibration.trust.statement import NextStep, next_steps, statement
from calibration.trust.summary import TrustFigures, figures_of
from calibration.trust.views.figures import figure_url
from calibration.trust.views.overview import criteria_with_links
from judgegov.base.access.models import Workspace
from judgegov.base.ui.pages import Request
from review.authority.state import Authority
from review.traces.queries import intake_of

MOST_LINES = 2  # A longer statement shows its first, and the others on request.


class Share(NamedTuple):
    label: str
    tone: str
    cases: int
    start: float  # In percent of the bar.
    width: float
    url: str


class Stage(NamedTuple):
    """On the way from an empty workspace to a judge that decides."""

    title: str
    is_done: bool


def home(request: Request, workspace: Workspace) -> HttpResponse:
    figures, authority, quality = figures_of(workspace), Authority(workspace), app_quality(workspace)
    said, steps = statement(figures, authority), next_steps(workspace, figures, authority)
    lines = said.detail.split("\n")
    shares = [] if figures.watch_only else _shares(workspace, figures, authority)
    shown = len(lines) if said.tone == "bad" or len(lines) <= MOST_LINES else 1
    if shown < len(lines) and any(share.tone != "neutral" for share in shares):
        shown = 0  # Its first line says what the bar shows.
    intake = None if figures.pass_rates.overall.true.cases else intake_of(workspace)
    is_awaiting = bool(intake and intake.awaiting_verdict)
    context = {
        "figures": figures,
        "authority": authority,
        "statement": said,
        "first": lines[:shown],
        "rest": lines[shown:],
        "quality": quality,
        "overall": figures.pass_rates.overall,
        "intake": intake,
        "is_first_verdict_due": is_awaiting and _is_only_silent(authority),
        "shares": shares,
        "criteria": criteria_with_links(workspace, figures, authority),
        "way": _way(figures, authority, is_awaiting),
        "steps": _in_order(steps, authority),
    }
    return render(request, "workspaces/home.html", context)


def _is_only_silent(authority: Authority) -> bool:
    """That is no alarm while the first case still waits. Verdicts under another name are one."""
    return bool(authority.silence and not authority.silence.others and not authority.suspension)


def _in_order(steps: list[NextStep], authority: Authority) -> list[NextStep]:
    """Until a judge has authority, reviewing comes before any advice that is only for information."""
    if authority.grant:
        return steps
    return sorted(steps, key=lambda step: step.tone == "info" and step.path not in ("queue/", "connect/"))


def _shares(workspace: Workspace, figures: TrustFigures, authority: Authority) -> list[Share]:
    coverage = figures.map.coverage
    # The figures may be a minute old, and a judge that was stopped since decides nothing.
    is_current = authority.grant is not None and authority.grant.pk == figures.grant_id
    alone, proven = (coverage.alone.count, coverage.certified) if is_current else (0, 0)
    parts: list[tuple[deciders.Decider, str, int]] = [
        ("proven", "good", proven),
        ("unproven", "warn", alone - proven),
        ("people", "neutral", coverage.cases - alone),
    ]
    shares, start = [], 0.0
    for decider, tone, cases in parts:
        if cases:
            width, url = 100 * cases / coverage.cases, figure_url(workspace, decider=decider)
            shares.append(Share(deciders.TITLES[decider], tone, cases, start, width, url))
            start += width
    return shares


def _way(figures: TrustFigures, authority: Authority, is_awaiting: bool) -> list[Stage]:
    if authority.newest_grant or figures.watch_only:
        return []
    has_cases = bool(figures.pass_rates.overall.true.cases)
    has_verdicts = has_cases and bool(authority.judge) and not (authority.silence or figures.unassigned)
    return [
        Stage("Bring cases", has_cases or is_awaiting),
        Stage("Have a judge's verdicts", has_verdicts),
        Stage("Review", False),
        Stage("The judge decides", False),
    ]
