"""How a feature's `urls.py` mounts a page, and what its views share."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any

from allauth.account.decorators import reauthentication_required
from django import forms
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import URLPattern, path
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from django_htmx.middleware import HtmxDetails

from judgegov.base.access.models import User, Workspace
from judgegov.base.access.roles import Ability, Actor, Channel, get_workspace
from judgegov.base.errors import Forbidden, NotFound, Refused, unknown_names, without_flags
from judgegov.base.ui.inputs import InputForm

View = Callable[..., HttpResponseBase]
Query = Collection[str] | type[forms.Form]
PAGE_SIZE = 30


class Request(HttpRequest):
    user: User
    actor: Actor
    workspace: Workspace
    htmx: HtmxDetails


def page(
    route: str,
    view: View,
    *,
    name: str,
    get: Ability | None = None,
    post: Ability | None = None,
    signs: bool = False,
    query: Query = (),
) -> URLPattern:
    """A page at /w/<workspace>/<route>, called as `view(request, workspace, ...)`.

    `get` and `post` are the abilities that each method needs; a method without one is not allowed.
    `signs` asks the person to prove who they are again first.
    `query` is the form that it reads from the address, or the names of those parameters. Any other is refused.
    """
    needs = {method: ability for method, ability in {"GET": get, "HEAD": get, "POST": post}.items() if ability}
    inner = _reauthenticated(view) if signs else view

    def in_workspace(request: Request, workspace: str, **kwargs: Any) -> HttpResponseBase:
        request.workspace = get_workspace(request.actor, workspace, needs[str(request.method)])
        _refuse_unknown(request, query)
        return inner(request, request.workspace, **kwargs)

    guarded: Any = require_http_methods(list(needs))(_signed_in(wraps(view)(in_workspace)))
    guarded.needs = needs
    return path(f"w/<slug:workspace>/{route}", guarded, name=name)


def site_page(
    route: str, view: View, *, name: str, methods: tuple[str, ...] = ("GET",), query: Query = ()
) -> URLPattern:
    """A page outside any workspace, for anyone who is signed in."""

    @wraps(view)
    def checked(request: Request, **kwargs: Any) -> HttpResponseBase:
        _refuse_unknown(request, query)
        return view(request, **kwargs)

    return path(route, require_http_methods(list(methods))(_signed_in(checked)), name=name)


def _refuse_unknown(request: Request, query: Query) -> None:
    """An ignored filter would show every row as if it matched."""
    if not (given := [name for name in request.GET if name != "page"]):
        return
    if isinstance(query, type):
        query = [*query.base_fields, *(query.model.model_fields if issubclass(query, InputForm) else ())]
    if unknown := unknown_names(given, query, "query parameter"):
        raise Refused(" ".join(f"“{name}” {why}{'' if why.endswith('?') else '.'}" for name, why in unknown.items()))


def _reauthenticated(view: View) -> Any:
    def confirmed(request: Request, *args: Any, **kwargs: Any) -> HttpResponseBase:
        request.actor = Actor(request.user, Channel.BROWSER, recently_authenticated=True)
        return view(request, *args, **kwargs)

    return reauthentication_required(confirmed)


def _signed_in(view: View) -> Any:
    @wraps(view)
    def guarded(request: Request, **kwargs: Any) -> Any:
        if not request.user.is_authenticated:
            return _to_sign_in(request)
        request.actor = Actor(request.user, Channel.BROWSER)
        try:
            if any("\0" in text for text in (request.path, *request.GET.values())):
                raise NotFound("There is no such page.")
            return view(request, **kwargs)
        except Refused as refusal:
            return _explain(request, refusal)

    return never_cache(guarded)


def _to_sign_in(request: Request) -> HttpResponse:
    if request.htmx:  # A redirect would swap the sign-in form into the page and lose what was typed.
        return HttpResponse("Your session has ended. Sign in again.", status=401, content_type="text/plain")
    return redirect_to_login(request.get_full_path())


def _explain(request: Request, refusal: Refused) -> HttpResponse:
    refusal.message = without_flags(refusal.message)
    if request.htmx:
        return HttpResponse(refusal.message, status=refusal.status, content_type="text/plain")
    if request.method == "POST" and not isinstance(refusal, Forbidden | NotFound):
        messages.error(request, refusal.message)
        return back(request)
    return render(request, "refused.html", {"refusal": refusal}, status=refusal.status)


def back(request: HttpRequest) -> HttpResponse:
    """Redirect to the page that the request came from."""
    referrer = request.headers.get("Referer", "")
    return redirect(referrer if url_has_allowed_host_and_scheme(referrer, {request.get_host()}) else "home")


@contextmanager
def errors_on(form: forms.BaseForm) -> Iterator[None]:
    """Show an action's refusal on the form, which keeps what was typed."""
    try:
        yield
    except Refused as refusal:
        for message in (refusal.message, *refusal.details):
            form.add_error(refusal.field if refusal.field in form.fields else None, without_flags(message))


@dataclass
class Page:
    rows: list[Any]
    previous_url: str | None
    next_url: str | None
    number: int


def paginate(request: HttpRequest, rows: QuerySet[Any, Any] | list[Any], size: int = PAGE_SIZE) -> Page:
    """One page of ordered rows. It never counts them, which would cost more than the page in a large workspace."""
    asked = request.GET.get("page", "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 9 else 1
    found = list(rows[(number - 1) * size : number * size + 1])

    def url(target: int) -> str:
        query = request.GET.copy()
        query["page"] = str(target)
        return f"?{query.urlencode()}"

    previous, following = url(number - 1) if number > 1 else None, url(number + 1) if len(found) > size else None
    return Page(found[:size], previous, following, number)
