"""The data folder. Settings import this, so it must not read them."""

import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs
from django.core.exceptions import ImproperlyConfigured

DATABASE_NAME = DATABASE_ROLE = "judgegov"
DATABASE_PORT = 5432  # Only names the socket: the private server opens no TCP port.


def default() -> Path:
    return Path("/var/lib/judgegov") if os.geteuid() == 0 else platformdirs.user_data_path("judgegov")


def secret_key(home: Path) -> str:
    """Read the installation's key, making it on first use."""
    path = home / "secret-key"
    try:
        if not path.exists():
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)  # Atomic, and the first of two racing commands wins.
        return path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot keep data in {home}: {error.strerror}. Set JUDGEGOV_HOME to a folder of your own."
        ) from error


def last_address(home: Path) -> str:
    """Where `serve` last listened, so that other commands print links that lead there."""
    with suppress(OSError):
        if url := (home / "address").read_text():
            return url
    return "http://127.0.0.1:8000"


def keep_address(home: Path, url: str) -> None:
    with suppress(OSError):  # A host with an outside database may have no data folder.
        (home / "address").write_text(url)


def socket_folder(home: Path) -> Path:
    """Outside the data folder, because a socket's path may be only about 100 bytes long."""
    return Path("/tmp") / f"judgegov-{os.geteuid()}-{hashlib.sha256(bytes(home)).hexdigest()[:16]}"


def database_settings(home: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": str(socket_folder(home)),
        "PORT": DATABASE_PORT,
        "NAME": DATABASE_NAME,
        "USER": DATABASE_ROLE,
    }
