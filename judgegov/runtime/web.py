"""The web server: gunicorn, on the supervisor's socket."""

import gc
import socket
import sys
import time
from typing import Any

from django.conf import settings
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.workers.gthread import ThreadWorker

from judgegov.runtime import STOP_SECONDS
from judgegov.wsgi import application

BULK_BYTES = 2**20
REST_SECONDS = 10


class WebProcess(ThreadWorker):
    """Python keeps much of the memory that a bulk request took, so a process that served one is then replaced."""

    bulk_at: float | None = None

    def notify(self) -> None:
        """gunicorn calls this every second in the thread that accepts connections, so none can arrive meanwhile."""
        super().notify()
        if self.bulk_at and not self.nr_conns and time.monotonic() > self.bulk_at + REST_SECONDS:
            sys.exit()


class WithoutAccessLog(Logger):
    """gunicorn would word a line for each request, and only then find that it is not wanted."""

    def access(self, *_: Any) -> None:
        pass


def free_bulk_body(worker: WebProcess, request: Any, environ: dict[str, Any]) -> None:
    """A finished request is a reference cycle that holds its parsed body, and full collections are rare."""
    if int(environ.get("CONTENT_LENGTH") or 0) > BULK_BYTES:
        worker.bulk_at = time.monotonic()
        gc.collect()


def run(listener: socket.socket) -> None:
    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": settings.WEB_PROCESSES,
        "worker_class": WebProcess,
        "threads": settings.WEB_THREADS,
        "timeout": 120,
        "graceful_timeout": STOP_SECONDS - 1,
        "loglevel": "warning",
        "logger_class": WithoutAccessLog,
        "post_request": free_bulk_body,
        "control_socket_disable": True,
        "logconfig_dict": {
            **settings.LOGGING,
            "loggers": {"gunicorn.error": {"level": "WARNING"}},
        },
    }

    class Server(BaseApplication):
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> object:
            return application

    Server().run()
