"""What checking a case costs."""

from statistics import fmean

from judgegov.access.models import Workspace
from review.labeling.models import Rating


def seconds_per_rating(workspace: Workspace) -> float:
    timed = Rating.objects.filter(review__workspace=workspace, seconds__gte=1).order_by("-id")
    seconds = [each for each in timed.values_list("seconds", flat=True)[:1000] if each]
    return fmean(seconds) if len(seconds) >= 20 else 120.0
