from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from rest_framework.mixins import ListModelMixin
from rest_framework.response import Response

from judgegov.api.views import WorkspaceView


class ListView(ListModelMixin, WorkspaceView):
    """The mixin makes the schema describe GET as a filtered page of the declared response type."""

    def page(self, rows: QuerySet[Any], describe: Callable[[Any], Any]) -> Response:
        found = self.paginate_queryset(self.filter_queryset(rows)) or []
        return self.get_paginated_response([describe(row) for row in found])
