"""Charts drawn on the server. A view calls a builder, and its template shows the result with `{% chart %}`."""

from judgegov.web.charts.drawing import Chart
from judgegov.web.charts.heat import Cell, heat_map
from judgegov.web.charts.plots import Marker, Point, Series, columns, line, scatter
from judgegov.web.charts.rows import Bar, Interval, Stack, bars, intervals, stacked_bars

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
