from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from math import exp
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from calibration.quality.causes import shifts_with, with_reasons
from calibration.quality.models import Fall
from calibration.quality.ranking import ModelRanking, RankedModel, rank_models
from calibration.quality.rates import QualityGroup, QualityQuery, rates
from calibration.quality.report import examples_of, falls_within, quality_report
from calibration.quality.scope import COLUMNS, AnswerFilter, TrafficFilter, names_in
from calibration.quality.watching import dismiss
from calibration.trust.traffic import is_small
from calibration.trust.views.overview import cases_url
from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from judgegov.base.ui import charts
from judgegov.base.ui.inputs import InputForm
from judgegov.base.ui.pages import Request, errors_on
from review.browse.filters import NONE
from review.criteria.queries import current_criteria

MOST_LINES, MOST_ROWS, MOST_OPPONENTS, MOST_ENDED = 6, 20, 12, 5


class FilterForm(InputForm):
    """It offers the names that the traffic has, and leaves out a filter that has none."""

    def offer_filters(self, workspace: Workspace) -> None:
        criteria = [] if workspace.is_pairwise else current_criteria(workspace).table.criteria
        known = {
            field: {name: name for name in names_in(workspace, field)} for field in COLUMNS if field in self.fields
        }
        known |= {"criterion": {each.key: each.title for each in criteria}} if "criterion" in self.fields else {}
        for field, names in known.items():
            if asked := self.data.get(field):
                names.setdefault(asked, "None" if asked == NONE else asked)
            if names:
                self.offer(**{field: [("", "All"), *names.items()]})
            else:
                del self.fields[field]
        for day in ("since", "until"):
            self.fields[day].help_text = ""


class QualityForm(FilterForm):
    model = QualityQuery
    field_order = ["by", "then_by", "domain", "release", "model", "criterion"]


class RankForm(FilterForm):
    model = TrafficFilter


def quality(request: Request, workspace: Workspace) -> HttpResponse:
    if workspace.is_pairwise:
        return _ranking(request, workspace)
    form = QualityForm({"by": "week"} | request.GET.dict())
    form.offer_filters(workspace)
    form.fields["then_by"].help_text = ""
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        with errors_on(form):
            query = form.input
            report = quality_report(actor=request.actor, workspace=workspace, query=query, afresh=is_small(workspace))
            falls, groups = falls_within(workspace, query), report.groups
            newest_first = sorted(groups, key=lambda each: each.value, reverse=query.by == "week")
            context |= {
                "report": report,
                "groupings": query.groupings,
                "falls": falls,
                "ended": workspace.falls.exclude(ended_at=None).order_by("-id")[:MOST_ENDED],
                "rows": [(each, _names(each), filtered_cases(workspace, query, each.slice)) for each in newest_first],
                "chart": _chart(query, groups, falls),
            }
    return render(request, "quality/quality.html", context)


def fall(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found = get_object_or_404(workspace.falls, pk=pk)
    if request.method == "POST":
        dismiss(actor=request.actor, fall=found)
        messages.success(request, "Dismissed. A further fall is measured against the present level.")
        return redirect("quality", workspace.slug)
    within = {name: value or NONE for name, value in found.slice.items() if name != "release"}
    if found.where.criterion not in current_criteria(workspace).table.by_key:
        within.pop("criterion", None)
    query = QualityQuery(by="week" if found.where.release is None else "release", since=found.baseline_from, **within)
    context = {
        "fall": found,
        "chart": _chart(query, rates(workspace, query)[1], [found]),
        "examples": with_reasons(examples_of(request.actor, found)),
        "shifts": [
            (each, urlencode(within | {"by": each.by, "a": each.old, "b": each.new})) for each in shifts_with(found)
        ],
        "change": [f"{100 * end:+.0f}" for end in found.interval or ()],
        "by_criterion": urlencode({"by": "criterion", "since": found.since} | _without_criterion(found)),
        "cases_url": cases_url(workspace, _without_criterion(found), since=found.since),
    }
    return render(request, "quality/fall.html", context)


def _without_criterion(found: Fall) -> dict[str, str]:
    return {name: value or NONE for name, value in found.slice.items() if name != "criterion"}


def filtered_cases(workspace: Workspace, query: TrafficFilter, slice_: Mapping[str, str]) -> str:
    """The address of the case list for these filters, narrowed to one group."""
    asked = {name: getattr(query, name, None) for name in AnswerFilter.model_fields}
    asked |= {name: value or NONE for name, value in slice_.items()}
    if week := asked.pop("week", None):
        monday = date.fromisoformat(week)
        asked["since"] = max(monday, query.since or monday)
        asked["until"] = min(monday + timedelta(days=6), query.until or date.max)
    del asked["criterion"]
    return cases_url(workspace, generator=asked.pop("model"), **asked)


def _names(group: QualityGroup) -> list[str]:
    return [
        f"{date.fromisoformat(value):%-d %b %Y}" if name == "week" else value or f"No {name}"
        for name, value in group.slice.items()
    ]


def _chart(query: QualityQuery, groups: Sequence[QualityGroup], falls: Sequence[Fall]) -> charts.Chart:
    title = "Pass rate as people would give it"
    if "week" not in query.groupings or len({each.slice["week"] for each in groups}) < 2:
        largest = sorted(groups, key=lambda each: -each.cases)[:MOST_ROWS]
        rows = [charts.Interval(", ".join(_names(g)), g.pass_rate, *g.interval) for g in groups if g in largest]
        return charts.intervals(title, rows, low=0, high=1)

    def week(group: QualityGroup) -> date:
        return date.fromisoformat(group.slice["week"])

    lines: dict[str, list[QualityGroup]] = defaultdict(list)
    for each in sorted(groups, key=week):
        names = dict(zip(each.slice, _names(each), strict=True))
        lines[next((name for key, name in names.items() if key != "week"), "People")].append(each)
    if query.then_by:  # Their bands would hide each other, so only the table has the intervals.
        longest = sorted(lines, key=lambda name: -sum(each.cases for each in lines[name]))[:MOST_LINES]
        series = [charts.Series(name, [charts.Point(week(g), g.pass_rate) for g in lines[name]]) for name in longest]
    else:
        people = [charts.Point(week(each), each.pass_rate, *each.interval) for each in groups]
        judge = [charts.Point(week(each), each.judge_pass_rate) for each in groups]
        series = [charts.Series("People", people), charts.Series("The judge", judge, dashed=True)]
    first, last = min(map(week, groups)), max(map(week, groups))
    days = {min(each.since, last) for each in falls if first <= each.since < last + timedelta(weeks=1)}
    markers = [charts.Marker(day, "Fall") for day in sorted(days)]
    return charts.line(title, series, unit="percent", markers=markers, low=0, high=1)


def _ranking(request: Request, workspace: Workspace) -> HttpResponse:
    if unknown := request.GET.keys() - TrafficFilter.model_fields:
        raise Refused(f"Pairs are ranked by domain, release and day, and not by “{min(unknown)}”.")
    form = RankForm(request.GET)
    form.offer_filters(workspace)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        with errors_on(form):
            found = rank_models(actor=request.actor, workspace=workspace, query=form.input)
            groups: dict[int, list[charts.Interval]] = defaultdict(list)
            for each in found.ranking:
                groups[each.group].append(_standing(each, filtered_cases(workspace, form.input, {"model": each.model})))
            title = "The chance of beating an average model"
            context |= {
                "ranking": found,
                "charts": [charts.intervals(title, rows, threshold=0.5, low=0, high=1) for rows in groups.values()],
                "table": _head_to_head(workspace, found, request.GET.dict()),
            }
    return render(request, "quality/ranking.html", context)


def _standing(model: RankedModel, url: str) -> charts.Interval:
    value, low, high = (1 / (1 + exp(-score)) for score in (model.score, *model.interval))
    return charts.Interval(model.model, value, low, high, url, note=f"{model.labels:,}/{model.games:,} labelled")


def _head_to_head(workspace: Workspace, found: ModelRanking, filters: dict[str, str]) -> charts.Chart:
    cells = {}
    for each in found.head_to_head:
        low, high = each.interval
        turned = None if each.share is None else 1 - each.share, 1 - high, 1 - low
        for a, b, (share, least, most) in (
            (each.model, each.opponent, (each.share, low, high)),
            (each.opponent, each.model, turned),
        ):
            url = f"{workspace.get_absolute_url()}releases/?{urlencode(filters | {'by': 'model', 'a': b, 'b': a})}"
            note = f"{each.games:,} games" + ("" if share is None else f" · {100 * least:.0f}–{100 * most:.0f}%")
            cells[a, b] = charts.Cell(share, "No label" if share is None else "", note, url)
    names = [each.model for each in found.ranking[:MOST_OPPONENTS]]
    table = [[cells.get((row, column), charts.Cell(None)) for column in names] for row in names]
    return charts.heat_map("Head to head", names, names, table, unit="percent", high=1, corner="Wins against")
