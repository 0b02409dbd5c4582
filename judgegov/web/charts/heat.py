"""A heat map: a real table whose cells state their figure and are shaded by it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from judgegov.web.charts.drawing import Chart, Scale, Unit, colour, figure

SHADES = 5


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
