"""A person's notices from all their workspaces, as a page and in the API."""

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect, render

from judgegov.base.errors import NotFound
from judgegov.base.inbox.actions import inbox_of, mark_read
from judgegov.base.ui.pages import Request, paginate


def inbox(request: Request) -> HttpResponse:
    if request.method == "POST":
        mark_read(actor=request.actor)
        return redirect("inbox")
    deliveries, unread_only = inbox_of(request.actor), "unread" in request.GET
    context = {
        "page": paginate(request, deliveries.filter(read_at=None) if unread_only else deliveries),
        "unread_only": unread_only,
        "email_enabled": settings.EMAIL_ENABLED,
    }
    return render(request, "inbox/inbox.html", context)


def open_notice(request: Request, delivery_id: int) -> HttpResponse:
    delivery = inbox_of(request.actor).filter(pk=delivery_id).first()
    if delivery is None:
        raise NotFound("There is no such notice.")
    mark_read(actor=request.actor, delivery_ids=[delivery.pk])
    return redirect(delivery.notice.path)
