from datetime import timedelta

from django.db import connection
from django.utils import timezone

from judgegov.base.jobs import job
from review.cases.content import PARTS
from review.cases.models import Case
from review.cases.search.models import SearchEntry

QUIET, LONGEST_WAIT = timedelta(seconds=10), timedelta(minutes=10)

# A tsvector holds at most 1 MB, so only the start of a very long text is indexed, with its sources last.
_INDEX_BATCH = f"""
    UPDATE search_searchentry entry SET words = coalesce((
        SELECT strip(to_tsvector('simple', left(string_agg(piece #>> '{{}}', ' '), 150000)))
        FROM cases_casetext text, jsonb_path_query(
            jsonb_build_array({", ".join(sorted(PARTS, key=lambda name: name == "context"))}),
            'strict $.** ? (@.type() == "string" && !(@ starts with "data:"))') piece
        WHERE text.case_id = entry.case_id), '')
    WHERE case_id = ANY(ARRAY(
        SELECT case_id FROM search_searchentry WHERE words IS NULL
        ORDER BY workspace_id, case_id LIMIT 1000 FOR UPDATE SKIP LOCKED))
"""


@job(every=timedelta(seconds=15), queue="long")
def index_when_quiet() -> None:
    """An import in progress goes first, for up to ten minutes."""
    now = timezone.now()
    newest = Case.objects.order_by("-id").values_list("received_at", flat=True).first()
    waiting = SearchEntry.stored.filter(words=None).order_by("workspace", "case")
    oldest = waiting.values_list("case__received_at", flat=True).first()
    if oldest and newest and (now - newest > QUIET or now - oldest > LONGEST_WAIT):
        index_words()


def index_words() -> None:
    with connection.cursor() as cursor:
        cursor.execute(_INDEX_BATCH)
        while cursor.rowcount:
            cursor.execute(_INDEX_BATCH)
