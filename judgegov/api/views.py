"""Declare API routes. A module under one of the `api` packages registers its routes by being imported."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from django.db.models import QuerySet
from django.urls import URLPattern, path
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from judgegov.access.models import Workspace
from judgegov.access.roles import Ability, Actor, get_workspace
from judgegov.errors import Refused

ROUTES: list[URLPattern] = []


class SiteView(GenericAPIView[Any]):
    actor: Actor

    @property
    def filter_backends(self) -> list[Any]:  # type: ignore[override]
        declares_filters = hasattr(self, "filterset_class") or hasattr(self, "filterset_fields")
        return [DjangoFilterBackend] if declares_filters else []

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if any("\0" in text for text in (request.path, *request.GET.values())):
            raise Refused("Text can't contain the NUL character.")
        self.actor = cast(Actor, request.auth)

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

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        method = "GET" if request.method == "HEAD" else str(request.method)
        if method not in self.needs:
            raise MethodNotAllowed(method)
        self.workspace = get_workspace(self.actor, self._slug, self.needs[method])


View = TypeVar("View", bound=type[SiteView])


def endpoint(route: str, *, name: str, **needs: Ability) -> Callable[[View], View]:
    """Mount a view under /api/v1/workspaces/<workspace>/, with the ability that each method needs: `get=...`."""

    def register(view: View) -> View:
        prefix = ""
        if issubclass(view, WorkspaceView):
            view.needs = {method.upper(): ability for method, ability in needs.items()}
            prefix = "workspaces/<slug:workspace>/"
        ROUTES.append(path(f"api/v1/{prefix}{route}", view.as_view(), name=f"api-{name}"))
        return view

    return register
