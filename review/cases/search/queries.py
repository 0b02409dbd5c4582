from collections.abc import Collection
from typing import Any

import orjson
from django.contrib.postgres.search import SearchQuery
from django.db.models import Exists, F, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast, Concat
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of, id_array, run
from review.cases.content import PARTS
from review.cases.models import CaseText, readable
from review.cases.search.models import SearchEntry
from review.cases.search.words import ASKED, WORDS, parameters, phrases

MAX_HITS = 10_000
# Of the cases that the index has yet to reach, a search reads only the newest.
READ_UNINDEXED = 300
# Words that stand in this many of the newest cases fill a page sooner by reading cases in order than by the index.
COMMON, PROBE = 5, 1000
# The ORM would take longer to compose these than PostgreSQL takes to answer. The inner LIMIT keeps the probe off the
# words' index, where a common word would cost more the larger the workspace.
_PROBE = f"""SELECT
    (SELECT id FROM cases_case WHERE workspace_id = %(workspace)s AND external_id = %(query)s),
    (SELECT true FROM search_searchentry WHERE workspace_id = %(workspace)s AND words IS NULL ORDER BY case_id LIMIT 1),
    (SELECT count(*) FROM (
        SELECT FROM (SELECT id FROM cases_case WHERE workspace_id = %(workspace)s ORDER BY id DESC LIMIT {PROBE}) newest
        WHERE (SELECT words FROM search_searchentry WHERE case_id = newest.id LIMIT 1) @@ (SELECT {ASKED})
        LIMIT {COMMON}) enough),
    {ASKED}::text"""
_AMONG = f"SELECT case_id FROM cases_casetext WHERE case_id = ANY(%(cases)s::bigint[]) AND {WORDS} @@ {ASKED}"


class _Parsed(SearchQuery):
    template = "(%(expressions)s)::tsquery"


def matching(workspace: Workspace, query: str, prefix: str = "") -> Q:
    """Cases with this id or else with all of these words. `prefix` leads to the case, such as "case__".

    It leaves out the cases that `unsearched` counts.
    """
    asked = {"workspace": workspace.pk, "query": query.strip(), **parameters(query)}
    [(named, behind, among_newest, parsed)] = run(_PROBE, asked).rows
    if named:
        return Q(**{f"{prefix}pk": named})
    words, hits = _Parsed(parsed), []
    if behind:
        unindexed = _unindexed(workspace)[:READ_UNINDEXED]
        texts = _containing(query.split(), "icontains").filter(any_of("case_id", unindexed))
        hits = list(texts.values_list("case_id", flat=True))
    # Left to itself, the planner would walk the cases from the newest in the hope of soon filling a page.
    entries = SearchEntry.stored.filter(workspace=workspace, words=words)
    # It also takes a phrase's pairs for rare, and would read the text of every case that has them.
    if (among_newest < COMMON or phrases(query)) and len(indexed := _newest(entries)) < MAX_HITS:
        found = any_of(f"{prefix}id", hits + indexed)
    else:
        found = Q(**{f"{prefix}search__words": words}) | any_of(f"{prefix}search__case", hits)
    return found & _with_phrases(query, prefix) & readable(timezone.now(), prefix)


def matching_among(case_ids: Collection[int], query: str) -> Q:
    """The same for a few cases, which the index may not have reached."""
    rows = run(_AMONG, {"cases": id_array(case_ids), **parameters(query)}).rows
    found = any_of("id", (case_id for (case_id,) in rows)) & _with_phrases(query) & readable(timezone.now())
    return found | Q(external_id=query.strip())


def unsearched(workspace: Workspace) -> int:
    return max(_unindexed(workspace).count() - READ_UNINDEXED, 0)


def _unindexed(workspace: Workspace) -> QuerySet[Any, int]:
    entries = SearchEntry.stored.filter(workspace=workspace, words=None)
    return entries.order_by("-case_id").values_list("case_id", flat=True)


def _newest(rows: QuerySet[Any]) -> list[int]:
    return list(rows.order_by(F("case_id") * -1).values_list("case_id", flat=True)[:MAX_HITS])


def _with_phrases(query: str, prefix: str = "") -> Q:
    if not (wanted := phrases(query)):
        return Q()
    return Q(Exists(_containing(wanted, "contains").filter(case=OuterRef(f"{prefix}pk"))))


def _containing(words: Collection[str], lookup: str) -> QuerySet[CaseText]:
    texts = CaseText.stored.alias(whole=Concat(*(Cast(name, TextField()) for name in PARTS)))
    return texts.filter(*(Q((f"whole__{lookup}", orjson.dumps(word).decode()[1:-1])) for word in words))
