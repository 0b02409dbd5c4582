import json
import os

import pytest

from tests.processes import Installation, free_port

pytestmark = pytest.mark.processes


def test_commands_that_race_on_a_new_folder_share_one_database_and_leave_nothing_running(tmp_path):
    site = Installation(tmp_path / "with a space")
    racers = [site.start("doctor", "--json") for _ in range(2)]
    for racer in racers:
        stdout, stderr = racer.communicate(timeout=120)
        assert (racer.returncode, stderr) == (0, "")
        states = {finding["check"]: finding["state"] for finding in json.loads(stdout)["findings"]}
        assert (states["schema"], states["broker"], states["short jobs"]) == ("ok", "ok", "warning")
    assert site.cluster.server() is None
    assert os.stat(site.cluster.folder / "secret-key").st_mode & 0o077 == 0
    with site:
        site.sql("INSERT INTO django_migrations (app, name, applied) VALUES ('audit', '9999_later', now())")
        assert "A later version of judgegov" in site.run("backup", tmp_path / "copy", status=1).stderr


def test_help_and_mistakes_start_no_database(tmp_path):
    site = Installation(tmp_path)
    assert "--port" in site.run("serve", "--help").stdout
    assert "No such command" in site.run("serv", status=2).stderr
    assert not site.cluster.data.exists()


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        ({"DATABASE_URL": "sqlite:///data.db"}, "DATABASE_URL must look like"),
        ({"DATABASE_URL": f"postgres://me:hidden@127.0.0.1:{free_port()}/db"}, "Cannot reach the database"),
        ({"JUDGEGOV_EMAIL_URL": "smtp://me@127.0.0.1:1/hidden@127.0.0.1:25"}, "percent-encode"),
        ({"JUDGEGOV_URL": "judgegov.example.com"}, "JUDGEGOV_URL must look like"),
        ({"JUDGEGOV_HOME": "/dev/null/home"}, "Set JUDGEGOV_HOME"),
        ({"JUDGEGOV_WEB_THREADS": "many"}, "JUDGEGOV_WEB_THREADS must be"),
    ],
    ids=["engine", "unreachable", "mail", "url", "home", "number"],
)
def test_a_wrong_setting_is_refused_in_one_line(tmp_path, environment, cause):
    [line] = Installation(tmp_path, **environment).run("backup", tmp_path / "copy", status=1).stderr.splitlines()
    assert cause in line
    assert "hidden" not in line


def test_the_deployment_checks_are_clean_behind_tls(tmp_path):
    site = Installation(tmp_path, JUDGEGOV_URL="https://judgegov.example.com")
    assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING").stdout
