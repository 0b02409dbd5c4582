"""A person's notices from all their workspaces, as a page and in the API."""

from typing import Annotated, Any

import django_filters as filters
from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request as ApiRequest
from rest_framework.response import Response

from judgegov.api.parsing import parse
from judgegov.api.views import SiteView
from judgegov.errors import NotFound
from judgegov.inbox.actions import mark_read
from judgegov.inbox.models import Delivery
from judgegov.inbox.queries import inbox_of
from judgegov.web.pages import Request
from judgegov.web.paging import paginate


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


class NoticeSerializer(serializers.Serializer[Delivery]):
    id = serializers.IntegerField()
    workspace = serializers.CharField(source="notice.workspace.slug")
    kind = serializers.CharField(source="notice.kind")
    text = serializers.CharField(source="notice.text")
    path = serializers.CharField(source="notice.path")
    created_at = serializers.DateTimeField(source="notice.created_at")
    read_at = serializers.DateTimeField(allow_null=True)


class NoticeFilter(filters.FilterSet):
    unread = filters.BooleanFilter("read_at", "isnull")


class NoticesToMark(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ids: list[Annotated[int, Field(ge=1, le=2**53)]] | None = Field(None, max_length=1000, description="Left out: all.")


class NoticesMarked(BaseModel):
    marked: int


class Notices(ListModelMixin, SiteView):
    serializer_class = NoticeSerializer
    filterset_class = NoticeFilter

    def get_queryset(self) -> QuerySet[Any]:
        return Delivery.objects.none() if getattr(self, "swagger_fake_view", False) else inbox_of(self.actor)

    @extend_schema(summary="List the caller's notices")
    def get(self, request: ApiRequest) -> Response:
        return self.list(request)


class MarkRead(SiteView):
    @extend_schema(summary="Mark notices as read", request=NoticesToMark, responses=NoticesMarked)
    def post(self, request: ApiRequest) -> Response:
        return Response({"marked": mark_read(actor=self.actor, delivery_ids=parse(request, NoticesToMark).ids)})
