import signal
from datetime import UTC, datetime

import httpx
import pytest

from tests.faults.traffic import prepared
from tests.processes import Installation, alive, kill, wait_for

pytestmark = pytest.mark.processes
SWEPT_SINCE = "SELECT count(*) FROM runtime_jobstatus WHERE queue = 'short' AND finished_at > %s"


def test_killing_each_process_in_turn_loses_and_doubles_nothing(tmp_path):
    """The queues are in PostgreSQL here, so killing it kills the broker too."""
    site = Installation(tmp_path)
    with prepared(site) as traffic, site.serve() as first, traffic.flowing(first.url):
        with traffic.caught_midway():
            kill(first.child("web"))
        traffic.wait_for_new_decisions()

        with traffic.caught_midway():
            for victim in [first.child("worker", "long"), first.child("worker", "short"), first.child("beat")]:
                kill(victim)
        traffic.wait_for_new_decisions()

        with traffic.caught_midway():
            kill(site.cluster.server())
        wait_for(lambda: "PostgreSQL died and was started again" in first.output)
        back_at = datetime.now(UTC)
        wait_for(lambda: site.sql(SWEPT_SINCE, back_at)[0][0], seconds=20, what="the workers to resume")
        traffic.wait_for_new_decisions()

        database = site.cluster.server()
        orphans = set(first.descendants()) - {database, *database.children()}
        with traffic.caught_midway():
            first.stop(signal.SIGKILL)
        wait_for(lambda: not alive(orphans), what="the children of a killed serve to end")

        with site.serve("--port", httpx.URL(first.url).port) as second:
            assert site.cluster.server() == database
            traffic.wait_for_new_decisions()
            traffic.check_nothing_was_lost_or_doubled()
            assert "Create the first admin" in second.output
            assert f"{second.url}/accounts/" in site.run("user", "password", next(iter(traffic.tokens))).stdout
            assert second.child("worker", "long").nice() > second.child("web").nice()
            assert httpx.get(f"{second.url}/static/css/app.css", timeout=60).status_code == 200
            assert httpx.get(f"{second.url}/healthz", headers={"Host": "example.com"}, timeout=60).status_code == 400
            everything = [database, *second.descendants()]
            assert second.stop(signal.SIGINT) == 0
            assert not alive(everything)
        assert "An answer." not in first.output + second.output + site.cluster.log.read_text()
