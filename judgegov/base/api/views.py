"""What API views are made from, and how a feature's `urls.py` mounts one."""

from collections.abc import Callable
from typing import Any, cast

from django.db.models import QuerySet
from django.urls import URLPattern, path
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.generics import GenericAPIView
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, get_workspace
from judgegov.base.api.declared import refuse_undeclared
from judgegov.base.errors import Refused


class SiteView(GenericAPIView[Any]):
    actor: Actor
    checks_fields = True  # Off where another specification says what a request may hold.

    @property
    def filter_backends(self) -> list[Any]:  # type: ignore[override]
        declares_filters = hasattr(self, "filterset_class") or hasattr(self, "filterset_fields")
        return [DjangoFilterBackend] if declares_filters else []

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if any("\0" in text for text in (request.path, *request.GET.values())):
            raise Refused("Text can't contain the NUL character.")
        self.actor = cast(Actor, request.auth)
        self.authorise(request)
        if self.checks_fields:
            refuse_undeclared(request)

    def authorise(self, request: Request) -> None:
        """Beyond being signed in, which is all that a route outside a workspace needs."""

    def page_of(self, rows: QuerySet[Any]) -> Response:
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(rows), many=True).data)

    def validated(self, serializer: type[Serializer[Any]]) -> dict[str, Any]:
        body = serializer(data=self.request.data)
        body.is_valid(raise_exception=True)
        return dict(body.validated_data)


class WorkspaceView(SiteView):
    """Handlers find `self.actor` and an authorised `self.workspace`, and get the route's other arguments."""

    needs: dict[str, Ability]
    workspace: Workspace

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        self._slug = kwargs.pop("workspace")
        return super().dispatch(request, *args, **kwargs)

    def authorise(self, request: Request) -> None:
        method = "GET" if request.method == "HEAD" else str(request.method)
        if method not in self.needs:
            raise MethodNotAllowed(method)
        self.workspace = get_workspace(self.actor, self._slug, self.needs[method])


def endpoint(route: str, view: type[SiteView], *, name: str, **needs: Ability) -> URLPattern:
    """Mount a view under /api/v1/workspaces/<workspace>/, with the ability that each method needs: `get=...`."""
    if not issubclass(view, WorkspaceView):
        return path(f"api/v1/{route}", view.as_view(), name=f"api-{name}")
    view.needs = {method.upper(): ability for method, ability in needs.items()}
    return path(f"api/v1/workspaces/<slug:workspace>/{route}", view.as_view(), name=f"api-{name}")


class ListView(ListModelMixin, WorkspaceView):
    """The mixin makes the schema describe GET as a filtered page of the declared response type."""

    def page(self, rows: QuerySet[Any], describe: Callable[[Any], Any]) -> Response:
        found = self.paginate_queryset(self.filter_queryset(rows)) or []
        return self.get_paginated_response([describe(row) for row in found])
