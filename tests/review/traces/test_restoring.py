from contextlib import contextmanager

import pytest
from django.db import transaction

from judgegov.base import journal
from judgegov.base.access.roles import OPERATOR
from judgegov.runtime.backups import catch_up
from review.cases.models import Case
from review.privacy.erasure import erase
from review.traces.discarding import discard_waiting
from tests.review.privacy.test_erasure import tables_with
from tests.review.traces.app import close
from tests.spans import chat, evaluation, span, trace_id

pytestmark = pytest.mark.django_db
SECRET = ["zqsecret", "A"]


@contextmanager
def lost_by_a_restore():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    catch_up(journal.read())


def test_an_erased_case_does_not_come_back_from_its_open_trace(app):
    app.send(chat(1, 1, turns=SECRET), chat(2, 1))
    app.client.post(f"{app.url}cases/", [{"id": trace_id(1), "metadata": {"a": "zqsecret"}}], "application/json")
    with lost_by_a_restore():
        close()
        erase(actor=OPERATOR, workspace=app.ws, case_ids=[app.text(1).case_id])
    assert tables_with("zqsecret") == set()
    app.send(chat(1, 2, 1, [*SECRET, "More", "B"]))
    assert tables_with("zqsecret") == set()
    close(601)
    assert (Case.objects.get().external_id, trace_id(1) in journal.PATH.read_text()) == (trace_id(2), False)


def test_discarded_traces_stay_gone_and_later_ones_stay(app):
    app.send(chat(1, 2, 1, SECRET))
    with lost_by_a_restore():
        discard_waiting(actor=OPERATOR, workspace=app.ws)
    assert tables_with("zqsecret") == set()
    app.send(chat(2, 1), chat(3, 2, 1))
    catch_up(journal.read())
    app.send(span(1, 1), chat(1, 3, 1), span(3, 1))
    app.score(*(evaluation(trace, label="pass") for trace in (1, 2, 3)))
    close()
    assert list(map(app.outcome, (1, 2, 3))) == [["partial_trace"]] * 3


def test_a_trace_is_not_approved_for_having_lost_what_followed_its_root(app):
    app.send(chat(1, 1))
    app.score(evaluation(1, label="pass"))
    with lost_by_a_restore():
        app.send(chat(1, 2, 1, ["Question", "Answer", "More", "Bad answer"]))
        app.score(evaluation(1, label="fail"))
    app.send(chat(2, 1))
    app.score(evaluation(2, label="pass"))
    close()
    assert list(map(app.outcome, (1, 2))) == [["partial_trace"], ("pass", "judge")]
