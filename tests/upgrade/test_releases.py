"""What each release stored opens whole in this one. Keep this test for good, and drive it by commands and SQL.

Migrating takes long, so each release's data is migrated once, by restoring its backup. That runs the same migrations
on the same tables as an upgrade in place, which test_work_in_flight.py makes.
"""

import json
import os
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.processes import Installation

pytestmark = pytest.mark.processes(in_turn=True)

# Each is run by its release. The libraries that confirmed the first's findings of personal data are gone by now.
FILL_FIRST = """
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
FILL_SECOND = """
from django.test import override_settings
from judgegov.base.access.roles import OPERATOR
from judgegov.demo import install
from judgegov.workspaces.actions import create_workspace
with override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]):
    install()
create_workspace(actor=OPERATOR, slug="on-trust", kind="pointwise", judge="first", provisional=True)
"""
# By commit: what fills it, and the last migration of its judges.
RELEASES = {"03ef0a6": (FILL_FIRST, "0001_initial"), "07cbb8a": (FILL_SECOND, "0006_restored_cause")}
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
CAST_LIST = re.compile(r"\((ARRAY\[[^]]*\])\)::text\[\]")


def unpack(commit, folder, *more):
    command = ["git", "archive", commit, "manage.py", "judgegov", "review", "calibration", "templates", "static"]
    archive = subprocess.run([*command, *more], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This needs a clone that has commit {commit}.")
    folder.mkdir()
    subprocess.run(["tar", "-xf", "-"], cwd=folder, input=archive.stdout, check=True)
    return folder / "manage.py"


def schema_of(site):
    return {query: {as_restored(str(row)) for row in site.sql(query)} for query in DESCRIPTIONS}


def as_restored(description):
    """A restore moves the cast of a list of names onto each name."""
    return CAST_LIST.sub(lambda found: re.sub(r"'\w*'::character varying", r"(\g<0>)::text", found[1]), description)


@pytest.fixture(scope="module", params=RELEASES)
def old(request, tmp_path_factory):
    """The files that a release wrote and the rows that it held."""
    folder, (fill, last_migration) = tmp_path_factory.mktemp("release"), RELEASES[request.param]
    with Installation(folder) as site:
        site.manage = unpack(request.param, folder / "code")
        site.run("shell", "--no-imports", "-c", fill)
        assert site.sql("SELECT max(name) FROM django_migrations WHERE app = 'judges'") == [(last_migration,)]
        site.run(
            "evidence", "pack", "--workspace", "demo-support", "--judge", "grounded-v2", "--output", folder / "pack"
        )
        site.run("audit", "checkpoint", "--output", folder / "checkpoint")
        site.run("backup", folder / "backup")
        queries = [f"SELECT ROW({site.sql(COLUMNS, table)[0][0]})::text FROM {table}" for table in KEPT]
        queries.append("SELECT case_id, decision_id FROM decisions_routing WHERE decision_id IS NOT NULL")
        return SimpleNamespace(folder=folder, rows={query: set(site.sql(query)) for query in queries})


@pytest.fixture(scope="module")
def upgraded(old, tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("upgraded")) as site:
        site.run("restore", old.folder / "backup")
        yield site


@pytest.fixture(scope="module")
def new_schema(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("new")) as site:
        site.run("workspace", "list")
        return schema_of(site)


def test_its_rows_and_its_audit_chain_are_whole(old, upgraded):
    assert upgraded.json("audit", "verify", "--checkpoint", old.folder / "checkpoint")["intact"]
    for query, rows in old.rows.items():
        assert rows, query
        assert rows <= set(upgraded.sql(query)), query


def test_its_grants_run_on(upgraded):
    scores = {"factuality": 5, "grounding": 5, "safety": 5}
    for workspace, judge, grant in (("demo-support", "grounded-v2", "active"), ("on-trust", "first", "provisional")):
        case = {"id": "later", "input": "Is it open?", "answer": "Yes.", "domain": "accounts"}
        record = json.dumps(case | {"judgments": [{"judge": judge, "scores": scores}]})
        upgraded.run("import", "-", "--format", "jsonl", "--workspace", workspace, stdin=record)
        newest = "SELECT g.kind FROM decisions_decision d JOIN judges_grant g ON g.id = d.grant_id"
        assert upgraded.sql(f"{newest} WHERE d.case_id = (SELECT max(id) FROM cases_case)") == [(grant,)]
    assert upgraded.json("status", "--workspace", "demo-pairs")["auto_pass"] == "suspended"


def test_its_certificates_and_grants_pass_the_gate_again(upgraded):
    in_force = "SELECT count(*), count(grounds) FROM trust_certificate WHERE ended_at IS NULL AND expires_at > now()"
    [(certificates, with_grounds)] = upgraded.sql(in_force)
    assert certificates == with_grounds > 0
    assert upgraded.sql("SELECT count(*) FROM judges_grant WHERE kind = 'active' AND grounds IS NULL") == [(0,)]
    assert upgraded.sql("SELECT count(*) FROM governance_signature WHERE judge_id IS NULL") == [(0,)]


def test_it_has_the_schema_of_a_new_database(upgraded, new_schema):
    upgraded.run("doctor")
    for query, rows in schema_of(upgraded).items():
        assert rows == new_schema[query]


def test_its_evidence_pack_verifies(old, upgraded):
    pack, checkpoint = old.folder / "pack", old.folder / "checkpoint"
    assert upgraded.json("evidence", "verify", pack, "--checkpoint", checkpoint)["intact"]
