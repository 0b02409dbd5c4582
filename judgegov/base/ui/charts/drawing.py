"""What all charts share: scales, number formats and SVG elements."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from django.forms.utils import flatatt
from django.utils.html import format_html
from django.utils.safestring import SafeString

from judgegov.base.ui.templatetags.ui import MISSING, percent, tone_of

Unit = Literal["number", "percent"]
SERIES_COLOURS = 6


@dataclass(frozen=True)
class Key:
    label: str
    mark: SafeString


@dataclass(kw_only=True)
class Chart:
    template: ClassVar[str]
    title: str
    empty: bool = False
    legend: list[Key] = field(default_factory=list)
    # The same figures for those who can't use the picture; the first row holds the headings.
    table: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: tuple[float, ...] = ()

    @classmethod
    def covering(
        cls, values: Iterable[float | None], unit: Unit = "number", low: float | None = None, high: float | None = None
    ) -> "Scale":
        """A scale with round ticks. `low` and `high` widen it; they never cut a value off."""
        known = [value for value in (*values, low, high) if value is not None] or [0]
        least, most = min(known), max(known)
        if least == most:
            least, most = min(least, 0), max(most, 0) or (0 if least else 1)
        rough = (most - least) / 5
        if unit == "number" and all(isinstance(value, int) for value in known):
            rough = max(rough, 1)
        magnitude = 10 ** math.floor(math.log10(rough))
        step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor >= rough * 0.999)
        first = math.floor(least / step + 1e-9)
        last = max(math.ceil(most / step - 1e-9), first + 1)
        return cls(first * step, last * step, tuple(index * step for index in range(first, last + 1)))

    def share(self, value: float) -> float:
        """Where a value lies, from 0 to 100."""
        return 50 if self.high == self.low else 100 * (value - self.low) / (self.high - self.low)


def figure(value: float | None, unit: Unit) -> str:
    if value is None:
        return MISSING
    if unit == "percent":
        return percent(value)
    if abs(value) >= 100 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:#.3g}" if abs(value) >= 1 else f"{value:.3f}"


def tick_label(value: float, unit: Unit) -> str:
    return f"{value * 100:g}%" if unit == "percent" else f"{value:,.10g}"


def span(low: float | None, high: float | None, unit: Unit) -> str:
    if low is None or high is None:
        return ""
    return f"{figure(low, unit).rstrip('%')}{' to ' if low < 0 else '–'}{figure(high, unit)}"


def colour(position: int, tone: str = "") -> str:
    return f"s-{tone_of(tone)}" if tone else f"s{position % SERIES_COLOURS + 1}"


def at(share: float) -> str:
    return f"{share:.2f}%"


def element(tag: str, css: str = "", content: str = "", *, tip: str = "", **attributes: object) -> SafeString:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    if css:
        named["class"] = css
    if tip:
        content = format_html("<title>{}</title>", tip)
    return format_html("<{0}{1}>{2}</{0}>", tag, flatatt(named), content)


def upright(css: str, x: float) -> SafeString:
    return element("line", css, x1=at(x), x2=at(x), y1=0, y2="100%")


def anchor(x: float) -> str:
    """Turns a label away from the nearer edge."""
    return "start" if x < 15 else "end" if x > 85 else "middle"


def swatch(label: str, css: str) -> Key:
    return Key(label, element("rect", f"bar {css}", x=6, width=11, height=11, rx=3))
