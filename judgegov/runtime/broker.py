"""The queues in the database, reached exactly as the database is."""

import time
from contextlib import AbstractContextManager
from queue import Empty
from typing import Any

from celery.worker import state
from django.db import connection
from kombu.transport import pgmq
from pgmq import PGMQueue
from psycopg import Connection, sql
from psycopg_pool import ConnectionPool

# These set up Django's own kind of connection. The rest say where to go, and how safely.
DJANGO_ONLY = {"context", "cursor_factory", "prepare_threshold"}
BUSY_SECONDS = 0.05  # A worker that has stopped consuming looks this often for a free thread.
LOOK_SECONDS = 10  # One that consumes looks this often for a message whose notification it missed.
STOP_CHECK_SECONDS = 0.5
YEARS = 10**9
# The pool doubles its pause after each attempt. It gives up early, so that the next message tries afresh.
RECONNECT_SECONDS = 3


def _connection_of(client: PGMQueue) -> AbstractContextManager[Connection]:
    assert client.pool
    return client.pool.connection()


class Channel(pgmq.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        with _connection_of(self.pgmq) as own:
            self.pgmq.send(queue, message, conn=own)
            own.execute(sql.SQL("NOTIFY {}").format(sql.Identifier(queue)))

    def basic_consume(self, queue: str, *arguments: Any, **options: Any) -> Any:
        with _connection_of(self.pgmq) as own:
            own.execute(sql.SQL("LISTEN {}").format(sql.Identifier(queue)))
        # A message is removed as it is read. If a later removal failed, the worker would never take another.
        self._noack_queues.add(queue)
        return super().basic_consume(queue, *arguments, **options)


class Transport(pgmq.Transport):
    """A worker waits for a notification, on its one connection. kombu's own way to do that throttles and drops them."""

    Channel = Channel
    cycle: Any

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        """Deliver a message, or wait until there may be one. The worker calls again either way."""
        try:
            self.cycle.get(self._deliver)
        except Empty:
            self._wait(LOOK_SECONDS if self._callbacks else BUSY_SECONDS)
            raise TimeoutError from None

    def _wait(self, seconds: float) -> None:
        ends = time.monotonic() + seconds
        with _connection_of(self._get_pgmq_client()) as own:
            while state.should_stop is None and time.monotonic() < ends:
                if list(own.notifies(timeout=min(seconds, STOP_CHECK_SECONDS), stop_after=1)):
                    return

    def verify_connection(self, connection: Any) -> bool:
        """kombu would spend a query on this before each message. A send that fails is tried again anyway."""
        return True

    def _create_pgmq_client(self) -> PGMQueue:
        """pgmq's own pool keeps five connection parameters, drops those for TLS, and quotes none."""
        parameters = {key: value for key, value in connection.get_connection_params().items() if key not in DJANGO_ONLY}
        # The connection must last as long as its LISTEN, so the pool never renews it for age.
        pool = ConnectionPool(
            kwargs=parameters | {"autocommit": True},
            min_size=1,
            max_size=1,
            timeout=2,
            max_lifetime=YEARS,
            reconnect_timeout=RECONNECT_SECONDS,
            open=True,
        )
        return PGMQueue(conn_string=None, pool=pool, init_extension=False)

    def close_connection(self, connection: Any) -> None:
        pool = self._pgmq_client and self._pgmq_client.pool
        try:
            super().close_connection(connection)
        finally:
            if pool:  # The client closes only a pool of its own making.
                pool.close()
