from datetime import timedelta

from django.db import connection

from judgegov.base.audit.activity import is_quiet, step_by_step
from judgegov.base.db import Lock, sole_turn
from judgegov.base.tasks import task, wake
from review.cases.search.words import WORDS

BATCH = 500
TURN_SECONDS = 1  # Of work. Then it goes to the back of the line, since it holds a worker's thread while it rests.

_INDEX_BATCH = f"""
    UPDATE search_searchentry entry
    SET words = coalesce((SELECT {WORDS} FROM cases_casetext text WHERE text.case_id = entry.case_id), '')
    WHERE case_id = ANY(ARRAY(
        SELECT case_id FROM search_searchentry WHERE words IS NULL
        ORDER BY workspace_id, case_id LIMIT {BATCH} FOR UPDATE SKIP LOCKED))
"""


@task(every=timedelta(seconds=15), queue="long")
def index_new_text() -> None:
    def step() -> bool:
        if (more := index_words()) and is_quiet():
            wake(help_index)
        return more

    if step_by_step(step, seconds=TURN_SECONDS):
        wake(index_new_text)


@task(queue="long")
def help_index() -> None:
    """A second core, for as long as nobody else wants it."""
    with sole_turn(Lock.INDEX_HELPER, 0) as alone:
        while alone and is_quiet() and index_words():
            pass


def index_words() -> bool:
    """Index one batch. Returns whether more may be waiting."""
    with connection.cursor() as cursor:
        cursor.execute(_INDEX_BATCH)
        return cursor.rowcount == BATCH
