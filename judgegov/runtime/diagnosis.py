"""What `judgegov doctor` examines. Each finding names the cause and the remedy."""

import ipaddress
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal
from urllib.parse import urlsplit

import pgtrigger
import psycopg
from django.conf import settings
from django.core.mail import get_connection
from django.utils import timezone
from kombu.exceptions import OperationalError as BrokerError

from judgegov.base import tasks
from judgegov.base.errors import Refused
from judgegov.celery import app
from judgegov.runtime import database, programs
from judgegov.runtime.metrics import sealing_lag_seconds
from judgegov.runtime.models import JobStatus
from review.calls.keys import key_problem
from review.judges.models import Judge, JudgeState

SILENCE = timedelta(minutes=1)
LOW_DISK_BYTES = 1_000_000_000
CLOCK_TOLERANCE = timedelta(seconds=30)


@dataclass(frozen=True)
class Diagnosis:
    check: str
    state: Literal["ok", "warning", "problem"]
    found: str
    remedy: str = ""


def examine() -> list[Diagnosis]:
    findings = [_address(), _mail()]
    with ExitStack() as stack:
        try:
            stack.enter_context(database.running())
            own = stack.enter_context(database.connect())
        except Refused as refusal:
            return [*findings, Diagnosis("database", "problem", refusal.message), *_disk()]
        findings += [_server(own), *_disk(), _clock(own)]
        try:
            database.prepare()
        except Refused as refusal:
            return [*findings, Diagnosis("schema", "problem", refusal.message)]
        return [
            *findings,
            Diagnosis("schema", "ok", "Up to date."),
            _triggers(own),
            _broker(),
            *_workers(),
            _jobs(),
            _sealing(),
            *_keys(),
        ]


def _address() -> Diagnosis:
    site = urlsplit(settings.SITE_URL)
    local = site.hostname == "localhost"
    with suppress(ValueError):
        local = ipaddress.ip_address(site.hostname or "").is_loopback
    if site.scheme == "https" or local:
        return Diagnosis("address", "ok", f"Links point to {settings.SITE_URL}.")
    remedy = "Put a proxy that ends TLS in front, and set JUDGEGOV_URL to its https address."
    return Diagnosis("address", "warning", f"Passwords and cases reach {settings.SITE_URL} unencrypted.", remedy)


def _mail() -> Diagnosis:
    if not settings.EMAIL_ENABLED:
        return Diagnosis("mail", "ok", "Off: notices stay in the inbox. JUDGEGOV_EMAIL_URL turns it on.")
    try:
        with get_connection():
            return Diagnosis("mail", "ok", "The mail server accepts a connection.")
    except OSError as error:
        return Diagnosis("mail", "problem", f"The mail server failed ({error}).", "Check JUDGEGOV_EMAIL_URL.")


def _server(own: psycopg.Connection) -> Diagnosis:
    major = own.info.server_version // 10_000
    if major < programs.OLDEST_MAJOR:
        remedy = f"Upgrade to {programs.OLDEST_MAJOR} or later."
        return Diagnosis("database", "problem", f"PostgreSQL {major} is too old.", remedy)
    if own.execute("SHOW fsync").fetchone() == ("off",):
        return Diagnosis("database", "warning", "fsync is off, so a power cut can lose ratings.", "Turn fsync on.")
    where = f"private, in {settings.HOME}" if settings.PRIVATE_DATABASE else f"at {own.info.host}"
    return Diagnosis("database", "ok", f"PostgreSQL {major}, {where}.")


def _disk() -> Iterator[Diagnosis]:
    if settings.PRIVATE_DATABASE and settings.HOME.exists():
        free = shutil.disk_usage(settings.HOME).free
        found = f"{free / 1e9:.1f} GB free."
        if free < LOW_DISK_BYTES:
            yield Diagnosis("disk", "problem", found, f"Make room beside {settings.HOME}: PostgreSQL stops without.")
        else:
            yield Diagnosis("disk", "ok", found)


def _clock(own: psycopg.Connection) -> Diagnosis:
    [(theirs,)] = own.execute("SELECT clock_timestamp()")
    if (skew := abs(timezone.now() - theirs)) > CLOCK_TOLERANCE:
        found = f"This host's clock is {skew.total_seconds():.0f} s from the database's."
        return Diagnosis(
            "clock", "problem", found, "Synchronise them: leases, deadlines and expiry dates are read off both."
        )
    return Diagnosis("clock", "ok", "It agrees with the database's.")


def _broker() -> Diagnosis:
    with app.connection_for_write() as broker:
        name = "The queues in the database" if settings.BROKER_IN_DATABASE else broker.as_uri()
        try:
            broker.ensure_connection(max_retries=0)
        except BrokerError as error:
            remedy = "Start it, or correct CELERY_BROKER_URL. No work is lost meanwhile."
            return Diagnosis("broker", "problem", f"{name}: no connection ({error}).", remedy)
    return Diagnosis("broker", "ok", f"{name}: connected.")


def _workers() -> Iterator[Diagnosis]:
    recent = JobStatus.objects.filter(finished_at__gt=timezone.now() - SILENCE)
    for queue in tasks.QUEUES:
        if recent.filter(queue=queue).exists():
            yield Diagnosis(f"{queue} jobs", "ok", "A worker ran one in the last minute.")
        else:
            remedy = "Run `judgegov serve`, or its worker and beat parts. If they run, add a worker."
            yield Diagnosis(f"{queue} jobs", "warning", "No scheduled job finished in the last minute.", remedy)


def _triggers(own: psycopg.Connection) -> Diagnosis:
    """They refuse decisions without evidence, keep history whole, and tell the trust figures what has changed."""
    working = {name for (name,) in own.execute("SELECT tgname FROM pg_trigger WHERE tgenabled = 'O'")}
    wanted = (trigger.compile(model) for model, trigger in pgtrigger.registered())
    if lacking := sorted({str(each.name) for each in wanted if each.sql.pgid not in working}):
        remedy = "Run `judgegov pgtrigger install` and `judgegov pgtrigger enable`, then empty the table trust_total."
        return Diagnosis("triggers", "problem", f"Missing or switched off: {', '.join(lacking)}.", remedy)
    return Diagnosis("triggers", "ok", "All in place.")


def _jobs() -> Diagnosis:
    failed = JobStatus.objects.declared().exclude(error="")
    if names := [f"{status.name} ({status.error})" for status in failed]:
        return Diagnosis("job errors", "problem", f"Failed when last run: {', '.join(names)}.", "See the worker's log.")
    return Diagnosis("job errors", "ok", "None.")


def _sealing() -> Diagnosis:
    if (lag := sealing_lag_seconds()) > SILENCE.total_seconds():
        found = f"The oldest unsealed event is {lag // 60:.0f} min old."
        return Diagnosis("audit log", "warning", found, "A worker seals events, and so does `judgegov audit verify`.")
    return Diagnosis("audit log", "ok", "Sealing keeps up.")


def _keys() -> Iterator[Diagnosis]:
    judges = Judge.objects.exclude(key_variable="").exclude(state__mode=JudgeState.Mode.RETIRED)
    for judge in judges.select_related("workspace").order_by("id"):
        if problem := key_problem(judge.key_variable, judge.base_url):
            yield Diagnosis("judge keys", "problem", f"{judge.name} in {judge.workspace} can't be called.", problem)
