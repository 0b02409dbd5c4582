"""Finds the machine's PostgreSQL programs. Run as a module, its exit status says whether there are any."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from glob import glob
from pathlib import Path

from judgegov.base.errors import Refused

OLDEST_MAJOR = 15
USUAL_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/Applications/Postgres.app/Contents/Versions/*/bin",
)


def candidates() -> Iterator[Path]:
    #: JUDGEGOV_POSTGRES_BIN (Searched for): The folder of PostgreSQL's programs.
    if chosen := os.environ.get("JUDGEGOV_POSTGRES_BIN"):
        yield Path(chosen).absolute()
        return
    if on_path := shutil.which("postgres"):
        yield Path(on_path).resolve().parent
    for pattern in USUAL_FOLDERS:
        yield from map(Path, sorted(glob(pattern), reverse=True))
    yield Path(os.environ.get("CONDA_PREFIX", sys.prefix)) / "bin"


def major_version(program: Path) -> int:
    """The major version of a PostgreSQL program, or 0 when it is missing."""
    if not os.access(program, os.X_OK):
        return 0
    version = re.search(r"\) (\d+)", subprocess.run([program, "--version"], capture_output=True, text=True).stdout)
    return int(version[1]) if version else 0


def server_folder(major: int | None = None) -> Path:
    """The folder of `postgres` and `initdb`: of that major version, or of any supported one."""
    for folder in candidates():
        found = major_version(folder / "postgres")
        if found == major or (major is None and found >= OLDEST_MAJOR):
            return folder
    if major:
        raise Refused(
            f"This data folder was made by PostgreSQL {major}, whose programs were not found. "
            f"Install them (`{install_line(major)}`) or set JUDGEGOV_POSTGRES_BIN to their folder."
        )
    raise Refused(
        f"PostgreSQL {OLDEST_MAJOR} or later was not found. Install it (`{install_line()}`), "
        "set JUDGEGOV_POSTGRES_BIN to the folder of its programs, or set DATABASE_URL."
    )


def client(name: str, major: int) -> Path:
    """A client program, such as pg_dump, that can handle a server of that major version."""
    paths = [*(folder / name for folder in candidates()), Path(shutil.which(name) or name)]
    if usable := [(found, path) for path in paths if (found := major_version(path)) >= major]:
        return min(usable)[1]  # A newer program may write what the server's own version cannot read.
    raise Refused(f"{name} {major} or later was not found. Install it (`{install_line(major)}`).")


def install_line(major: int | None = None) -> str:
    if shutil.which("apt-get"):
        return f"sudo apt-get install postgresql{f'-{major}' if major else ''}"
    if shutil.which("brew"):
        return f"brew install postgresql@{major or 17}"
    return f"conda install -c conda-forge postgresql{f'={major}' if major else ''}"


if __name__ == "__main__":
    sys.exit(all(major_version(folder / "postgres") < OLDEST_MAJOR for folder in candidates()))
