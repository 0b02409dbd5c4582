from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.conf import settings
from django.db import connection

from tests import cores


def at_once(*functions):
    """Run each on a connection of its own, all released together. Returns their results, or their exceptions."""
    barrier = Barrier(len(functions))

    def run(function):
        try:
            connection.ensure_connection()
            if settings.PRIVATE_DATABASE:  # On one core, they would mostly run one after another.
                cores.set_free(connection.connection.info.backend_pid)
            barrier.wait(timeout=30)
            return function()
        except Exception as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(run, functions))
