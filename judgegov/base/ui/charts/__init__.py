"""Charts drawn on the server. A view calls a builder, and its template shows the result with `{% chart %}`."""

from judgegov.base.ui.charts.drawing import Chart
from judgegov.base.ui.charts.plots import Marker, Point, Series, columns, line, scatter
from judgegov.base.ui.charts.rows import Bar, Cell, Interval, Stack, bars, heat_map, intervals, stacked_bars

__all__ = [
    "Bar",
    "Cell",
    "Chart",
    "Interval",
    "Marker",
    "Point",
    "Series",
    "Stack",
    "bars",
    "columns",
    "heat_map",
    "intervals",
    "line",
    "scatter",
    "stacked_bars",
]
