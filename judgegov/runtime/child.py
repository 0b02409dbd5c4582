"""One process under `serve`: `python -m judgegov.runtime.child web FD | worker QUEUE | beat`."""

import gc
import os
import signal
import sys
import threading
import time
from typing import Any

import django
from django.conf import settings
from django.db import connections
from django.urls import get_resolver

from judgegov.runtime import COLLECT_AFTER_OBJECTS
from judgegov.runtime.supervisor import STOP_SECONDS

BULK_BYTES = 2**20


def free_bulk_body(worker: Any, request: Any, environ: dict[str, Any]) -> None:
    """A finished request is a reference cycle that holds its parsed body, and full collections are rare."""
    if int(environ.get("CONTENT_LENGTH") or 0) > BULK_BYTES:
        gc.collect()


def run_web(listener: str) -> None:
    from gunicorn.app.base import BaseApplication

    from judgegov.wsgi import application

    options = {
        "bind": f"fd://{listener}",
        "workers": settings.WEB_PROCESSES,
        "worker_class": "gthread",
        "threads": settings.WEB_THREADS,
        "timeout": 120,
        "graceful_timeout": STOP_SECONDS - 1,
        "loglevel": "warning",
        "post_request": free_bulk_body,
        "control_socket_disable": True,
        "logconfig_dict": {
            **settings.LOGGING,
            "loggers": {"gunicorn.error": {"level": "WARNING"}, "gunicorn.access": {"level": "ERROR"}},
        },
    }

    class Server(BaseApplication):
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> object:
            return application

    get_resolver().reverse_dict  # noqa: B018  Import every view once, before the workers fork.
    connections.close_all()
    gc.freeze()
    Server().run()


def end_with_supervisor() -> None:
    """Standard input is a pipe from the supervisor, which closes however that process ends."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os.killpg(0, signal.SIGKILL)


def main(kind: str, *arguments: str) -> None:
    threading.Thread(target=end_with_supervisor, daemon=True).start()
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    django.setup()
    gc.freeze()
    if kind == "web":
        return run_web(*arguments)

    from judgegov.runtime import workers

    return workers.run_worker(*arguments) if kind == "worker" else workers.run_scheduler()


if __name__ == "__main__":
    main(*sys.argv[1:])
