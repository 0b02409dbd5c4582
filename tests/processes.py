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

from judgegov.runtime import home
from judgegov.runtime.postgres import Cluster

MANAGE = Path(__file__).parent.parent / "manage.py"
INHERITED_SETTINGS = re.compile(r"JUDGEGOV_(?!POSTGRES_BIN)|DATABASE_URL|CELERY_|DJANGO_")


def wait_for(condition, seconds=90, what=None):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what or condition}"
        time.sleep(0.05)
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


class Installation:
    """A data folder with a private database. As a context manager, it keeps that database up between commands."""

    def __init__(self, folder, **environment):
        self.folder, self.manage = Path(folder).resolve(), MANAGE
        self.cluster = Cluster(self.folder / "home", fsync="off", full_page_writes="off")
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
        """The supervised process started with these arguments: ("web"), ("worker", "long"), ("beat")."""
        for process in alive(psutil.Process(self.process.pid).children()):
            with suppress(psutil.Error):
                if process.cmdline()[3:][: len(arguments)] == list(arguments):
                    return process
        return None

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        self.process.stdin.close()
        return self.process.wait(60)


class Redis:
    """A Redis server on loopback that keeps nothing on disk."""

    program = shutil.which("redis-server")

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self, *more):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *map(str, more)]
        self.process = subprocess.Popen([self.program, *options], stdout=subprocess.DEVNULL)
        wait_for(self._listens, what="Redis to listen")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class RabbitMQ(Redis):
    """A node of its own on loopback. It closes a consumer that keeps a message unacknowledged for three seconds."""

    program = shutil.which("rabbitmq-server", path="/usr/lib/rabbitmq/bin")

    def __init__(self, folder):
        self.folder, self.port, self.mapper_port = folder, free_port(), free_port()
        self.url = f"amqp://guest:guest@127.0.0.1:{self.port}//"
        folder.mkdir()
        options = f"listeners.tcp.1 = 127.0.0.1:{self.port}\nconsumer_timeout = 3000\n"
        (folder / "rabbitmq.conf").write_text(f"{options}distribution.listener.interface = 127.0.0.1\n")

    def start(self):
        options = "-rabbit channel_tick_interval 500 +sbwt none +sbwtdcpu none +sbwtdio none"
        paths = {name: self.folder / name for name in ("MNESIA_BASE", "LOG_BASE", "ENABLED_PLUGINS_FILE")}
        own = {"CONFIG_FILE": self.folder / "rabbitmq.conf", "NODENAME": "test@localhost", "DIST_PORT": free_port()}
        own["SERVER_ADDITIONAL_ERL_ARGS"] = options
        environment = os.environ | {f"RABBITMQ_{name}": str(value) for name, value in (paths | own).items()}
        environment |= {
            "HOME": str(self.folder),
            "ERL_EPMD_PORT": str(self.mapper_port),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
        }
        # Erlang would otherwise start its port mapper as a daemon, which outlives the test.
        self.mapper = subprocess.Popen(["epmd"], env=environment)
        self.process = subprocess.Popen([self.program], env=environment, stdout=subprocess.DEVNULL, cwd=self.folder)
        wait_for(lambda: self._listens() or self.process.poll() is not None, what="RabbitMQ to listen")
        if self.process.returncode is not None:
            self.mapper.kill()
            raise RuntimeError("RabbitMQ did not start")

    def kill(self):
        for process in (*psutil.Process(self.process.pid).children(recursive=True), self.process, self.mapper):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.mapper.wait()
