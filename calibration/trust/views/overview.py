from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from calibration.trust.criteria import CriterionRow
from calibration.trust.summary import TrustFigures, figures_of
from calibration.trust.trends import Trend, Trends
from calibration.trust.views.figures import TITLES, figure_url
from judgegov.base.access.models import Workspace
from judgegov.base.ui import charts
from judgegov.base.ui.pages import Request
from review.authority.state import Authority
from review.cases.slices import Slice

MOST_MARKS = 6
CHART_HEIGHT = 110
MARK_LABELS = {
    "suspension": "Suspended",
    "restart": "Restart",
    "cutover": "New judge",
    "closure": "Closed",
    "policy": "Policy",
}


def cases_url(workspace: Workspace, slice_: Slice | None = None, **filters: object) -> str:
    """The list of cases, filtered. A rate links to `figure_url` instead."""
    within = {"min_confidence" if key == "confidence" else key: value or "-" for key, value in (slice_ or {}).items()}
    query = {key: value for key, value in (within | filters).items() if value is not None}
    return f"{reverse('cases', args=[workspace.slug])}?{urlencode(query)}"


@dataclass(frozen=True)
class Measure:
    title: str
    sample: str
    trend: Trend
    url: str
    chart: Any
    missing: str
    note: str


def history(request: Request, workspace: Workspace) -> HttpResponse:
    figures = figures_of(workspace)
    measures = list(_measures(workspace, figures)) if figures.pass_rates.overall.true.cases else []
    context = {
        "figures": figures,
        "measures": [each for each in measures if not each.chart.empty],
        "unmeasured": [each for each in measures if each.chart.empty],
        "moved": [each for each in measures if each.trend.direction],
        "marks": figures.marks[::-1][:MOST_MARKS],
    }
    return render(request, "trust/history.html", context)


def criteria_with_links(
    workspace: Workspace, figures: TrustFigures, authority: Authority
) -> list[tuple[CriterionRow, str, str]]:
    """Each with the links to its false passes and false fails. None for one judge that gives only verdicts."""

    def url(case_ids: list[int]) -> str:
        return cases_url(workspace, origin="any", ids=",".join(map(str, case_ids))) if case_ids else ""

    order = {key: place for place, key in enumerate(authority.judge.table.by_key if authority.judge else ())}
    rows = [figures.criteria[key] for key in sorted(figures.criteria, key=lambda key: order.get(key, len(order)))]
    if not (authority.members or any(row.false_passes.n for row in rows)):
        return []
    return [(row, url(row.missed_cases), url(row.wrongly_failed_cases)) for row in rows]


def _measures(workspace: Workspace, figures: TrustFigures) -> Iterator[Measure]:
    trends, markers = figures.trends, _markers(figures)

    def measure(name: str, sample: str, missing: str, *more: Any, **options: Any) -> Measure:
        title, trend, note = TITLES[name][0], getattr(trends, name), options.pop("note", "")
        points = [
            charts.Point(
                each.last_day,
                each.share.value,
                each.share.low,
                each.share.high,
                label=f"{each.share.count:,}/{each.share.n:,}",
                url=figure_url(workspace, measure=name, since=each.first_day, until=each.last_day),
            )
            for each in trend.points
        ]
        series = [charts.Series("Traffic", points), *more]
        chart = charts.line(title, series, unit="percent", markers=markers, height=CHART_HEIGHT, **options)
        url = figure_url(workspace, measure=name, since=trends.recent_from, until=trends.recent_to)
        return Measure(title, sample, trend, url, chart, missing, note)

    limit = figures.map.error_limit
    yield measure(
        "overturned_on_audit",
        "Random cases that the judge decided alone.",
        "No blind audit is finished yet.",
        threshold=limit,
        threshold_label=f"Limit {limit * 100:g}%",
    )
    yield measure(
        "missed_major_failures",
        "Of the major failures, those the judge missed.",
        "People have found no major failure yet.",
        note=_fate_of_missed(trends),
    )
    yield measure("sent_to_people", "All traffic, audits aside.", "No recent traffic.", high=1)
    yield measure(
        "overturned_on_escalation",
        "Chosen for doubt: not the judge's error rate.",
        "No escalation is resolved yet.",
    )
    yield measure(
        "hard_case_accuracy",
        "Traffic with a hard type; stress sets apart.",
        "No case with a hard type is labelled yet.",
        *_stress_series(figures),
        low=None,
        high=1,
    )
    if workspace.is_pairwise:
        yield measure(
            "order_stability",
            "Pairs judged in both orders.",
            "No pair was judged in both orders.",
            low=None,
            high=1,
        )


def _fate_of_missed(trends: Trends) -> str:
    """Counts, with no interval: one that rests on escalations would hide how few audits there were."""
    missed, through = trends.missed_major_failures.recent, trends.major_failures_let_through.recent
    if not missed.count:
        return ""
    caught = f"People caught {missed.count - through.count:,} of the {missed.count:,} before any decision."
    if not through.count:
        return f"{caught} No audit has found one that got through."
    unseen = round(through.total - through.count)
    more = f", which suggests about {unseen:,} more that nobody has seen" if unseen else ""
    return f"{caught} {through.count:,} got through{more}."


def _stress_series(figures: TrustFigures) -> list[charts.Series]:
    by_set = groupby(sorted(figures.stress, key=lambda each: (each.gold_set, each.day)), lambda each: each.gold_set)
    return [
        charts.Series(
            f"Stress set {name}",
            [
                charts.Point(each.day, each.agreement.value, each.agreement.low, each.agreement.high, each.judge)
                for each in results
            ],
            dashed=True,
        )
        for name, results in by_set
    ]


def _markers(figures: TrustFigures) -> list[charts.Marker]:
    """One for each day with a change, named for the gravest."""
    start = figures.trends.sent_to_people.points[0].first_day - timedelta(days=1)
    kinds: dict[date, set[str]] = {}
    for mark in figures.marks:
        kinds.setdefault(timezone.localdate(mark.at), set()).add(mark.kind)
    return [
        charts.Marker(day, next(label for kind, label in MARK_LABELS.items() if kind in own))
        for day, own in kinds.items()
        if day > start
    ]
