from typing import Any

import orjson
from django.contrib.postgres.search import SearchQuery
from django.db.models import F, Q, QuerySet, TextField
from django.db.models.functions import Cast, Concat
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of, run
from review.cases.content import PARTS
from review.cases.models import CaseText, readable
from review.cases.search.models import SearchEntry

MAX_HITS = 10_000
# Words that stand in this many of the newest cases fill a page sooner by reading cases in order than by the index.
COMMON, PROBE = 5, 1000
# Scripts from Thai onwards include those that put no spaces between words, which the index can't split.
_FIRST_UNSPACED = "\u0e00"
# The ORM would take longer to compose these three than PostgreSQL takes to answer. The inner LIMIT keeps the probe
# off the words' index, where a common word would cost more the larger the workspace.
_PROBE = f"""SELECT
    (SELECT id FROM cases_case WHERE workspace_id = %(workspace)s AND external_id = %(query)s),
    (SELECT true FROM search_searchentry WHERE workspace_id = %(workspace)s AND words IS NULL ORDER BY case_id LIMIT 1),
    (SELECT count(*) FROM (
        SELECT FROM (SELECT id FROM cases_case WHERE workspace_id = %(workspace)s ORDER BY id DESC LIMIT {PROBE}) newest
        WHERE (SELECT words FROM search_searchentry WHERE case_id = newest.id LIMIT 1)
            @@ (SELECT plainto_tsquery('simple', %(query)s))
        LIMIT {COMMON}) enough)"""


def matching(workspace: Workspace, query: str, prefix: str = "") -> Q:
    """Cases with this id or else with all of these words. `prefix` leads to the case, such as "case__"."""
    [(named, behind, among_newest)] = run(_PROBE, {"workspace": workspace.pk, "query": query.strip()}).rows
    if named:
        return Q(**{f"{prefix}pk": named})
    if any(letter >= _FIRST_UNSPACED and letter.isalpha() for letter in query):
        return Q(**{f"{prefix}pk__in": _containing(workspace, query).values("case")})
    entries, words = SearchEntry.stored.filter(workspace=workspace), SearchQuery(query, config="simple")
    unindexed = entries.filter(words=None)
    hits = _newest(_containing(workspace, query).filter(case__in=unindexed.values("case"))) if behind else []
    if among_newest >= COMMON:
        found = Q(**{f"{prefix}search__words": words}) | any_of(f"{prefix}search__case", hits)
    else:  # Left to itself, the planner would walk the cases from the newest in the hope of soon filling a page.
        found = any_of(f"{prefix}id", hits + _newest(entries.filter(words=words)))
    return found & readable(timezone.now(), prefix)


def _newest(rows: QuerySet[Any]) -> list[int]:
    return list(rows.order_by(F("case_id") * -1).values_list("case_id", flat=True)[:MAX_HITS])


def _containing(workspace: Workspace, query: str) -> QuerySet[CaseText]:
    texts = CaseText.objects.filter(case__workspace=workspace)
    texts = texts.alias(whole=Concat(*(Cast(name, TextField()) for name in PARTS)))
    for word in query.split():
        texts = texts.filter(whole__icontains=orjson.dumps(word).decode()[1:-1])
    return texts
