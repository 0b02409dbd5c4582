import os
import signal
import time
from contextlib import contextmanager

import httpx
import pytest

from tests.faults.traffic import prepared
from tests.processes import Installation, RabbitMQ, Redis, alive, kill, wait_for

pytestmark = pytest.mark.processes


@pytest.fixture
def broker(request, tmp_path):
    server = RabbitMQ(tmp_path / "broker") if request.param == "rabbitmq" else Redis()
    if server.program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{request.param} is not installed")
    server.start()
    yield server
    server.kill()


@contextmanager
def hosts(site, broker, *names):
    """They share the database and the broker, and nothing else."""
    shared = {"DATABASE_URL": site.database_url, "CELERY_BROKER_URL": broker.url, "JUDGEGOV_SECRET_KEY": "k" * 50}
    made = [Installation(site.folder / name, **shared) for name in names]
    yield made
    assert not any(each.cluster.folder.exists() for each in made)


@pytest.mark.parametrize("broker", ["redis", pytest.param("rabbitmq", marks=pytest.mark.rabbitmq)], indirect=True)
def test_two_hosts_outlive_the_broker_and_each_other(tmp_path, broker):
    with (
        Installation(tmp_path) as site,
        prepared(site) as traffic,
        hosts(site, broker, "one", "two") as (one, two),
        one.serve() as main,
        two.serve("--only", "web", "--only", "worker") as other,
        traffic.flowing(main.url, reviewers_at=other.url),
    ):
        with traffic.caught_midway():
            broker.kill()
        acknowledged = len(traffic.cases)
        wait_for(lambda: len(traffic.cases) > acknowledged + 6, what="imports to go on without a broker")
        assert "These need mending: broker" in one.run("doctor", status=1).stderr
        broker.start()
        traffic.wait_for_new_decisions()

        with traffic.caught_midway():
            for victim in (other.child("web"), main.child("beat")):
                kill(victim)
        traffic.wait_for_new_decisions()

        # While its supervisor is stopped, the first host gets no new workers: the second must do the work.
        main.process.send_signal(signal.SIGSTOP)
        try:
            with traffic.caught_midway():
                for queue in ("short", "long"):
                    kill(main.child("worker", queue))
            traffic.wait_for_new_decisions()
            traffic.check_nothing_was_lost_or_doubled()
        finally:
            main.process.send_signal(signal.SIGCONT)
        processes = other.descendants()
        assert other.stop() == 0
        assert not alive(processes)


@pytest.mark.rabbitmq
@pytest.mark.parametrize("broker", ["rabbitmq"], indirect=True)
def test_an_import_outlasts_the_consumer_time_out(tmp_path, broker):
    with Installation(tmp_path) as site, hosts(site, broker, "one") as (one,), one.serve() as server:
        token = site.python("""
            admin = b.member(b.workspace(slug="qa"), "admin")
            print(b.create_token(actor=admin, user=admin.user, name="t"))
        """)
        api = httpx.Client(
            base_url=f"{server.url}/api/v1/workspaces/qa/", headers={"Authorization": f"Bearer {token.strip()}"}
        )
        upload = api.post("uploads/", files={"files": ("a.csv", b"id,input,answer\n1,Why?,Because.\n")}).json()["id"]
        with site.connect() as holder:
            holder.execute("BEGIN")
            holder.execute("LOCK TABLE cases_casetext IN SHARE MODE")
            api.post(f"uploads/{upload}/start/", json={"dry_run": False})
            wait_for(lambda: holder.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone()[0])
            time.sleep(12)
        wait_for(lambda: api.get(f"uploads/{upload}/").json()["state"] == "imported", what="the import")
        assert site.sql("SELECT attempts FROM uploads_upload") == [(1,)]
        assert "PRECONDITION_FAILED" not in server.output
