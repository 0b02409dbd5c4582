"""The small pieces that pages are made of. Registered as template builtins."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import Any

from django import template
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from judgegov.base.errors import without_flags
from judgegov.base.ui.terms import TERMS

register = template.Library()
register.filter(without_flags)

RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z"
ICONS = {
    "check": "M3.25 8.5l3.25 3.25 6.25-7",
    "cross": "M4 4l8 8M12 4l-8 8",
    "alert": "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
    "info": RING + "M8 7.5v3.5M8 5v.01",
    "question": RING + "M6.25 6.4a1.8 1.8 0 1 1 2.6 1.6c-.55.3-.85.6-.85 1.1M8 11.3v.01",
    "clock": RING + "M8 4.75V8l2.25 1.5",
    "pause": RING + "M6.4 5.75v4.5M9.6 5.75v4.5",
    "dot": "M8 6.2a1.8 1.8 0 1 0 0 3.6a1.8 1.8 0 0 0 0-3.6zM8 7.5v1",
    "dash": "M4 8h8",
    "up": "M4 10l4-4 4 4",
    "down": "M4 6l4 4 4-4",
    "left": "M10 4L6 8l4 4",
    "right": "M6 4l4 4-4 4",
    "lock": "M3.5 7.25h9v6.25h-9zM5.5 7.25V5a2.5 2.5 0 0 1 5 0v2.25",
    "inbox": "M2 9l1.75-6h8.5L14 9v4H2zM2 9h3.5l1 1.75h3l1-1.75H14",
    "person": "M8 2a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 0 0 0-5.5zM3 13.75c.5-2.4 2.3-3.6 5-3.6s4.5 1.2 5 3.6",
    "switch": "M5.25 6L8 3.25 10.75 6M5.25 10L8 12.75 10.75 10",
    "menu": "M2.5 4h11M2.5 8h11M2.5 12h11",
    "plus": "M8 3v10M3 8h10",
    "download": "M8 2.5v8M4.75 7.5L8 10.75l3.25-3.25M3 13.5h10",
}
TONE_ICONS = {"good": "check", "bad": "alert", "warn": "alert", "info": "info", "neutral": "info"}

# Each look pairs a colour with a shape, so that neither carries the meaning alone.
LOOKS = {
    (
        "good",
        "check",
    ): "good success pass passed active live member decided resolved consensus adjudicated certified promote "
    "better promoted approved done finished complete completed delivered clean ok healthy admitted published signed",
    ("bad", "cross"): "fail failed failing reject rejected refused revoked error",
    ("bad", "alert"): "bad danger overdue breached critical overturned",
    ("bad", "pause"): "suspended",
    ("warn", "question"): "insufficient_evidence unproven no_consensus unratable no_verdict unknown",
    ("warn", "alert"): "warn warning provisional expired lapsed low_consensus recalled stale disputed split stopped",
    ("warn", "clock"): "awaiting_adjudication due_soon",
    ("warn", "up"): "high",
    ("info", "clock"): "pending open running queued waiting in_review",
    ("info", "dot"): "info shadow panel representative",
    ("info", "left"): "a",
    ("info", "right"): "b",
    ("neutral", "dash"): "none tie medium retired cancelled skipped closed",
    ("neutral", "down"): "low",
    ("neutral", "lock"): "frozen masked erased",
}
STATES = {state: look for look, states in LOOKS.items() for state in states.split()}
LABELS = {"a": "Answer A", "b": "Answer B", "member": "Live in the team"}
PLAIN_LOOK = ("neutral", "dot")
NOT_KNOWN = SafeString('<span class="rate muted">not known yet</span>')
MISSING = "–"


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>', ICONS[name])


@register.filter(name="tone")
def tone_of(state: object) -> str:
    return STATES.get(str(state), PLAIN_LOOK)[0]


@register.simple_tag
def tone_icon(state: object) -> SafeString:
    return icon(TONE_ICONS[tone_of(state)])


@register.filter
def words(key: object) -> str:
    """`no_consensus` becomes "No consensus"."""
    text = str(key).replace("_", " ")
    return text[:1].upper() + text[1:]


@register.filter
def with_code(text: str) -> SafeString:
    """What a docstring has in backticks, as code."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))


@register.simple_tag
def badge(state: object, label: str = "", tone: str = "") -> SafeString:
    return _badge(str(state or "none"), label, tone)


@lru_cache(maxsize=256, typed=True)
def _badge(key: str, label: str, tone: str) -> SafeString:
    colour, shape = STATES.get(tone or key, PLAIN_LOOK)
    return format_html(
        '<span class="badge {}">{}{}</span>', colour, icon(shape), label or LABELS.get(key) or words(key)
    )


@register.filter
def percent(share: float | None, digits: int = 1) -> str:
    """Never rounds to 0% or 100% a share that is neither: one failure in 5,000 must show."""
    if share is None or isinstance(share, str):
        return MISSING
    step = 10**-digits
    if 0 < share * 100 < step / 2:
        return f"<{step:.{digits}f}%"
    if 100 - step / 2 <= share * 100 < 100:
        return f">{100 - step:.{digits}f}%"
    return f"{share:.{digits}%}"


@register.filter
def number(value: float | None, digits: int = 0) -> str:
    return MISSING if value is None or isinstance(value, str) else f"{value:,.{digits}f}"


def _part(estimate: Any, name: str) -> Any:
    return estimate.get(name) if isinstance(estimate, dict) else getattr(estimate, name, None)


@register.simple_tag
def rate(estimate: Any, url: str = "", digits: int | None = None) -> SafeString:
    """A share with its k/n and interval. With `digits`, a plain number such as alpha instead."""
    count, n, value, low, high = (_part(estimate, name) for name in ("count", "n", "value", "low", "high"))
    if value is None:
        return format_html('<span class="rate muted">{}</span>', "not estimable")

    def show(figure: float) -> str:
        return percent(figure) if digits is None else number(figure, digits)

    details = []
    if n is not None:
        details.append(f"n = {number(n)}" if count is None or callable(count) else f"{number(count)}/{number(n)}")
    if low is not None and high is not None and low != high:
        details.append(f"{show(low).rstrip('%')}{' to ' if low < 0 else '–'}{show(high)}")
    body = format_html("<b>{}</b> <small>{}</small>", show(value), " · ".join(details))
    if url:
        return format_html('<a class="rate" href="{}">{}</a>', url, body)
    return format_html('<span class="rate">{}</span>', body)


@register.inclusion_tag("ui/stat.html")
def stat(label: str, value: Any, note: str = "", url: str = "", tone: str = "") -> dict[str, Any]:
    if value is None or isinstance(value, int):
        value = number(value)
    elif isinstance(value, dict) or hasattr(value, "low"):
        value = rate(value) if _part(value, "value") is not None else NOT_KNOWN
    return {"label": label, "value": value, "note": note, "url": url, "tone": tone}


@register.simple_block_tag
def callout(content: str, tone: str = "info", title: str = "") -> SafeString:
    if title:
        content = format_html('<p class="callout-title">{}</p><div>{}</div>', title, content)
    return format_html('<div class="callout {}">{}<div>{}</div></div>', tone_of(tone), tone_icon(tone), content)


@register.inclusion_tag("ui/empty.html")
def empty_state(title: str, text: str = "", url: str = "", link: str = "", icon: str = "inbox") -> dict[str, str]:
    return {"title": title, "text": text, "url": url, "link": link, "icon": icon}


@register.inclusion_tag("ui/terms.html")
def terms(*names: str) -> dict[str, list[tuple[str, str]]]:
    return {"terms": [(name, TERMS[name]) for name in names]}


@register.simple_block_tag
def check(content: str, state: object, title: str, label: str = "") -> SafeString:
    """One line of a `.checklist`."""
    return format_html("<li><div><strong>{}</strong><p>{}</p></div>{}</li>", title, content, badge(state, label))


@register.simple_tag
def progress(done: int, total: int, label: str = "Progress", in_bytes: bool = False) -> SafeString:
    show = filesizeformat if in_bytes else number
    return format_html(
        '<div class="progress"><progress value="{}" max="{}" aria-label="{}"></progress>{} of {}</div>',
        done,
        total or 1,
        label,
        show(done),
        show(total),
    )


@register.inclusion_tag("ui/pager.html")
def pager(previous: str = "", next: str = "", summary: str = "") -> dict[str, str]:
    return {"previous": previous, "next": next, "summary": summary}


@register.filter
def duration(span: timedelta | float | None) -> str:
    """A timedelta or a number of seconds, in the largest unit that keeps it above one."""
    if span is None or isinstance(span, str):
        return MISSING
    seconds = abs(span.total_seconds() if isinstance(span, timedelta) else span)
    for unit, size, start in (("days", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1.5)):
        if seconds >= size * start:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s"


def _time(moment: datetime, text: str) -> SafeString:
    utc = moment.astimezone(UTC)
    exact = f"{utc.day} {utc:%b %Y, %H:%M:%S} UTC"
    # None of it is anybody's text, so there is nothing to escape.
    return SafeString(f'<time datetime="{moment.isoformat()}" title="{exact}">{text}</time>')


@register.filter
def ago(moment: datetime | None) -> str:
    if not moment:
        return MISSING
    seconds = (timezone.now() - moment).total_seconds()
    if 0 <= seconds < 90:
        return _time(moment, "just now")
    return _time(moment, f"{duration(seconds)} ago" if seconds > 0 else f"in {duration(seconds)}")


@register.filter
def when(moment: datetime | None) -> str:
    utc = moment and moment.astimezone(UTC)
    return _time(utc, f"{utc.day} {utc:%b %Y, %H:%M} UTC") if utc else MISSING
