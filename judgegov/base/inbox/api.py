from datetime import datetime
from typing import Annotated

import django_filters as filters
from pydantic import AliasPath, BaseModel, Field

from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Shown
from judgegov.base.api.views import SiteView
from judgegov.base.inbox.actions import inbox_of, mark_read


class Notice(Shown):
    id: int
    workspace: str = Field(validation_alias=AliasPath("notice", "workspace", "slug"))
    kind: str = Field(validation_alias=AliasPath("notice", "kind"))
    text: str = Field(validation_alias=AliasPath("notice", "text"))
    path: str = Field(validation_alias=AliasPath("notice", "path"))
    created_at: datetime = Field(validation_alias=AliasPath("notice", "created_at"))
    read_at: datetime | None


class NoticeFilter(filters.FilterSet):
    unread = filters.BooleanFilter("read_at", "isnull")


class NoticesToMark(BaseModel):
    ids: list[Annotated[int, Field(ge=1, le=2**53)]] | None = Field(None, max_length=1000, description="Left out: all.")


class NoticesMarked(BaseModel):
    marked: int


class Notices(SiteView):
    filterset_class = NoticeFilter

    def get(self) -> Page[Notice]:
        """List the caller's notices."""
        return self.page(inbox_of(self.actor))


class MarkRead(SiteView):
    def post(self, body: NoticesToMark) -> NoticesMarked:
        """Mark notices as read."""
        return NoticesMarked(marked=mark_read(actor=self.actor, delivery_ids=body.ids))
