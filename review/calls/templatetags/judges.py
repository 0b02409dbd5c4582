from django import template
from django.db.models import Q
from django.urls import reverse

from judgegov.base.ui.navigation import Link
from review.judges.models import Judge, Judgment

register = template.Library()
MOST_TABS = 4  # Beside More.
JUDGMENTS_LOOKED_AT = 200


@register.simple_tag
def judge_tabs(judge: Judge, present: str) -> tuple[list[Link], list[Link]]:
    """The pages that can work for this judge: the first few, and those under More."""
    is_single = not judge.colleagues
    pages = {
        "judge": ("Overview", True),
        "judge-calibrate": ("Calibration", True),
        "judge-compare": ("Against the live judge", not judge.is_live),
        "judge-improve": ("Improve", can_be_improved(judge)),
        "judge-cut": ("Cut", can_be_cut(judge)),
        "judge-calls": ("Calls", is_single and not judge.is_recorded),
        "judge-bias": ("Bias audits", is_single),
        "judge-audits": ("Regression audits", True),
        "judge-annotator": ("Against raters", True),
        "judge-vendor": ("Vendor terms", True),
    }
    links = [
        Link(label, reverse(name, args=[judge.workspace.slug, judge.pk]), name == present)
        for name, (label, works) in pages.items()
        if works or name == present
    ]
    first = sorted(links, key=lambda link: not link.current)[:MOST_TABS]
    return [link for link in links if link in first], [link for link in links if link not in first]


@register.filter
def can_be_improved(judge: Judge) -> bool:
    return not (judge.colleagues or judge.is_recorded)


@register.filter
def can_be_cut(judge: Judge) -> bool:
    return not judge.colleagues and gives_scores(judge)


def gives_scores(judge: Judge) -> bool:
    if judge.workspace.is_pairwise:
        return False
    some = Judgment.objects.filter(judge=judge).values("pk")[:JUDGMENTS_LOOKED_AT]
    scored = Q(confidence__isnull=False) | Q(score__isnull=False) | Q(scores_a__isnull=False)
    return not judge.is_recorded or Judgment.objects.filter(scored, pk__in=some).exists()
