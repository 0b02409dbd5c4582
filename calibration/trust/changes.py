"""Certificates and closed slices in the change log: a title, a text, a tone, then a page and its arguments."""

from typing import Any

from calibration.trust.models import Block, Certificate
from review.routing.slices import name_of


def issued(row: Certificate) -> tuple[Any, ...]:
    text = f"{row.errors} wrong in {row.audits} blind audits, against a limit of {row.error_limit * 100:g}%."
    return f"{row.judge} certified in “{name_of(row.slice)}”", text, "good", "trust-certificate", row.pk


def ended(row: Certificate) -> tuple[Any, ...]:
    if row.ending == Certificate.Ending.RENEWED:  # The new certificate tells it.
        return ()
    title = f"Certificate for “{name_of(row.slice)}” withdrawn"
    return title, f"{row.get_ending_display()}.", "warn", "trust-certificate", row.pk


def closed(row: Block) -> tuple[Any, ...]:
    text = f"{row.errors} wrong in {row.audits} blind audits, against a limit of {row.error_limit * 100:g}%."
    return f"“{name_of(row.scope_entry.slice)}” closed to {row.judge}", text, "bad", "trust-map"
