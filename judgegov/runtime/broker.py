"""The queues in the database, reached exactly as the database is."""

from typing import Any

from django.conf import settings
from django.db import connection
from kombu.transport import pgmq
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool

# These set up Django's own kind of connection. The rest say where to go, and how safely.
DJANGO_ONLY = {"context", "cursor_factory", "prepare_threshold"}


class Transport(pgmq.Transport):
    """pgmq's own pool keeps five connection parameters, drops those for TLS, and quotes none."""

    def _create_pgmq_client(self) -> PGMQueue:
        parameters = {key: value for key, value in connection.get_connection_params().items() if key not in DJANGO_ONLY}
        pool = ConnectionPool(kwargs=parameters, min_size=1, max_size=1, timeout=2, open=True)
        timeout = settings.CELERY_BROKER_TRANSPORT_OPTIONS["visibility_timeout"]
        return PGMQueue(conn_string=None, pool=pool, vt=timeout, init_extension=False)

    def close_connection(self, connection: Any) -> None:
        pool = self._pgmq_client and self._pgmq_client.pool
        try:
            super().close_connection(connection)
        finally:
            if pool:  # The client closes only a pool of its own making.
                pool.close()
