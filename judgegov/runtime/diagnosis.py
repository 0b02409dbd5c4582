"""What `judgegov doctor` examines. Each finding names the cause and the remedy."""

import ipaddress
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal
from urllib.parse import urlsplit

import psycopg
from django.conf import settings
from django.core.mail import get_connection
from django.utils import timezone
from kombu.exceptions import OperationalError as BrokerError

from judgegov.base import jobs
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
class Finding:
    check: str
    state: Literal["ok", "warning", "problem"]
    found: str
    remedy: str = ""


def examine() -> list[Finding]:
    findings = [_address(), _mail()]
    with ExitStack() as stack:
        try:
            stack.enter_context(database.running())
            own = stack.enter_context(database.connect())
        except Refused as refusal:
            return [*findings, Finding("database", "problem", refusal.message), *_disk()]
        findings += [_server(own), *_disk(), _clock(own)]
        try:
            database.prepare()
        except Refused as refusal:
            return [*findings, Finding("schema", "problem", refusal.message)]
        return [
            *findings,
            Finding("schema", "ok", "Up to date."),
            _broker(),
            *_workers(),
            _jobs(),
            _sealing(),
            *_keys(),
        ]


def _address() -> Finding:
    site = urlsplit(settings.SITE_URL)
    local = site.hostname == "localhost"
    with suppress(ValueError):
        local = ipaddress.ip_address(site.hostname or "").is_loopback
    if site.scheme == "https" or local:
        return Finding("address", "ok", f"Links point to {settings.SITE_URL}.")
    remedy = "Put a proxy that ends TLS in front, and set JUDGEGOV_URL to its https address."
    return Finding("address", "warning", f"Passwords and cases reach {settings.SITE_URL} unencrypted.", remedy)


def _mail() -> Finding:
    if not settings.EMAIL_ENABLED:
        return Finding("mail", "ok", "Off: notices stay in the inbox. JUDGEGOV_EMAIL_URL turns it on.")
    try:
        with get_connection():
            return Finding("mail", "ok", "The mail server accepts a connection.")
    except OSError as error:
        return Finding("mail", "problem", f"The mail server failed ({error}).", "Check JUDGEGOV_EMAIL_URL.")


def _server(own: psycopg.Connection) -> Finding:
    major = own.info.server_version // 10_000
    if major < programs.OLDEST_MAJOR:
        remedy = f"Upgrade to {programs.OLDEST_MAJOR} or later."
        return Finding("database", "problem", f"PostgreSQL {major} is too old.", remedy)
    if own.execute("SHOW fsync").fetchone() == ("off",):
        return Finding("database", "warning", "fsync is off, so a power cut can lose ratings.", "Turn fsync on.")
    where = f"private, in {settings.HOME}" if settings.PRIVATE_DATABASE else f"at {own.info.host}"
    return Finding("database", "ok", f"PostgreSQL {major}, {where}.")


def _disk() -> Iterator[Finding]:
    if settings.PRIVATE_DATABASE and settings.HOME.exists():
        free = shutil.disk_usage(settings.HOME).free
        found = f"{free / 1e9:.1f} GB free."
        if free < LOW_DISK_BYTES:
            yield Finding("disk", "problem", found, f"Make room beside {settings.HOME}: PostgreSQL stops without.")
        else:
            yield Finding("disk", "ok", found)


def _clock(own: psycopg.Connection) -> Finding:
    [(theirs,)] = own.execute("SELECT clock_timestamp()")
    if (skew := abs(timezone.now() - theirs)) > CLOCK_TOLERANCE:
        found = f"This host's clock is {skew.total_seconds():.0f} s from the database's."
        return Finding("clock", "problem", found, "Synchronise them: leases, deadlines and grants are read off both.")
    return Finding("clock", "ok", "It agrees with the database's.")


def _broker() -> Finding:
    with app.connection_for_write() as broker:
        name = "The queues in the database" if settings.BROKER_IN_DATABASE else broker.as_uri()
        try:
            broker.ensure_connection(max_retries=0)
        except BrokerError as error:
            remedy = "Start it, or correct CELERY_BROKER_URL. No work is lost meanwhile."
            return Finding("broker", "problem", f"{name}: no connection ({error}).", remedy)
    return Finding("broker", "ok", f"{name}: connected.")


def _workers() -> Iterator[Finding]:
    recent = JobStatus.objects.filter(finished_at__gt=timezone.now() - SILENCE)
    for queue in jobs.QUEUES:
        if recent.filter(queue=queue).exists():
            yield Finding(f"{queue} jobs", "ok", "A worker ran one in the last minute.")
        else:
            remedy = "Run `judgegov serve`, or its worker and beat parts. If they run, add a worker."
            yield Finding(f"{queue} jobs", "warning", "No scheduled job finished in the last minute.", remedy)


def _jobs() -> Finding:
    failed = JobStatus.objects.filter(name__in=[declared.name for declared in jobs.declared()]).exclude(error="")
    if names := [f"{status.name} ({status.error})" for status in failed]:
        return Finding("job errors", "problem", f"Failed when last run: {', '.join(names)}.", "See the worker's log.")
    return Finding("job errors", "ok", "None.")


def _sealing() -> Finding:
    if (lag := sealing_lag_seconds()) > SILENCE.total_seconds():
        found = f"The oldest unsealed event is {lag // 60:.0f} min old."
        return Finding("audit log", "warning", found, "A worker seals events, and so does `judgegov audit verify`.")
    return Finding("audit log", "ok", "Sealing keeps up.")


def _keys() -> Iterator[Finding]:
    judges = Judge.objects.exclude(key_variable="").exclude(state__mode=JudgeState.Mode.RETIRED)
    for judge in judges.select_related("workspace").order_by("id"):
        if problem := key_problem(judge.key_variable, judge.base_url):
            yield Finding("judge keys", "problem", f"{judge.name} in {judge.workspace} can't be called.", problem)
