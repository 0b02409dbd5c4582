from typing import Annotated, Any

import django_filters as filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request as ApiRequest
from rest_framework.response import Response

from judgegov.base.api.parsing import parse
from judgegov.base.api.views import SiteView
from judgegov.base.inbox.actions import inbox_of, mark_read
from judgegov.base.inbox.models import Delivery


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
