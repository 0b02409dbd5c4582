import os
import signal

import pytest

from tests.faults.traffic import prepared
from tests.processes import Installation, Redis, alive, kill, wait_for

pytestmark = pytest.mark.processes


@pytest.fixture
def redis():
    if Redis.program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("redis-server is not installed")
    server = Redis()
    server.start()
    yield server
    server.kill()


def test_two_workers_on_redis_outlive_the_broker_and_each_other(tmp_path, redis):
    with Installation(tmp_path) as site, prepared(site) as traffic:
        shared = {"DATABASE_URL": site.database_url, "CELERY_BROKER_URL": redis.url, "JUDGEGOV_SECRET_KEY": "k" * 50}
        one, two = (Installation(tmp_path / name, **shared) for name in ("one", "two"))
        with one.serve() as main, two.serve("--only", "worker") as other, traffic.flowing(main.url):
            with traffic.caught_midway():
                redis.kill()
            acknowledged = len(traffic.cases)
            wait_for(lambda: len(traffic.cases) > acknowledged + 6, what="imports to go on without a broker")
            assert "These need mending: broker" in one.run("doctor", status=1).stderr
            redis.start()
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
            workers = other.descendants()
            assert other.stop() == 0
            assert not alive(workers)
        assert not one.cluster.folder.exists()
        assert not two.cluster.folder.exists()
