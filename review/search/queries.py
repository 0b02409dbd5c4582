import orjson
from django.contrib.postgres.search import SearchQuery
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast, Concat
from django.utils import timezone

from judgegov.access.models import Workspace
from review.cases.models import Case, CaseText, readable
from review.search.models import SearchEntry

MAX_UNINDEXED_HITS = 1000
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
    found = Q(**{f"{prefix}search__words": SearchQuery(query, config="simple")})
    unindexed = SearchEntry.stored.filter(workspace=workspace, words=None)
    if unindexed.exists():
        recent = texts.filter(case__in=unindexed.values("case")).order_by("-case").values_list("case", flat=True)
        found |= Q(**{f"{prefix}search__case__in": list(recent[:MAX_UNINDEXED_HITS])})
    return found & readable(timezone.now(), prefix)


def _containing(texts: QuerySet[CaseText], query: str) -> QuerySet[CaseText]:
    parts = (Cast(name, TextField()) for name in ("input", "context", "answer_a", "answer_b"))
    texts = texts.alias(whole=Concat(*parts))
    for word in query.split():
        texts = texts.filter(whole__icontains=orjson.dumps(word).decode()[1:-1])  # type: ignore[misc]
    return texts
