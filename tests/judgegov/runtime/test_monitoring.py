from datetime import timedelta
from types import SimpleNamespace

import pytest
import time_machine
from django.db import connection
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from judgegov.base.audit.actions import seal
from judgegov.runtime import diagnosis
from judgegov.runtime.models import JobStatus
from judgegov.runtime.tasks import pulse_short
from review.labels.models import Review
from tests import builders as b

pytestmark = pytest.mark.django_db


def scrape(client):
    text = client.get("/metrics", headers={"Authorization": "Bearer scraper"}).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return {
        (sample.name.removeprefix("judgegov_"), *sorted(sample.labels.values())): sample.value for sample in samples
    }


def test_metrics_need_the_operators_token(client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "scraper"
    assert client.get("/metrics", headers={"Authorization": "Bearer other"}).status_code == 401


def test_metrics_show_backlog_lateness_errors_and_sealing_lag(client, settings):
    settings.METRICS_TOKEN = "scraper"
    ws = b.workspace(slug="qa")
    b.send(ws, [b.record(), b.record(impact="high"), b.record(judgments=[{"judge": "live", "error": "timeout"}])])
    fresh = scrape(client)
    assert (fresh["backlog_reviews", "qa"], fresh["oldest_overdue_seconds", "qa"]) == (2, 0)
    assert fresh["judge_errors_total", "live", "qa"] == 1
    assert (fresh["auto_pass", "provisional", "qa"], fresh["auto_pass", "qa", "suspended"]) == (1, 0)
    with time_machine.travel(Review.objects.earliest("deadline").deadline + timedelta(seconds=90), tick=False):
        late = scrape(client)
    assert (late["overdue_reviews", "qa"], late["oldest_overdue_seconds", "qa"]) == (1, 90)
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        assert scrape(client)["sealing_lag_seconds",] >= 3600
        seal()
        assert scrape(client)["sealing_lag_seconds",] == 0


def test_without_its_database_a_process_is_alive_but_not_ready(client, monkeypatch, tmp_path):
    assert client.get("/readyz").status_code == 200
    monkeypatch.setitem(connection.settings_dict, "HOST", str(tmp_path))
    assert (client.get("/healthz").status_code, client.get("/readyz").status_code) == (200, 503)


def test_a_job_that_only_an_earlier_release_had_is_not_reported(client, settings):
    settings.METRICS_TOKEN = "scraper"
    for name in ("review.gone", pulse_short.name):
        JobStatus.objects.create(name=name, queue="short", finished_at=timezone.now(), error="ValueError")
    assert [key for key in scrape(client) if key[0] == "job_failing"] == [("job_failing", pulse_short.name)]


def test_the_doctor_names_triggers_that_are_switched_off():
    connection.ensure_connection()
    assert diagnosis._triggers(connection.connection).state == "ok"
    connection.connection.execute("ALTER TABLE decisions_routing DISABLE TRIGGER USER")
    found = diagnosis._triggers(connection.connection)
    assert (found.state, "note_routed" in found.found) == ("problem", True)


def test_a_host_with_a_full_disk_is_not_ready(client, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=4096))
    answer = client.get("/readyz")
    assert (answer.status_code, answer.json()) == (503, {"status": "disk_full"})


def test_a_write_that_finds_the_disk_full_says_so_and_can_be_sent_again():
    ws = b.workspace()
    admin = b.member(ws, "admin")
    api, browser = b.api(admin), b.browser(admin)
    api.raise_request_exception = browser.raise_request_exception = False
    connection.cursor().execute("""
        SET CONSTRAINTS ALL IMMEDIATE;
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER no_room BEFORE INSERT ON audit_event EXECUTE FUNCTION no_room();
        SET CONSTRAINTS ALL DEFERRED""")
    posted = api.post(f"/api/v1/workspaces/{ws}/cases/", [b.record()], "application/json")
    assert (posted.status_code, posted.json()["error"]["code"], "Retry-After" in posted) == (503, "disk_full", True)
    page = browser.post(f"/w/{ws}/privacy/", {"scan": ""})
    assert (page.status_code, "disk is full" in page.text) == (503, True)
