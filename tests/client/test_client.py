import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from judgegov_client import ApiError, Client

from judgegov.base.access.tokens import create_token
from review.cases.models import Case
from review.imports import early
from tests import builders as b
from tests.processes import free_port

pytestmark = pytest.mark.django_db(transaction=True)
README = Path(__file__).parents[2] / "client" / "README.md"


@pytest.fixture
def ws(live_server, monkeypatch):
    admin = b.member(ws := b.workspace(slug="w", judge="my-judge", raters=1), "admin")
    monkeypatch.setenv("JUDGEGOV_API", f"{live_server.url}/api/v1/workspaces/w")
    monkeypatch.setenv("JUDGEGOV_TOKEN", create_token(actor=admin, user=admin.user, name="app"))
    return ws


def test_the_readme_runs_without_the_server_package_and_exit_flushes_even_after_a_fork(ws, tmp_path):
    more = """
import os, sys
assert not {"django", "pandas", "pydantic", "judgegov"} & sys.modules.keys()
sys.stdout.flush()
child = os.fork()
import threading
together = threading.Barrier(8)
def send(number):
    together.wait()
    judgegov.send(id=f"{'parent' if child else 'child'}-{number}", input="Q", answer="A")
threads = [threading.Thread(target=send, args=[number]) for number in range(8)]
for step in (threading.Thread.start, threading.Thread.join):
    list(map(step, threads))
child and os.wait()
"""
    program = re.search(r"```python\n(.*?)```", README.read_text(), re.S)[1].replace("timeout=5", "timeout=60") + more
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "publish chat-17\n"
    sent = {f"{process}-{number}" for process in ("parent", "child") for number in range(8)}
    assert set(Case.objects.values_list("external_id", flat=True)) == {"chat-17", *sent}


def test_every_thread_that_flushes_learns_of_a_refused_record(ws):
    def in_a_thread(work):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work).result()

    with Client() as client:
        client.send(id="typo", input="Q", anwser="A")
        assert [in_a_thread(client.flush), in_a_thread(client.flush), client.flush()] == [False] * 3
        assert in_a_thread(lambda: client.send(input="Q", answer="A") or client.flush())


def test_a_bad_record_is_dropped_alone_and_nothing_raises(ws, caplog):
    with Client() as client:
        for name in ("a/b?c", "..", "é 1"):
            client.score(name, "my-judge", True)
            client.send(id=name, input="Q", answer="A", created_at=datetime.now(UTC))
        client.send(id="typo", input="Q", anwser="A")
        client.send(id="odd", input=object())
        assert (client.flush(), client.dropped, client.flush()) == (False, 2, True)
        assert "did you mean answer" in caplog.text
        assert [client.decision(name).approved for name in ("a/b?c", "..", "é 1")] == [True] * 3
        assert not client.wait("typo", timeout=0.1).approved
        with pytest.raises(ApiError, match="colour"):
            next(client.cases(colour="red"))
    client.send(id="closed")
    assert client.dropped == 3


def test_it_tries_again_while_the_server_is_busy_and_gives_up_on_one_that_stays_away(ws, monkeypatch):
    monkeypatch.setattr(early, "MOST_WAITING", 0)
    with Client(retry_seconds=2) as client:
        client.score("one", "my-judge", "fail")
        assert not client.flush(timeout=0.5)
        monkeypatch.setattr(early, "MOST_WAITING", 10)
        client.send(id="one", input="Q", answer="A")
        assert (client.wait("one").outcome, client.dropped) == ("fail", 0)
    with Client(f"http://127.0.0.1:{free_port()}/", retry_seconds=0.1, buffer_bytes=50) as client:
        client.send(id="one")
        client.send(id="two", input="x" * 50)
        assert (client.flush(), client.dropped, client.wait("one", 0).approved) == (False, 2, False)


def test_changes_are_repeated_until_acted_on_and_a_frame_has_one_row_a_case(ws, tmp_path):
    passed = [{"judge": "my-judge", "verdict": "pass"}]
    b.send(ws, [b.record(name, judgments=passed, metadata={"team": "x"}) for name in ("one", "two")], public="here")
    b.send(ws, [b.record("private", judgments=passed)])
    with Client() as client:
        client.score("one", "my-judge", "fail", repeat=1)
        client.flush()
        cursor = tmp_path / "state" / "cursor"
        cursor.parent.mkdir()
        assert next(client.changes(cursor)).id == "one"
        assert [(each.before, each.approved) for each in client.changes(cursor)] == [("pass", False)]
        assert (list(client.changes(cursor)), os.listdir(cursor.parent)) == ([], ["cursor"])
        frame = client.dataframe(text=True, limit=2)
        assert client.dataframe(release="none").empty
    assert frame["status"].to_dict() == {"private": "decided", "two": "decided", "one": "pending"}
    assert frame.loc["two", ["answer", "metadata.team", "verdict.my-judge"]].tolist() == ["Answer two", "x", "pass"]
    assert frame["verdict.my-judge"].isna().tolist() == [True, False, True]


def test_a_bare_score_is_kept_as_it_was_sent(ws):
    with Client() as client:
        client.send(id="1", input="Q", answer="A")
        for judge, score in (("number", 0.92), ("truth", False), ("word", "curt")):
            client.score("1", judge, score=score)
        assert client.flush()
    stored = Case.objects.get().judgments.order_by("judge__name").values_list("score", "category", "verdict")
    assert list(stored) == [(0.92, "", None), (0, "", None), (None, "curt", None)]
