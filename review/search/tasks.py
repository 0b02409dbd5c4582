from datetime import timedelta

from django.db import connection

from judgegov.jobs import job

# A tsvector holds at most 1 MB, so only the start of a very long text is indexed.
_INDEX_BATCH = """
    UPDATE search_searchentry entry SET words = coalesce((
        SELECT strip(to_tsvector('simple', left(string_agg(piece #>> '{}', ' '), 150000)))
        FROM cases_casetext text, jsonb_path_query(
            jsonb_build_array(text.input, text.answer_a, text.answer_b, text.context),
            'strict $.** ? (@.type() == "string")') piece
        WHERE text.case_id = entry.case_id), '')
    WHERE case_id = ANY(ARRAY(
        SELECT case_id FROM search_searchentry WHERE words IS NULL
        ORDER BY workspace_id, case_id LIMIT 1000 FOR UPDATE SKIP LOCKED))
"""


@job(every=timedelta(seconds=30), queue="long")
def index_words() -> None:
    with connection.cursor() as cursor:
        cursor.execute(_INDEX_BATCH)
        while cursor.rowcount:
            cursor.execute(_INDEX_BATCH)
