"""The private PostgreSQL cluster: made on first use, shared by commands, stopped by the last to leave."""

import fcntl
import os
import pwd
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import psutil
import psycopg

from judgegov.base.errors import Refused
from judgegov.runtime import home, programs

SERVER_OPTIONS = {
    "listen_addresses": "",
    "port": str(home.DATABASE_PORT),
    "max_connections": "300",
    "shared_buffers": "512MB",
    "work_mem": "16MB",
    "max_wal_size": "2GB",
    "random_page_cost": "1.1",
    "jit": "off",
    # A failed statement and an error's detail can quote case text, which erasure could not reach in a log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}
START_SECONDS = 300  # Recovery after a crash replays the write-ahead log.
LINGER_SECONDS = 10  # The backends of a killed server take a moment to notice.


class Cluster:
    def __init__(self, folder: Path, **options: str) -> None:
        self.folder = folder
        self.data = folder / "postgres"
        self.log = folder / "postgres.log"
        self.sockets = home.socket_folder(folder)
        self.options = SERVER_OPTIONS | options | {"unix_socket_directories": str(self.sockets)}
        self._child: subprocess.Popen[bytes] | None = None
        self._users: list[TextIO] = []

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the server up meanwhile. The kernel counts its users, so a killed one is never waited for."""
        with self._lock_file("users") as users:
            self._users.append(users)
            try:
                with self._control():
                    fcntl.flock(users, fcntl.LOCK_SH)
                    self._start()
                yield
            finally:
                with self._control(), suppress(BlockingIOError):
                    fcntl.flock(users, fcntl.LOCK_UN)
                    fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    self._stop()

    def leave_to_parent(self) -> None:
        """In a forked process, which would otherwise count as a user after its parent was killed."""
        for users in self._users:
            users.close()

    def revive(self) -> bool:
        """Start the server again if it has died, and say whether it had."""
        if self.server():
            return False
        with self._control():
            self._start()
        return True

    def server(self) -> psutil.Process | None:
        """The running server, whoever started it. A process id in a stale file may be another program's by now."""
        if self._child:
            self._child.poll()
        try:
            process = psutil.Process(int((self.data / "postmaster.pid").read_text().split()[0]))
            if process.status() == psutil.STATUS_ZOMBIE:
                return None
            return process if f"unix_socket_directories={self.sockets}" in process.cmdline() else None
        except (FileNotFoundError, IndexError, ValueError, psutil.Error):
            return None

    def _lock_file(self, name: str) -> TextIO:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return open(self.folder / f"postgres.{name}", "a")
        except OSError as error:
            raise Refused(f"Cannot keep data in {self.folder}: {error.strerror}. Check JUDGEGOV_HOME.") from error

    @contextmanager
    def _control(self) -> Iterator[None]:
        with self._lock_file("lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _start(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        launched = False
        while time.monotonic() < deadline:
            if not self.server() and not (self._child and self._child.poll() is None):
                if launched:
                    break
                self._launch()
                launched = True
            with suppress(psycopg.OperationalError):
                return self._create_database()
            time.sleep(0.02)
        raise Refused(f"PostgreSQL did not start: {self._last_log_line()} (see {self.log})")

    def _launch(self) -> None:
        with self._sole_server() as token:
            if not self.data.exists():
                self._initialise(token)
            folder = programs.server_folder(int((self.data / "PG_VERSION").read_text()))
            self._make_private(self.sockets)
            # PostgreSQL would take a killed server that nobody has reaped for a live one.
            for stale in (self.data / "postmaster.pid", *self.sockets.iterdir()):
                stale.unlink(missing_ok=True)
            options = [part for name, value in self.options.items() for part in ("-c", f"{name}={value}")]
            self._child = self._spawn(folder / "postgres", self.data, token, *options)

    @contextmanager
    def _sole_server(self) -> Iterator[int]:
        """A lock that the server and its backends inherit. Getting it proves that none is left, in any container."""
        deadline = time.monotonic() + LINGER_SECONDS
        with self._lock_file("running") as token:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(token, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                if time.monotonic() > deadline:
                    raise Refused(
                        f"A PostgreSQL that this command cannot reach is using {self.folder}. "
                        "Run it as the user, and in the container, that runs `judgegov serve`."
                    )
                time.sleep(0.05)
            yield token.fileno()

    def _initialise(self, token: int) -> None:
        initdb = programs.server_folder() / "initdb"
        draft = self.folder / "postgres.new"  # Renamed when whole, so that an interrupted start leaves no half.
        shutil.rmtree(draft, ignore_errors=True)
        self._make_private(draft)
        # Whoever can enter the socket's folder is trusted, and only its owner can.
        options = ["--auth=trust", "--encoding=UTF8", f"--username={home.DATABASE_ROLE}", "--locale=C"]
        options += ["--data-checksums", f"--lc-ctype={'C' if os.uname().sysname == 'Linux' else 'en_US'}.UTF-8"]
        if self.options.get("fsync") == "off":
            options.append("--no-sync")
        if self._spawn(initdb, draft, token, *options).wait():
            raise Refused(f"PostgreSQL could not make its data folder: {self._last_log_line()} (see {self.log})")
        draft.rename(self.data)

    def _create_database(self) -> None:
        with psycopg.connect(
            host=str(self.sockets), port=home.DATABASE_PORT, user=home.DATABASE_ROLE, dbname="postgres", autocommit=True
        ) as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [home.DATABASE_NAME]).fetchone():
                connection.execute(f"CREATE DATABASE {home.DATABASE_NAME}")

    def _stop(self) -> None:
        if server := self.server():
            with suppress(psutil.NoSuchProcess):
                server.send_signal(signal.SIGINT)  # PostgreSQL's fast shutdown.
                while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)
        if self._child:
            self._child.send_signal(signal.SIGINT)
            self._child.wait()
        with suppress(OSError):
            self.sockets.rmdir()

    def _spawn(self, program: Path, data: Path, token: int, *arguments: str) -> subprocess.Popen[bytes]:
        identity: dict[str, Any] = {}
        inherited = [token]
        handle = os.open(data, os.O_RDONLY)
        try:
            if os.geteuid() == 0:
                account = self._account()
                identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
                if Path("/proc/self/fd").is_dir():
                    # That account may not pass through root's folders, so it is handed this one already open.
                    inherited.append(handle)
                    data = Path(f"/proc/self/fd/{handle}")
            with open(self.log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
                return subprocess.Popen(
                    [program, "-D", data, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd="/",
                    env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
                    pass_fds=inherited,
                    start_new_session=True,
                    **identity,
                )
        except OSError as error:
            raise Refused(f"Cannot run {program}: {error.strerror}.") from error
        finally:
            os.close(handle)

    def _account(self) -> pwd.struct_passwd:
        """Whom the server runs as when root starts it. PostgreSQL refuses to run as root."""
        if self.data.exists() and (owner := self.data.stat().st_uid):
            with suppress(KeyError):
                return pwd.getpwuid(owner)
        with suppress(KeyError):
            return pwd.getpwnam("postgres")
        return pwd.getpwnam("nobody")

    def _make_private(self, folder: Path) -> None:
        owner = self._account().pw_uid if os.geteuid() == 0 else os.geteuid()
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            os.chown(folder, owner, -1)
        found = folder.lstat()
        if found.st_uid != owner or found.st_mode & 0o077:
            raise Refused(f"{folder} is not private to the database's account. Remove it and try again.")

    def _last_log_line(self) -> str:
        lines = self.log.read_text(errors="replace").splitlines()[-10:]
        causes = [line for line in lines if "FATAL" in line or "error" in line]
        return (causes or lines or ["its log is empty"])[-1]
