from judgegov.access.models import Workspace
from review.criteria.models import CriteriaVersion


def current_criteria(workspace: Workspace) -> CriteriaVersion:
    """The newest published version, which new reviews and new judges use."""
    return CriteriaVersion.objects.filter(workspace=workspace).exclude(published_at=None).latest("number")
