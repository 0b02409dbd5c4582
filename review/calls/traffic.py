from collections.abc import Sequence

from judgegov.access.models import Workspace


def request_calls(workspace: Workspace, *, unjudged: Sequence[int], judged: Sequence[int]) -> set[int]:
    """Queue judge calls for new traffic. Returns the cases whose routing must wait for them."""
    return set()
