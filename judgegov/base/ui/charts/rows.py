"""Charts with a labelled row for each item. Labels and figures are ordinary text, so they wrap and link."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from django.utils.safestring import SafeString

from judgegov.base.ui.charts.drawing import (
    Chart,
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

SHADES = 5


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    url: str = ""
    tone: str = ""
    note: str = ""


@dataclass(frozen=True)
class Stack:
    label: str
    values: Sequence[float]
    url: str = ""


@dataclass(frozen=True)
class Interval:
    label: str
    value: float | None
    low: float | None = None
    high: float | None = None
    url: str = ""
    tone: str = ""
    note: str = ""


@dataclass(frozen=True)
class Row:
    label: str
    url: str
    marks: list[SafeString]
    figure: str
    note: str = ""


@dataclass(kw_only=True)
class Rows(Chart):
    template = "charts/rows.html"
    rows: list[Row] = field(default_factory=list)
    above: list[SafeString] = field(default_factory=list)
    below: list[SafeString] = field(default_factory=list)


def _bar(css: str, start: float, size: float, tip: str = "") -> SafeString:
    return element("rect", f"bar {css}", tip=tip, x=at(start), y=8, width=at(size), height=14, rx=3)


def stack_table(parts: Sequence[str], stacks: Sequence[Stack], unit: Unit) -> list[list[str]]:
    return [["Group", *parts], *([stack.label, *(figure(value, unit) for value in stack.values)] for stack in stacks)]


def bars(title: str, items: Sequence[Bar], *, unit: Unit = "number", high: float = 0) -> Rows:
    values = [0, high, *(item.value for item in items)]
    scale = Scale(min(values), max(values))
    chart = Rows(title=title, empty=not items)
    for item in items:
        start, end = sorted((scale.share(0), scale.share(item.value)))
        mark = _bar(colour(0, item.tone), start, end - start)
        chart.rows.append(Row(item.label, item.url, [mark], figure(item.value, unit), item.note))
    return chart


def stacked_bars(
    title: str, parts: Sequence[str], stacks: Sequence[Stack], *, tones: Sequence[str] = (), shares: bool = False
) -> Rows:
    """Counts divided into `parts`. With `shares`, every bar fills the width."""
    colours = [colour(index, tones[index] if tones else "") for index in range(len(parts))]
    longest = max((sum(stack.values) for stack in stacks), default=0)
    chart = Rows(title=title, empty=not longest, table=stack_table(parts, stacks, "number"))
    chart.legend = [swatch(part, css) for part, css in zip(parts, colours, strict=True)]
    for stack in stacks:
        total, start, marks = sum(stack.values), 0.0, []
        for part, css, value in zip(parts, colours, stack.values, strict=True):
            if value:
                size = 100 * value / (total if shares else longest)
                marks.append(_bar(css, start, size, f"{part} · {figure(value, 'number')}"))
                start += size
        chart.rows.append(Row(stack.label, stack.url, marks, figure(total, "number")))
    return chart


def intervals(
    title: str,
    items: Sequence[Interval],
    *,
    unit: Unit = "percent",
    threshold: float | None = None,
    threshold_label: str = "",
    low: float | None = None,
    high: float | None = None,
) -> Rows:
    """A forest plot: estimates with their intervals on one scale, against a threshold."""
    scale = Scale.covering([threshold, *(x for i in items for x in (i.value, i.low, i.high))], unit, low, high)
    chart = Rows(title=title, empty=not items)
    backdrop = [upright("grid", scale.share(tick)) for tick in scale.ticks]
    chart.below = [
        element("text", "", tick_label(tick, unit), x=at(scale.share(tick)), y=15, text_anchor="middle")
        for tick in scale.ticks
    ]
    if threshold is not None:
        x = scale.share(threshold)
        backdrop.append(upright("rule", x))
        label = threshold_label or tick_label(threshold, unit)
        chart.above = [element("text", "note", label, x=at(x), y=12, text_anchor=anchor(x))]
    for item in items:
        css, marks = colour(0, item.tone), list(backdrop)
        if item.low is not None and item.high is not None and item.value is not None:
            start, end = at(scale.share(item.low)), at(scale.share(item.high))
            marks.append(element("line", f"whisker {css}", x1=start, x2=end, y1=15, y2=15))
        if item.value is None:
            chart.rows.append(Row(item.label, item.url, marks, "", "not estimable"))
            continue
        marks.append(element("circle", f"dot {css}", cx=at(scale.share(item.value)), cy=15, r=5))
        note = " · ".join(filter(None, (item.note, span(item.low, item.high, unit))))
        chart.rows.append(Row(item.label, item.url, marks, figure(item.value, unit), note))
    return chart


# A heat map: a real table whose cells state their figure and are shaded by it.


@dataclass(frozen=True)
class Cell:
    value: float | None
    text: str = ""
    note: str = ""
    url: str = ""
    tone: str = ""
    shade: str = ""


@dataclass(kw_only=True)
class HeatMap(Chart):
    template = "charts/heat.html"
    corner: str
    columns: Sequence[str]
    rows: list[tuple[str, list[Cell]]]


def heat_map(
    title: str,
    rows: Sequence[str],
    columns: Sequence[str],
    cells: Sequence[Sequence[Cell]],
    *,
    unit: Unit = "number",
    low: float = 0,
    high: float | None = None,
    corner: str = "",
) -> HeatMap:
    if high is None:
        high = max((cell.value for row in cells for cell in row if cell.value is not None), default=0) or 1
    scale = Scale(low, high)

    def shaded(cell: Cell) -> Cell:
        cell = replace(cell, text=cell.text or figure(cell.value, unit))
        if cell.value is None:
            return cell
        level = min(max(round(scale.share(cell.value) / 100 * SHADES), 0), SHADES)
        return replace(cell, shade=f"heat-{level} {colour(0, cell.tone)}")

    body = [(label, [shaded(cell) for cell in row]) for label, row in zip(rows, cells, strict=True)]
    return HeatMap(title=title, empty=not body, corner=corner, columns=columns, rows=body)
