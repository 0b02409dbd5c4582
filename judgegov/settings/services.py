"""Where judgegov runs and what it talks to, read from the environment. See docs/settings.md."""

import os
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from judgegov.runtime import home
from judgegov.settings.base import CONTENT_SECURITY_POLICY

_env = environ.Env()


def _count(name: str, default: int) -> int:
    value = _env.str(name, "") or str(default)
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"{name} must be a whole number above 0, not {value}")
    return int(value)


#: JUDGEGOV_HOME (By platform): The folder of the private database, the secret key and the erasure journal. It is
#:   `~/.local/share/judgegov`, `~/Library/Application Support/judgegov` on macOS, and `/var/lib/judgegov` for root.
HOME = Path(_env.str("JUDGEGOV_HOME", "") or home.default()).expanduser().resolve()
#: JUDGEGOV_SECRET_KEY (Made on first use): Signs sessions and password links. Use 50 or more random characters, the
#:   same on every host.
# Secrets are read directly, because django-environ takes a leading $ for the name of another variable.
SECRET_KEY = os.environ.get("JUDGEGOV_SECRET_KEY") or home.secret_key(HOME)


def address() -> dict[str, Any]:
    """The settings that follow from where people reach the site. `serve` reads them again once it has a port."""
    #: JUDGEGOV_URL (Where `serve` last listened): The address at which people reach the site, with no path. Links in
    #:   mail and webhooks use it. With `https`, judgegov expects a proxy that ends TLS.
    url = (_env.str("JUDGEGOV_URL", "") or home.last_address(HOME)).rstrip("/")
    site = urlsplit(url)
    if site.scheme not in {"http", "https"} or not site.hostname or site.path:
        raise ImproperlyConfigured(f"JUDGEGOV_URL must look like https://judgegov.example.com, not {url}")
    #: JUDGEGOV_ALLOWED_HOSTS: Further host names to answer to, separated by commas.
    further = _env.list("JUDGEGOV_ALLOWED_HOSTS", default=[])
    return {
        "SITE_URL": url,
        "ALLOWED_HOSTS": [site.hostname, "localhost", "127.0.0.1", "[::1]", *further],
        "CSRF_TRUSTED_ORIGINS": [url],
        #: JUDGEGOV_EMAIL_FROM (`judgegov@` the site's host): The sender of mail.
        "DEFAULT_FROM_EMAIL": _env.str("JUDGEGOV_EMAIL_FROM", f"judgegov@{site.hostname}"),
    }


globals().update(address())
SITE_URL: str = address()["SITE_URL"]
# An https address means that a proxy ends TLS in front of us.
if urlsplit(SITE_URL).scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

#: JUDGEGOV_OUTBOUND_ALLOW (Any but link-local and cloud metadata addresses): The hosts that judges, webhooks and syncs
#:   may use: `api.openai.com,*.example.com,127.0.0.1:11434`. An entry without a port allows any port.
OUTBOUND_ALLOW = _env.list("JUDGEGOV_OUTBOUND_ALLOW", default=[])
#: JUDGEGOV_IMAGE_HOSTS: The hosts from which a reviewer's browser may load an image that a case only links to, each
#:   exactly as in the address: `cdn.example.com,files.example.com:8443`.
IMAGE_HOSTS = [host.strip().lower() for host in _env.list("JUDGEGOV_IMAGE_HOSTS", default=[])]
CONTENT_SECURITY_POLICY["DIRECTIVES"]["img-src"] += IMAGE_HOSTS
#: JUDGEGOV_METRICS_TOKEN (Off): The bearer token for `/metrics`.
METRICS_TOKEN = os.environ.get("JUDGEGOV_METRICS_TOKEN", "")
#: JUDGEGOV_NAME_MODEL (Off): The name or folder of a spaCy model, with which the scan finds people's names.
NAME_MODEL = _env.str("JUDGEGOV_NAME_MODEL", "")

#: JUDGEGOV_WEB_PROCESSES (One a core, from 2 to 4): The web processes in each `serve`.
WEB_PROCESSES = _count("JUDGEGOV_WEB_PROCESSES", min(max(os.cpu_count() or 1, 2), 4))
#: JUDGEGOV_WEB_THREADS (8): The requests that each web process handles at once.
WEB_THREADS = _count("JUDGEGOV_WEB_THREADS", 8)
#: JUDGEGOV_WORKER_THREADS (8): The tasks that each worker runs at once.
WORKER_THREADS = _count("JUDGEGOV_WORKER_THREADS", 8)

#: DATABASE_URL (The private database): Such as `postgres://user:password@host:5432/database?sslmode=require`. The user
#:   should own the database.
PRIVATE_DATABASE = not _env.str("DATABASE_URL", "")
_database: dict[str, Any] = home.database_settings(HOME) if PRIVATE_DATABASE else _env.db_url("DATABASE_URL")
if _database.get("ENGINE") != "django.db.backends.postgresql":
    raise ImproperlyConfigured("DATABASE_URL must look like postgres://user:password@host:5432/database")
# Each thread keeps its connection. psycopg's pool would back off between its stale ones after a database restart.
_database.update(CONN_MAX_AGE=600, CONN_HEALTH_CHECKS=True)
# Only `db.run` binds its parameters on the server, so only its statements are prepared.
_database["OPTIONS"] = {"connect_timeout": 10, "prepare_threshold": 0, **_database.get("OPTIONS", {})}
DATABASES = {"default": _database}
# Sign-in and rate limits must hold across processes and hosts.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "judgegov_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

# Each kind of job, by the name that is stored with it.
JOB_KINDS = {
    "calls": "review.calls.batches.Calling",
    "import": "review.imports.tasks.Importing",
    "bulk_action": "review.browse.bulk.Acting",
    "calibration": "calibration.runs.actions.Calibrating",
    "grouping": "review.notes.suggesting.Grouping",
    "bias_audit": "calibration.bias.actions.BiasAuditing",
    "fewer_raters": "review.routing.lowering.Lowering",
    "wider_sample": "review.routing.widening.Widening",
    "earlier_cases": "review.teams.earlier.ApplyingToEarlierCases",
    "improvement": "calibration.tuning.improving.Improving",
}
# What tasks.wake does: "send" to the broker, run the task "inline", or "ignore" it.
JOBS_WAKE = "send"
#: CELERY_BROKER_URL (Queues in the database): Such as `redis://host:6379/0` or `amqp://user:password@host//`. Use
#:   `rediss://` or `amqps://` for TLS.
BROKER_IN_DATABASE = not _env.str("CELERY_BROKER_URL", "")
CELERY_BROKER_URL = _env.str("CELERY_BROKER_URL", "") or "pgmq://database"
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {"max_retries": 0}
if BROKER_IN_DATABASE:
    CELERY_BROKER_TRANSPORT = "judgegov.runtime.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS |= {"wait_time_seconds": 0}
elif CELERY_BROKER_URL.startswith("redis"):
    # Celery only logs an acknowledgement that fails, and the worker then never takes another message.
    CELERY_BROKER_TRANSPORT_OPTIONS |= {"ack_emulation": False, "socket_connect_timeout": 2}
elif CELERY_BROKER_URL.startswith("amqp"):
    # RabbitMQ stops reading from senders when it is short of memory or disk, and a request must not wait for that.
    CELERY_BROKER_TRANSPORT_OPTIONS |= {"read_timeout": 5, "write_timeout": 5}
# Left to itself, kombu checks no certificate of Redis and no host name of RabbitMQ.
_broker = urlsplit(CELERY_BROKER_URL.partition(";")[0])
if _broker.scheme == "rediss":
    CELERY_BROKER_USE_SSL: dict[str, Any] = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    # It also takes a value that it doesn't know for "none".
    if set(parse_qs(_broker.query).get("ssl_cert_reqs", [])) - {
        *("required", "optional", "none"),
        *("CERT_REQUIRED", "CERT_OPTIONAL", "CERT_NONE"),
    }:
        raise ImproperlyConfigured("In CELERY_BROKER_URL, ssl_cert_reqs must be required, optional or none")
elif _broker.scheme == "amqps":
    CELERY_BROKER_USE_SSL = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": _broker.hostname}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_WORKER_CONSUMER = "judgegov.runtime.workers:Consumer"
CELERY_TASK_DEFAULT_QUEUE = "short"
# A message only wakes a worker, so it is acknowledged at the start: RabbitMQ drops a consumer that holds one too long.
CELERY_TASK_ACKS_LATE = False
CELERY_TASK_IGNORE_RESULT = True
# Only a retry replaces a connection that the broker has dropped.
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1, "interval_start": 0, "interval_step": 0}
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False

#: JUDGEGOV_EMAIL_URL (No mail): Such as `smtp+tls://user:password@host:587`. Percent-encode the user and the password:
#:   `@` is `%40`, and `/` is `%2F`.
_mail = _env.str("JUDGEGOV_EMAIL_URL", "")
if _mail.count("@") != urlsplit(_mail).netloc.count("@"):  # Part of the user or password would be taken for the host.
    raise ImproperlyConfigured("In JUDGEGOV_EMAIL_URL, percent-encode the user and the password: / is %2F, # is %23")
EMAIL_ENABLED = bool(_mail)
globals().update(_env.email_url_config(_mail or "dummymail://"))
EMAIL_TIMEOUT = 10

#: JUDGEGOV_LOG_LEVEL (`WARNING`): The level of judgegov's own loggers. Libraries stay at `WARNING`.
LOG_LEVEL = _env.str("JUDGEGOV_LOG_LEVEL", "WARNING").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "judgegov.runtime.logs.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # Other libraries stay at WARNING: below it, some of them log the bodies of requests.
    "loggers": {
        **{name: {"level": LOG_LEVEL} for name in ("judgegov", "review", "calibration")},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "psycopg.pool": {"level": "ERROR"},
    },
}
