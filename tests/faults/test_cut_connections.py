"""A worker whose connection is cut just as it takes a message goes on to take others."""

import select
import socket
import socketserver
import threading
from contextlib import suppress

import pytest

from tests.processes import Installation, Redis, started, wait_for

pytestmark = pytest.mark.processes

CUT_THE_FIRST_REMOVAL = """
    SELECT pgmq.create('short');
    CREATE SEQUENCE removals;
    CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF nextval('removals') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;
        RETURN OLD;
    END $$;
    CREATE TRIGGER cut BEFORE DELETE ON pgmq.q_short FOR EACH ROW EXECUTE FUNCTION cut()"""


class Relay(socketserver.ThreadingTCPServer):
    """Stands before Redis. It hangs up on the first write after a message, then on the second after one, and so on."""

    daemon_threads = True

    def __init__(self, port, writes):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.cuts_left, self.countdown = port, list(range(1, writes + 1)), 0
        self.url = f"redis://127.0.0.1:{self.server_address[1]}/0"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)

    def finish_request(self, client, address):
        with socket.create_connection(("127.0.0.1", self.port)) as redis, suppress(ConnectionError):
            while data := (source := select.select([client, redis], [], [])[0][0]).recv(2**16):
                if source is client and self.countdown:
                    self.countdown -= 1
                    if not self.countdown:
                        return
                elif source is redis and b'"routing_key": "short"' in data and self.cuts_left and not self.countdown:
                    self.countdown = self.cuts_left.pop(0)
                (redis if source is client else client).sendall(data)


def wait_for_more_jobs(site):
    [(now,)] = site.sql("SELECT now()")
    later = "SELECT count(*) FROM runtime_jobstatus WHERE queue = 'short' AND finished_at > %s"
    wait_for(lambda: site.sql(later, now)[0][0] >= 2, seconds=30, what="the worker to take more messages")


def test_with_the_queues_in_the_database(tmp_path):
    with Installation(tmp_path) as site:
        site.run("workspace", "list")
        site.sql(CUT_THE_FIRST_REMOVAL)
        with site.serve("--only", "worker", "--only", "beat"):
            wait_for(lambda: site.sql("SELECT is_called FROM removals")[0][0], what="the cut")
            wait_for_more_jobs(site)


def test_with_redis(tmp_path):
    with started(Redis()) as redis, Relay(redis.port, writes=4) as relay, Installation(tmp_path) as site:
        site.environment["CELERY_BROKER_URL"] = redis.url
        with (
            site.serve("--only", "worker", environment={"CELERY_BROKER_URL": relay.url}),
            site.serve("--only", "beat"),
        ):
            wait_for(lambda: not relay.cuts_left and not relay.countdown, seconds=30, what="a message for each cut")
            wait_for_more_jobs(site)
