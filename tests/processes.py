"""Runs the real command line, server and workers on a data folder of their own.

with Installation(tmp_path) as site:
    site.run("workspace", "create", "qa", "--kind", "pointwise", "--judge", "j")
    with site.serve() as server:
        httpx.get(f"{server.url}/healthz")
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from textwrap import dedent

import psutil
import psycopg
import pytest

from judgegov.runtime import home
from judgegov.runtime.postgres import Cluster

MANAGE = Path(__file__).parent.parent / "manage.py"
INHERITED_SETTINGS = re.compile(r"JUDGEGOV_(?!POSTGRES_BIN)|DATABASE_URL|CELERY_|DJANGO_")
# Settings for a PostgreSQL that may be killed, but need not outlive its machine.
DISPOSABLE = {"fsync": "off", "full_page_writes": "off", "wal_init_zero": "off", "shared_buffers": "128MB"}
CONNECT = """
from judgegov.celery import app
with app.connection_for_write() as broker:
    broker.ensure_connection(max_retries=0)
"""


def wait_for(condition, seconds=90, what=None):
    """Poll until the condition gives something true, and return that."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what or condition}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)  # Asking takes the core from what is awaited.
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def alive(processes):
    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if runs(process)]


def kill(process):
    """kill -9 a process and all that it forked."""
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()


def certificate(folder, name="server"):
    """One that signs itself, for 127.0.0.1 and no other name."""
    paths = folder / f"{name}.crt", folder / f"{name}.key"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *options.split(), "-subj", f"/CN={name}", "-out", paths[0], "-keyout", paths[1]], check=True
    )
    for path in paths:
        os.chown(path, folder.stat().st_uid, -1)
    return paths


def reaches_broker(folder, **settings):
    environment = Installation(folder, **settings).environment
    return not subprocess.run([sys.executable, "-c", CONNECT], env=environment, cwd=MANAGE.parent).returncode


class Installation:
    """A data folder with a private database. As a context manager, it keeps that database up between commands."""

    def __init__(self, folder, **environment):
        self.folder, self.manage = Path(folder).resolve(), MANAGE
        self.cluster = Cluster(self.folder / "home", **DISPOSABLE)
        inherited = {name: value for name, value in os.environ.items() if not INHERITED_SETTINGS.match(name)}
        self.environment = inherited | {"JUDGEGOV_HOME": str(self.cluster.folder)} | environment

    def __enter__(self):
        self._in_use = self.cluster.in_use()
        self._in_use.__enter__()
        return self

    def __exit__(self, *error):
        self._in_use.__exit__(*error)

    def start(self, *arguments, environment=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, self.manage, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment | (environment or {}), text=True, **pipes | options)

    def run(self, *arguments, stdin="", status=0, environment=None):
        process = self.start(*arguments, environment=environment)
        stdout, stderr = process.communicate(stdin, timeout=300)
        assert process.returncode == status, f"{arguments} ended with {process.returncode}:\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def python(self, code):
        """Run code on this installation, with the test builders as `b`, and return what it prints."""
        return self.run("shell", "--no-imports", "-v0", "-c", f"from tests import builders as b\n{dedent(code)}").stdout

    @property
    def database_url(self):
        """The private database, as another host would be given it."""
        return f"postgres://{home.DATABASE_ROLE}@/{home.DATABASE_NAME}?host={self.cluster.sockets}"

    def connect(self):
        return psycopg.connect(
            host=str(self.cluster.sockets), user=home.DATABASE_ROLE, dbname=home.DATABASE_NAME, autocommit=True
        )

    def sql(self, query, *parameters):
        with self.connect() as connection:
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description else None

    @contextmanager
    def serve(self, *arguments, environment=None):
        self.folder.mkdir(exist_ok=True)
        log = self.folder / f"serve-{time.monotonic_ns()}.log"
        with log.open("w") as output:
            process = self.start(
                "serve", "--port", 0, *arguments, environment=environment, stdout=output, stderr=output
            )
        server = Server(process, log)
        try:
            wait_for(lambda: "is running" in server.output or process.poll() is not None, 240, "serve to start")
            assert process.poll() is None, server.output
            yield server
        finally:
            server.stop()
            print(server.output[-6000:])  # pytest shows it when the test fails.


class Server:
    def __init__(self, process, log):
        self.process = process
        self.log = log

    @property
    def output(self):
        return self.log.read_text()

    @property
    def url(self):
        return re.search(r"is running at (\S+)\. ", self.output)[1]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, *arguments):
        """The supervised process, found by the name that it has on Linux: ("web"), ("worker", "long"), ("beat")."""
        for process in alive(psutil.Process(self.process.pid).children()):
            with suppress(psutil.Error):
                if process.name() == f"judgegov {arguments[-1]}":
                    return process
        return None

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        self.process.stdin.close()
        return self.process.wait(60)


def installed(name, path=None):
    if program := shutil.which(name, path=path):
        return program
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(server):
    try:
        server.start()
        yield server
    finally:
        server.kill()


class Redis:
    """A Redis server on loopback that keeps nothing on disk."""

    def __init__(self):
        self.program, self.port = installed("redis-server"), free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self, *more):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *map(str, more)]
        self.process = subprocess.Popen([self.program, *options], stdout=subprocess.DEVNULL)
        wait_for(lambda: listens(self.port), what="Redis to listen")

    def kill(self):
        self.process.kill()
        self.process.wait()


class RabbitMQ:
    """A node of its own on loopback, with and without TLS. It allows five seconds for an acknowledgement."""

    def __init__(self, folder):
        # The program on the path is a wrapper that runs the system's node.
        self.program = installed("rabbitmq-server", "/usr/lib/rabbitmq/bin")
        self.folder, self.port, self.tls_port = folder, free_port(), free_port()
        self.url = f"amqp://guest:guest@127.0.0.1:{self.port}//"
        self.certificate, key = certificate(folder)
        (folder / "rabbitmq.conf").write_text(
            dedent(f"""
                listeners.tcp.1 = 127.0.0.1:{self.port}
                listeners.ssl.1 = 127.0.0.1:{self.tls_port}
                ssl_options.certfile = {self.certificate}
                ssl_options.keyfile = {key}
                distribution.listener.interface = 127.0.0.1
                consumer_timeout = 5000
            """)
        )

    def start(self):
        paths = ("MNESIA_BASE", "LOG_BASE", "ENABLED_PLUGINS_FILE", "CONF_ENV_FILE", "ADVANCED_CONFIG_FILE")
        no_spinning = "+sbwt none +sbwtdcpu none +sbwtdio none"
        own = {name: self.folder / name for name in paths} | {
            "CONFIG_FILE": self.folder / "rabbitmq.conf",
            "NODENAME": "test@localhost",
            "DIST_PORT": free_port(),
            # It looks for late acknowledgements at each tick.
            "SERVER_ADDITIONAL_ERL_ARGS": f"-rabbit channel_tick_interval 500 +S 1 {no_spinning}",
        }
        mapper_port = free_port()
        environment = os.environ | {f"RABBITMQ_{name}": str(value) for name, value in own.items()}
        environment |= {"HOME": str(self.folder), "ERL_EPMD_PORT": str(mapper_port), "ERL_EPMD_ADDRESS": "127.0.0.1"}
        # Erlang would otherwise start its port mapper as a daemon, which outlives the test.
        self.mapper = subprocess.Popen(["epmd"], env=environment)
        wait_for(lambda: listens(mapper_port), what="Erlang's port mapper")
        self.process = subprocess.Popen([self.program], env=environment, stdout=subprocess.DEVNULL, cwd=self.folder)
        wait_for(lambda: listens(self.tls_port) or self.process.poll() is not None, what="RabbitMQ to listen")
        assert self.process.returncode is None, "RabbitMQ did not start"

    def kill(self):
        for process in (self.process, self.mapper):
            if process.poll() is None:
                kill(psutil.Process(process.pid))
            process.wait()
