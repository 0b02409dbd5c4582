from urllib.parse import urlencode

from django.urls import reverse

from judgegov.base.access.models import Workspace
from review.routing.slices import Slice


def cases_url(workspace: Workspace, slice_: Slice | None = None, **filters: object) -> str:
    """The list of cases behind a figure."""
    within = {"min_confidence" if key == "confidence" else key: value or "-" for key, value in (slice_ or {}).items()}
    query = {key: value for key, value in (within | filters).items() if value is not None}
    return f"{reverse('cases', args=[workspace.slug])}?{urlencode(query)}"
