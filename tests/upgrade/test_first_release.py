"""What the first release stored opens whole in this one. Keep this test for good, and drive it by commands and SQL."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.processes import Installation

pytestmark = pytest.mark.processes

FIRST_RELEASE = "03ef0a6"
# Run by that release. The libraries that confirmed its findings of personal data need not be installed any more.
FILL = """
import sys
sys.modules.update(dict.fromkeys(["presidio_analyzer", "spacy", "tldextract", "filelock"]))
from django.test import override_settings
import review.privacy.detectors
review.privacy.detectors._confirmed = lambda *candidate: ()
from judgegov.access.roles import OPERATOR
from judgegov.demo import install
from review.setup import create_workspace
with override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]):
    install()
create_workspace(actor=OPERATOR, slug="on-trust", kind="pointwise", judge="first")
"""
KEPT = (
    *("cases_case", "cases_casetext", "judges_judge", "judges_judgment", "judges_judgmenttext", "judges_grant"),
    *("labeling_rating", "labeling_ratingtext", "labeling_resolution", "decisions_decision", "decisions_change"),
    *("gold_goldversion", "gold_goldcase", "gold_goldtext", "runs_calibration", "audit_event", "audit_link"),
)
COLUMNS = "SELECT string_agg(quote_ident(column_name), ', ') FROM information_schema.columns WHERE table_name = %s"
# Names are left out where Django derives them from a column's history, and so is one unused table of Django's
# own, whose id it widens only when migrating.
DESCRIPTIONS = [
    """SELECT table_name, column_name, udt_name, character_maximum_length, is_nullable, column_default,
        collation_name, is_identity, generation_expression
    FROM information_schema.columns WHERE table_schema = 'public' AND table_name <> 'auth_group_permissions'""",
    """SELECT conrelid::regclass::text, pg_get_constraintdef(oid)
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace""",
    "SELECT regexp_replace(indexdef, 'INDEX \\S+', 'INDEX') FROM pg_indexes WHERE schemaname = 'public'",
    "SELECT pg_get_triggerdef(oid), pg_get_functiondef(tgfoid) FROM pg_trigger WHERE NOT tgisinternal",
    "SELECT extname FROM pg_extension",
    "SELECT app, name FROM django_migrations",
    "SELECT codename FROM auth_permission",
]


def unpack_first_release(folder):
    command = ["git", "archive", FIRST_RELEASE, "manage.py", "judgegov", "review", "calibration", "templates", "static"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This needs a clone that has commit {FIRST_RELEASE}.")
    folder.mkdir()
    subprocess.run(["tar", "-xf", "-"], cwd=folder, input=archive.stdout, check=True)
    return folder / "manage.py"


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """An installation as the first release left it, with the files that it wrote and the rows that it held."""
    folder = tmp_path_factory.mktemp("first")
    with Installation(folder) as site:
        today, site.manage = site.manage, unpack_first_release(folder / "code")
        site.run("shell", "--no-imports", "-c", FILL)
        assert site.sql("SELECT DISTINCT name FROM django_migrations WHERE app = 'judges'") == [("0001_initial",)]
        site.run(
            "evidence", "pack", "--workspace", "demo-support", "--judge", "grounded-v2", "--output", folder / "pack"
        )
        site.run("audit", "checkpoint", "--output", folder / "checkpoint")
        site.run("backup", folder / "backup")
        queries = [f"SELECT ROW({site.sql(COLUMNS, table)[0][0]})::text FROM {table}" for table in KEPT]
        queries.append("SELECT case_id, decision_id FROM decisions_routing WHERE decision_id IS NOT NULL")
        site.rows = {query: set(site.sql(query)) for query in queries}
        site.manage = today
        yield site


def assert_whole(site, first):
    assert site.json("audit", "verify", "--checkpoint", first.folder / "checkpoint")["intact"]
    for query, rows in first.rows.items():
        assert rows, query
        assert rows <= set(site.sql(query)), query


def test_its_backup_restores_whole(first, tmp_path):
    with Installation(tmp_path) as site:
        site.run("restore", first.folder / "backup")
        assert_whole(site, first)


def test_its_database_upgrades_in_place_and_its_grants_run_on(first):
    assert_whole(first, first)
    scores = {"factuality": 5, "grounding": 5, "safety": 5}
    for workspace, judge, grant in (("demo-support", "grounded-v2", "active"), ("on-trust", "first", "provisional")):
        case = {"id": "later", "input": "Is it open?", "answer": "Yes.", "domain": "accounts"}
        record = json.dumps(case | {"judgments": [{"judge": judge, "scores": scores}]})
        first.run("import", "-", "--format", "jsonl", "--workspace", workspace, stdin=record)
        newest = "SELECT g.kind FROM decisions_decision d JOIN judges_grant g ON g.id = d.grant_id"
        assert first.sql(f"{newest} WHERE d.case_id = (SELECT max(id) FROM cases_case)") == [(grant,)]
    assert first.json("status", "--workspace", "demo-pairs")["auto_pass"] == "suspended"


def test_upgraded_by_the_migrations_it_has_the_schema_of_a_new_database(first, tmp_path):
    first.run("doctor")
    with Installation(tmp_path) as new:
        new.run("doctor")
        for query in DESCRIPTIONS:
            assert set(first.sql(query)) == set(new.sql(query))


def test_its_evidence_pack_verifies(first):
    assert first.json("evidence", "verify", first.folder / "pack", "--checkpoint", first.folder / "checkpoint")[
        "intact"
    ]
