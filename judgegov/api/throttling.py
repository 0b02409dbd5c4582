from django.conf import settings
from rest_framework.throttling import UserRateThrottle


class OperatorLimit(UserRateThrottle):
    """Off unless the operator sets a rate."""

    def get_rate(self) -> str | None:
        return settings.API_RATE_LIMIT or None
