"""What API views are made from, and how a feature's `urls.py` mounts one."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from django.urls import URLPattern, path
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, get_workspace
from judgegov.base.api.pagination import Cursor, Page
from judgegov.base.api.signature import signature_of
from judgegov.base.errors import Refused


class SiteView(GenericAPIView[Any]):
    """Its handlers are typed, as `signature` describes."""

    actor: Actor
    filter_backends = [DjangoFilterBackend]
    filterset_class: Any = None
    checks_fields = True  # Off where another specification says what a request may hold.

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if any("\0" in text for text in (request.path, *request.GET.values())):
            raise Refused("Text can't contain the NUL character.")
        self.actor = cast(Actor, request.auth)
        self.authorise(request)
        # DRF looks the handler up next, and a view serves one request.
        method = str(request.method).lower()
        if method != "options" and (handler := getattr(self, method, None)):
            setattr(self, method, partial(self._answer, handler))

    def _answer(self, handler: Any, request: Request, **from_path: Any) -> HttpResponseBase:
        signature = signature_of(handler.__func__)
        if self.checks_fields:
            filtered = signature.answer.is_page and self.filterset_class
            signature.refuse_unknown(request, self.filterset_class.base_filters if filtered else ())
        return signature.response(handler(**from_path, **signature.arguments(request)))

    def authorise(self, request: Request) -> None:
        """Beyond being signed in, which is all that a route outside a workspace needs."""

    def page(self, rows: QuerySet[Any], describe: Callable[[Any], Any] = lambda row: row) -> Page[Any]:
        """The page that was asked for, of the rows that pass `filterset_class`."""
        return self.linked(map(describe, self.paginate(self.filter_queryset(rows))))

    def paginate(self, rows: QuerySet[Any]) -> list[Any]:
        """With `linked`, for rows that are described together."""
        return list(self.paginate_queryset(rows) or [])

    def linked(self, results: Iterable[Any]) -> Page[Any]:
        cursor = cast(Cursor, self.paginator)
        return Page(cursor.get_next_link(), cursor.get_previous_link(), list(results))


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
