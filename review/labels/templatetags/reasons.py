from django import template

from judgegov.base.ui.templatetags.ui import words
from review.labels.reasons import Reason

register = template.Library()

# The other reasons' codes read well as they are.
_PLAINER: dict[str, str] = {
    Reason.REVERSAL_DISAGREEMENT: "Changed with the order",
    Reason.UNSTABLE: "Changed on a repeat",
    Reason.INSUFFICIENT_GROUNDING: "Lacks evidence",
    Reason.SAME_LINEAGE: "Same model family",
    Reason.ORDER_UNTESTED: "One order only",
    Reason.NO_AUTHORITY: "Judge may not decide",
}


@register.filter
def reason_tag(reason: str) -> str:
    """Short enough for a table's cell."""
    return _PLAINER.get(reason) or words(reason)
