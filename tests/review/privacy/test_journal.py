from datetime import timedelta

import pytest
from django.db import transaction

from judgegov.base import journal
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from review.cases.models import Case
from review.cases.queries import find_case
from review.privacy.erasure import Erased, erase, erase_again
from review.privacy.retention import hold_again, place_hold, release_hold
from review.privacy.selection import Selection
from tests import builders as b

pytestmark = pytest.mark.django_db


def test_erasures_that_the_database_has_lost_are_repeated_from_the_journal(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "PATH", old := tmp_path / "old" / "erasures.jsonl")
    ws, names = b.workspace(), ("erased", "held", "reused-number")
    b.send(ws, [b.record(name) for name in names])
    erased, held, other = (find_case(ws, name) for name in names)
    with transaction.atomic():
        erase(actor=OPERATOR, workspace=ws, case_ids=[erased.pk, held.pk])
        transaction.set_rollback(True)  # As a restore would.
    journal.append([journal.JournalEntry(case=other.pk, received_at=other.received_at - timedelta(days=1))])
    place_hold(actor=OPERATOR, workspace=ws, reference="LIT-1", selection=Selection(ids=["held"]))

    monkeypatch.setattr(journal, "PATH", tmp_path / "new" / "erasures.jsonl")
    assert erase_again(journal.read([old])) == Erased(erased=1, held=1)
    assert [case.is_readable for case in Case.objects.order_by("id")] == [False, True, True]
    assert [entry.case for entry in journal.read()] == [erased.pk]


def test_holds_that_the_database_has_lost_are_placed_again_unless_they_were_released():
    ws = b.workspace()
    b.send(ws, [b.record("held"), b.record("released")])
    with transaction.atomic():
        for name in ("held", "released"):
            hold = place_hold(actor=OPERATOR, workspace=ws, reference="Matter", selection=Selection(ids=[name]))
        release_hold(actor=OPERATOR, hold=hold)
        transaction.set_rollback(True)
    assert (hold_again(journal.read()), hold_again(journal.read())) == (1, 0)
    assert [find_case(ws, name).holds.count() for name in ("held", "released")] == [1, 0]
    assert (erase_again(journal.read()).erased, "Matter" in journal.PATH.read_text()) == (0, False)


def test_another_kind_of_file_is_refused_by_line(tmp_path):
    (wrong := tmp_path / "cases.jsonl").write_text('\n{"id": "one"}\n')
    with pytest.raises(Refused, match="line 2"):
        journal.read([wrong])


def test_a_journal_that_cannot_be_written_does_not_stop_an_erasure(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(journal, "PATH", tmp_path)
    ws = b.workspace()
    assert erase(actor=OPERATOR, workspace=ws, case_ids=b.send(ws, [b.record()]).case_ids).erased == 1
    assert "a restore will not repeat it" in caplog.text
