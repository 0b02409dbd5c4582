import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import kombu
import pytest
from amqp import PreconditionFailed

from tests.faults.traffic import prepared
from tests.processes import Installation, RabbitMQ, Redis, alive, kill, reaches_broker, started, wait_for

pytestmark = pytest.mark.processes


@pytest.fixture
def redis():
    with started(Redis()) as server:
        yield server


@pytest.fixture(scope="module")
def rabbitmq(tmp_path_factory):
    """One node for all the tests, since it is slow to start."""
    with started(RabbitMQ(tmp_path_factory.mktemp("rabbitmq"))) as server:
        yield server


@contextmanager
def hosts(site, broker, *names):
    """They share the database and the broker, and nothing else."""
    shared = {"DATABASE_URL": site.database_url, "CELERY_BROKER_URL": broker.url, "JUDGEGOV_SECRET_KEY": "k" * 50}
    made = [Installation(site.folder / name, **shared) for name in names]
    yield made
    assert not any(each.cluster.folder.exists() for each in made)


def test_two_hosts_outlive_the_broker_and_each_other(tmp_path, redis, rabbitmq):
    """On both brokers at once, since each mostly waits."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(kill_each_in_turn, [tmp_path / "redis", tmp_path / "rabbitmq"], [redis, rabbitmq]))


def kill_each_in_turn(folder, broker):
    with (
        Installation(folder) as site,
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
            kill(other.child("web"))
        traffic.wait_for_new_decisions()

        # While its supervisor is stopped, nothing on the first host is started again.
        main.process.send_signal(signal.SIGSTOP)
        try:
            with traffic.caught_midway():
                kill(main.child("beat"))
            # With no sweeps, these take wake-ups from a web process that has found the new broker.
            traffic.wait_for_new_decisions()

            with traffic.caught_midway():
                for queue in ("short", "long"):
                    kill(main.child("worker", queue))
            traffic.wait_for_new_decisions()
        finally:
            main.process.send_signal(signal.SIGCONT)
        traffic.check_nothing_was_lost_or_doubled()
        processes = other.descendants()
        assert other.stop() == 0
        assert not alive(processes)


def hold_a_message_until_cut_off(rabbitmq):
    """Any worker that has held one since before this is cut off too."""
    with kombu.Connection(rabbitmq.url) as connection:
        queue = connection.SimpleQueue("held")
        queue.put("never acknowledged")
        queue.get(timeout=60)
        with pytest.raises(PreconditionFailed, match="timed out"):
            queue.get(timeout=60)


def test_an_import_and_the_messages_behind_it_outlast_the_consumer_time_out(tmp_path, rabbitmq):
    with (
        Installation(tmp_path) as site,
        hosts(site, rabbitmq, "one") as (one,),
        one.serve("--only", "web", "--only", "worker", environment={"JUDGEGOV_WORKER_THREADS": "1"}) as server,
    ):
        token = site.python("""
            admin = b.member(b.workspace(slug="qa"), "admin")
            print(b.create_token(actor=admin, user=admin.user, name="t"))
        """)
        api = httpx.Client(
            base_url=f"{server.url}/api/v1/workspaces/qa/",
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=60,
        )

        def start_import(case_id):
            file = ("a.csv", f"id,input,answer\n{case_id},Why?,Because.\n")
            upload = api.post("uploads/", files={"files": file}).json()["id"]
            api.post(f"uploads/{upload}/start/", json={"dry_run": False}).raise_for_status()

        def uploads():
            return site.sql("SELECT state, crashes FROM jobs_job ORDER BY id")

        with api, site.connect() as holder:
            holder.execute("BEGIN")
            holder.execute("LOCK TABLE cases_casetext IN SHARE MODE")
            for case_id in range(3):
                start_import(case_id)
            wait_for(lambda: holder.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone()[0])
            hold_a_message_until_cut_off(rabbitmq)
            assert uploads() == [("running", 1), ("queued", 0), ("queued", 0)]
        # No scheduler runs, so each import is started by its own message.
        wait_for(lambda: uploads() == [("finished", 0)] * 3, what="the imports")
        assert site.sql("SELECT state FROM uploads_upload") == [("imported",)] * 3
        assert '"level"' not in server.output


def test_amqps_checks_the_certificate_and_its_name(tmp_path, rabbitmq):
    def reached(host, **trust):
        return reaches_broker(tmp_path, CELERY_BROKER_URL=f"amqps://guest:guest@{host}:{rabbitmq.tls_port}//", **trust)

    assert reached("127.0.0.1", SSL_CERT_FILE=str(rabbitmq.certificate))
    assert not reached("127.0.0.1")
    assert not reached("localhost", SSL_CERT_FILE=str(rabbitmq.certificate))
