"""Charts with two axes: lines, columns and scatter plots."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from itertools import groupby
from typing import Any

from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from judgegov.base.ui.charts.drawing import (
    Chart,
    Key,
    Scale,
    Unit,
    anchor,
    at,
    colour,
    element,
    figure,
    span,
    swatch,
    tick_label,
    upright,
)
from judgegov.base.ui.charts.rows import Stack, stack_table

X = float | date
DAY = 86400
MAX_X_LABELS = 6
MAX_VISIBLE_DOTS = 32
LABEL_PIXELS_HIGH = 14
LABEL_PERCENT_WIDE = 15


@dataclass(frozen=True)
class Point:
    x: X
    y: float | None
    low: float | None = None
    high: float | None = None
    label: str = ""
    url: str = ""


@dataclass(frozen=True)
class Series:
    label: str
    points: Sequence[Point]
    tone: str = ""
    dashed: bool = False


@dataclass(frozen=True)
class Marker:
    """An event on the x axis, such as a cutover."""

    x: X
    label: str


@dataclass(kw_only=True)
class Plot(Chart):
    template = "charts/plot.html"
    height: int
    x_label: str = ""
    y_label: str = ""
    marks: list[SafeString] = field(default_factory=list)


def _position(x: X) -> float:
    if isinstance(x, datetime):
        return x.timestamp()
    if isinstance(x, date):
        return timezone.make_aware(datetime.combine(x, time.min)).timestamp()
    return x


def _x_text(x: X, unit: Unit) -> str:
    if isinstance(x, datetime):
        return f"{timezone.localtime(x):%Y-%m-%d %H:%M}"
    return x.isoformat() if isinstance(x, date) else figure(x, unit)


def _x_axis(xs: Sequence[X], unit: Unit) -> tuple[Scale, list[tuple[float, str]]]:
    positions = [_position(x) for x in xs]
    if not isinstance(xs[0], date):
        scale = Scale.covering(positions, unit, low=0 if unit == "percent" else None)
        return scale, [(scale.share(tick), tick_label(tick, unit)) for tick in scale.ticks]
    scale = Scale(min(positions), max(positions))
    length = scale.high - scale.low
    by_hour = isinstance(xs[0], datetime) and length < 2 * DAY
    grain = (3600 if length > 3 * 3600 else 60) if by_hour else DAY
    step = grain * max(1, math.ceil(length / grain / (MAX_X_LABELS - 1)))
    labels = []
    for index in range(int(length // step) + 1):
        position = scale.low + index * step
        moment = datetime.fromtimestamp(position, timezone.get_current_timezone())
        day = f"{moment.day} {moment:%b}"
        text = f"{day} {moment:%H:%M}" if by_hour else f"{moment:%b %Y}" if length > 365 * DAY else day
        labels.append((scale.share(position), text))
    return scale, labels


def _axes(y_scale: Scale, unit: Unit, x_labels: Iterable[tuple[float, str]]) -> list[SafeString]:
    marks = []
    for tick in y_scale.ticks:
        y = at(100 - y_scale.share(tick))
        marks.append(element("line", "grid", x1=0, x2="100%", y1=y, y2=y))
        marks.append(element("text", "", tick_label(tick, unit), x=-8, y=y, dy=4, text_anchor="end"))
    marks += [element("text", "", text, x=at(x), y="100%", dy=18, text_anchor="middle") for x, text in x_labels]
    return marks


def _threshold(y_scale: Scale, value: float | None, label: str, *, over_time: bool) -> list[SafeString]:
    """Over time the label stands at the start, clear of the newest points."""
    if value is None:
        return []
    y = at(100 - y_scale.share(value))
    place: dict[str, Any] = {"x": 4} if over_time else {"x": "100%", "text_anchor": "end"}
    return [
        element("line", "rule", x1=0, x2="100%", y1=y, y2=y),
        element("text", "note", label, y=y, dy=-5, **place),
    ]


def _dot(point: Point, css: str, radius: float, x: float, y: float, tip: str) -> SafeString:
    dot = element("circle", f"dot {css}", tip=tip, cx=at(x), cy=at(y), r=radius)
    return element("a", "", dot, href=point.url, aria_label=tip) if point.url else dot


def _point_labels(named: Iterable[tuple[float, float, str]], height: int) -> list[SafeString]:
    """A label for each (y, x, text), moved down where it would overprint the one above."""
    placed: list[tuple[float, float]] = []
    labels = []
    for y, x, text in sorted(named):
        above = [other_y for other_y, other_x in placed if abs(other_x - x) < LABEL_PERCENT_WIDE]
        free = max([y, *(other_y + 100 * LABEL_PIXELS_HIGH / height for other_y in above)])
        placed.append((free, x))
        dx, side = (9, "start") if x < 70 else (-9, "end")
        labels.append(element("text", "note", text, x=at(x), y=at(free), dx=dx, dy=-4, text_anchor=side))
    return labels


def _curves(points: Sequence[Point], css: str, x_scale: Scale, y_scale: Scale) -> SafeString:
    """The line and its band, broken where a value is missing so that a gap never reads as a trend."""

    def path(pairs: Iterable[tuple[X, float | None]]) -> str:
        return " ".join(
            f"{x_scale.share(_position(x)):.2f},{100 - y_scale.share(y):.2f}" for x, y in pairs if y is not None
        )

    shapes = []
    for known, group in groupby(points, lambda point: point.y is not None):
        run = list(group)
        if known:
            outline = path([*((p.x, p.high) for p in run), *((p.x, p.low) for p in reversed(run))])
            shapes.append(element("polygon", f"band {css}", points=outline))
            shapes.append(element("polyline", f"line {css}", points=path((p.x, p.y) for p in run)))
    joined = format_html_join("", "{}", ((shape,) for shape in shapes))
    return element("svg", "", joined, viewBox="0 0 100 100", preserveAspectRatio="none", width="100%", height="100%")


def line(
    title: str,
    series: Sequence[Series],
    *,
    unit: Unit = "number",
    x_unit: Unit = "number",
    markers: Sequence[Marker] = (),
    threshold: float | None = None,
    threshold_label: str = "",
    low: float | None = 0,
    high: float | None = None,
    x_label: str = "",
    y_label: str = "",
    height: int = 180,
    joined: bool = True,
) -> Plot:
    """Lines over dates, times or numbers. Points with `low` and `high` get a band."""
    plot = Plot(title=title, height=height, x_label=x_label, y_label=y_label)
    points = [point for one in series for point in one.points]
    if all(point.y is None for point in points):
        plot.empty = True
        return plot
    x_scale, x_labels = _x_axis([point.x for point in points] + [marker.x for marker in markers], x_unit)
    y_scale = Scale.covering([threshold, *(y for p in points for y in (p.y, p.low, p.high))], unit, low, high)
    plot.marks = _axes(y_scale, unit, x_labels)
    plot.table = [["Series", x_label or "At", y_label or "Value"]]
    named = []
    for index, one in enumerate(series):
        css = colour(index, one.tone) + (" dashed" if one.dashed else "")
        if joined:
            plot.marks.append(_curves(one.points, css, x_scale, y_scale))
        if len(series) > 1:
            sample = element("line", f"line {css}", x1=0, x2=18, y1=5, y2=5)
            plot.legend.append(Key(one.label, sample) if joined else swatch(one.label, css))
        known = [point for point in one.points if point.y is not None]
        dot_css = f"{css} faint" if joined and len(known) > MAX_VISIBLE_DOTS else css
        for point in known:
            x, y = x_scale.share(_position(point.x)), 100 - y_scale.share(point.y or 0)
            interval = span(point.low, point.high, unit)
            value = figure(point.y, unit) + (f" ({interval})" if interval else "")
            row = [point.label or one.label, _x_text(point.x, x_unit), value]
            plot.table.append(row)
            if point.low is not None and point.high is not None and (not joined or len(known) == 1):
                ends = {"y1": at(100 - y_scale.share(point.low)), "y2": at(100 - y_scale.share(point.high))}
                plot.marks.append(element("line", f"whisker {css}", "", tip="", x1=at(x), x2=at(x), **ends))
            plot.marks.append(_dot(point, dot_css, 3.5 if joined else 5, x, y, " · ".join(row)))
            if point.label and not joined:
                named.append((y, x, point.label))
    over_time = isinstance(points[0].x, date)
    plot.marks += _point_labels(named, height) + _threshold(y_scale, threshold, threshold_label, over_time=over_time)
    for index, marker in enumerate(sorted(markers, key=lambda marker: _position(marker.x))):
        x = x_scale.share(_position(marker.x))
        label = element("text", "note", marker.label, x=at(x), y=-5 + 14 * (index % 3), text_anchor=anchor(x))
        plot.marks += [upright("rule", x), label]
    return plot


def scatter(
    title: str,
    series: Sequence[Series],
    *,
    x_label: str,
    y_label: str,
    unit: Unit = "number",
    x_unit: Unit = "number",
    threshold: float | None = None,
    threshold_label: str = "",
    height: int = 240,
) -> Plot:
    """Points with their labels beside them, and a whisker where they have an interval."""
    return line(
        title,
        series,
        unit=unit,
        x_unit=x_unit,
        threshold=threshold,
        threshold_label=threshold_label,
        x_label=x_label,
        y_label=y_label,
        height=height,
        joined=False,
    )


def columns(
    title: str,
    parts: Sequence[str],
    stacks: Sequence[Stack],
    *,
    tones: Sequence[str] = (),
    unit: Unit = "number",
    y_label: str = "",
    height: int = 160,
) -> Plot:
    """Upright bars, one for each stack, divided into `parts`: volumes by day, or a histogram."""
    plot = Plot(title=title, height=height, y_label=y_label, empty=not any(sum(stack.values) for stack in stacks))
    if plot.empty:
        return plot
    scale = Scale.covering((sum(stack.values) for stack in stacks), unit, low=0)
    slot = 100 / len(stacks)
    width = min(slot * 0.72, 9)
    every = math.ceil(len(stacks) / (MAX_X_LABELS + 2))
    labels = [((index + 0.5) * slot, stack.label) for index, stack in enumerate(stacks)]
    plot.marks = _axes(scale, unit, labels[::every])
    colours = [colour(index, tones[index] if tones else "") for index in range(len(parts))]
    for (middle, _), stack in zip(labels, stacks, strict=True):
        top = 100.0
        for part, css, value in zip(parts, colours, stack.values, strict=True):
            size = scale.share(value)
            top -= size
            tip = f"{stack.label} · {part} · {figure(value, unit)}"
            x = at(middle - width / 2)
            bar = element("rect", f"bar {css}", tip=tip, x=x, y=at(top), width=at(width), height=at(size), rx=2)
            if value:
                plot.marks.append(element("a", "", bar, href=stack.url, aria_label=tip) if stack.url else bar)
    if len(parts) > 1:
        plot.legend = [swatch(part, css) for part, css in zip(parts, colours, strict=True)]
    plot.table = stack_table(parts, stacks, unit)
    return plot
