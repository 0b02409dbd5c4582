from typing import Any

import orjson
from django.contrib.postgres.search import SearchQuery
from django.db.models import F, Q, QuerySet, TextField
from django.db.models.functions import Cast, Concat
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from review.cases.content import PARTS
from review.cases.models import Case, CaseText, readable
from review.cases.search.models import SearchEntry

MAX_HITS = 10_000
# Words that stand in this many of the newest cases fill a page sooner by reading cases in order than by the index.
COMMON, PROBE = 5, 1000
# Scripts from Thai onwards include those that put no spaces between words, which the index can't split.
_FIRST_UNSPACED = "\u0e00"


def matching(workspace: Workspace, query: str, prefix: str = "") -> Q:
    """Cases with this id or else with all of these words. `prefix` leads to the case, such as "case__"."""
    named = Case.objects.filter(workspace=workspace, external_id=query.strip()).values_list("pk", flat=True).first()
    if named:
        return Q(**{f"{prefix}pk": named})
    texts = _containing(CaseText.objects.filter(case__workspace=workspace), query)
    if any(letter >= _FIRST_UNSPACED and letter.isalpha() for letter in query):
        return Q(**{f"{prefix}pk__in": texts.values("case")})
    entries, words = SearchEntry.stored.filter(workspace=workspace), SearchQuery(query, config="simple")
    unindexed = entries.filter(words=None)
    hits = _newest(texts.filter(case__in=unindexed.values("case"))) if unindexed.exists() else []
    newest = Case.objects.filter(workspace=workspace).order_by("-id").values("id")[:PROBE]
    if entries.filter(case__in=newest, words=words).count() >= COMMON:
        found = Q(**{f"{prefix}search__words": words}) | any_of(f"{prefix}search__case", hits)
    else:  # Left to itself, the planner would walk the cases from the newest in the hope of soon filling a page.
        found = any_of(f"{prefix}id", hits + _newest(entries.filter(words=words)))
    return found & readable(timezone.now(), prefix)


def _newest(rows: QuerySet[Any]) -> list[int]:
    return list(rows.order_by(F("case_id") * -1).values_list("case_id", flat=True)[:MAX_HITS])


def _containing(texts: QuerySet[CaseText], query: str) -> QuerySet[CaseText]:
    texts = texts.alias(whole=Concat(*(Cast(name, TextField()) for name in PARTS)))
    for word in query.split():
        texts = texts.filter(whole__icontains=orjson.dumps(word).decode()[1:-1])
    return texts
