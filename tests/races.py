from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection


def at_once(*functions):
    """Run each on a connection of its own, all released together. Returns their results, or their exceptions."""
    barrier = Barrier(len(functions))

    def run(function):
        try:
            connection.ensure_connection()
            barrier.wait(timeout=30)
            return function()
        except Exception as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(run, functions))
