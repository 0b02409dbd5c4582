import re
from datetime import date

import pytest
from django.template import Context, Template
from hypothesis import given, settings
from hypothesis import strategies as st

from judgegov.base.ui import charts
from judgegov.base.ui.charts.drawing import Scale
from judgegov.base.ui.templatetags.ui import badge, percent, rate

HOSTILE = '<script>"'


def draw(chart):
    return Template("{% chart chart %}").render(Context({"chart": chart}))


def test_a_rate_shows_its_count_and_interval():
    markup = rate({"count": 3, "n": 24, "value": 0.125, "low": 0.043, "high": 0.31})
    assert "<b>12.5%</b> <small>3/24 · 4.3–31.0%</small>" in markup
    assert "not estimable" in rate({"count": 0, "n": 0, "value": None})


def test_a_rare_failure_is_not_rounded_away():
    assert [percent(share) for share in (0, 0.0002, 0.9998, 1)] == ["0.0%", "<0.1%", ">99.9%", "100.0%"]


def test_the_three_gate_results_differ_in_shape_as_well_as_colour():
    shapes = {badge(state).split('d="')[1].split('"')[0] for state in ("pass", "fail", "insufficient_evidence")}
    assert len(shapes) == 3


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**7), 10**7).map(lambda n: n / 1000), min_size=1, max_size=5))
def test_a_scale_covers_every_value_with_few_ticks(values):
    scale = Scale.covering(values)
    assert all(-1e-3 <= scale.share(value) <= 100 + 1e-3 for value in values)
    assert 2 <= len(scale.ticks) <= 8


def test_a_missing_value_breaks_the_line():
    points = [charts.Point(date(2026, 1, day), y) for day, y in enumerate([1, 2, None, 3, 4], 1)]
    assert draw(charts.line("Trend", [charts.Series("Live", points)])).count("<polyline") == 2


def test_labels_of_neighbouring_points_do_not_overprint():
    points = [charts.Point(1, 5, label="one"), charts.Point(1.01, 5, label="two"), charts.Point(9, 5, label="far")]
    markup = draw(charts.scatter("Policies", [charts.Series("All", points)], x_label="x", y_label="y", height=100))
    y = {text: float(at) for at, text in re.findall(r' y="([\d.]+)%"[^>]*>(one|two|far)<', markup)}
    assert (y["two"] - y["one"], y["far"]) == pytest.approx((14, y["one"]))


@pytest.mark.parametrize("count", [0, 1, 3])
def test_every_chart_draws_any_number_of_items_and_escapes_their_labels(count):
    series = [charts.Series(HOSTILE, [charts.Point(n, n, 0, n + 1, HOSTILE, "/cases/") for n in range(count)])]
    stacks = [charts.Stack(HOSTILE, [n + 1, 0]) for n in range(count)]
    for chart in (
        charts.line(HOSTILE, series, markers=[charts.Marker(0, HOSTILE)], threshold=1, threshold_label=HOSTILE),
        charts.scatter(HOSTILE, series, x_label=HOSTILE, y_label=HOSTILE),
        charts.columns(HOSTILE, [HOSTILE, "b"], stacks),
        charts.stacked_bars(HOSTILE, [HOSTILE, "b"], stacks),
        charts.bars(HOSTILE, [charts.Bar(HOSTILE, n) for n in range(count)]),
        charts.intervals(HOSTILE, [charts.Interval(HOSTILE, n or None, 0, 3) for n in range(count)], threshold=0.5),
        charts.heat_map(HOSTILE, [HOSTILE] * count, [HOSTILE], [[charts.Cell(n or None)] for n in range(count)]),
    ):
        markup = draw(chart)
        assert ("Nothing to chart" in markup) == (count == 0)
        assert "<script" not in markup
        assert "style=" not in markup
