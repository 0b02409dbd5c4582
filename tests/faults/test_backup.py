import psycopg
import pytest

from tests.processes import Installation

pytestmark = pytest.mark.processes(in_turn=True)

EXPIRING = """
    from datetime import timedelta
    import time_machine
    from django.utils import timezone
    from judgegov.demo import install
    install()
    soon = (timezone.now() - timedelta(hours=1)).isoformat()
    with time_machine.travel(timezone.now() - timedelta(days=1)):
        b.send(b.workspace(), [b.record("expiring", retain_until=soon), b.record("forgotten")])
        b.send(b.workspace(), [b.record("held-since", retain_until=soon)])
"""
ERASING = """
    from judgegov.base.access.roles import OPERATOR
    from review.cases.models import Case
    from review.privacy.erasure import erase
    case = Case.objects.get(external_id="forgotten")
    erase(actor=OPERATOR, workspace=case.workspace, case_ids=[case.pk])
    from review.privacy.retention import place_hold
    from review.privacy.selection import Selection
    held = Case.objects.get(external_id="held-since").workspace
    place_hold(actor=OPERATOR, workspace=held, reference="LIT-1", selection=Selection(everything=True))
    from review.authority.stops import suspend
    from review.judges.queries import live_judge
    suspend(actor=OPERATOR, judge=live_judge(held), cause="drift", explanation="It drifted.")
"""
READABLE = """
    SELECT c.external_id FROM cases_casetext t JOIN cases_case c ON c.id = t.case_id
    WHERE c.external_id IN ('expiring', 'forgotten', 'held-since') ORDER BY 1
"""
SUSPENDED_BY_THE_RESTORE = """
    SELECT w.slug FROM judges_suspension s JOIN access_workspace w ON w.id = s.workspace_id
    JOIN cases_case c ON c.workspace_id = w.id WHERE s.cause = 'restored' AND c.external_id = 'held-since'
"""
KEPT = ("access_user", "judges_judgment", "labeling_rating", "labeling_resolution", "decisions_decision")


def contents(site):
    return {table: site.sql(f"SELECT t::text FROM {table} t ORDER BY id") for table in KEPT}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("original")) as site:
        site.python(EXPIRING)
        site.backup = site.folder / "a backup.dump"
        site.run("backup", site.backup)
        site.python(ERASING)
        yield site


def test_the_demo_comes_back_whole_less_what_expired_or_was_erased_since(original, tmp_path):
    assert original.backup.stat().st_mode & 0o077 == 0
    assert original.sql(READABLE) == [("expiring",), ("held-since",)]
    truncated = tmp_path / "truncated.dump"
    truncated.write_bytes(original.backup.read_bytes()[:-2000])
    with Installation(tmp_path) as copy:
        assert "pg_restore failed" in copy.run("restore", truncated, status=1).stderr
        assert "did not finish" in copy.run("serve", "--port", 0, status=1).stderr
        restored = copy.json("restore", original.backup, "--erasures", original.cluster.folder / "erasures.jsonl")
        assert restored["erased"] >= 1
        assert (restored["erased_again"], restored["held"], restored["holds_again"]) == (1, 0, 1)
        [(stopped,)] = copy.sql(SUSPENDED_BY_THE_RESTORE)
        assert restored["suspended"] == [stopped]
        assert restored["events"] > original.sql("SELECT count(*) FROM audit_link")[0][0]
        assert copy.sql(READABLE) == [("held-since",)]
        assert all(contents(original).values())
        assert contents(copy) == contents(original)
        with pytest.raises(psycopg.Error, match="Cannot update or delete"):
            copy.sql("DELETE FROM decisions_decision")


def test_nothing_is_overwritten(original):
    before = original.backup.read_bytes(), contents(original)
    assert "exists" in original.run("backup", original.backup, status=1).stderr
    assert "holds data" in original.run("restore", original.backup, status=1).stderr
    assert "cannot be read as a backup" in original.run("restore", __file__, status=1).stderr
    assert (original.backup.read_bytes(), contents(original)) == before


def test_the_demo_tells_its_story_and_leaves_the_ending_to_the_visitor(original):
    original.python("from tests.judgegov.demo import story; story.check_and_play_the_ending()")


def test_the_commands_of_the_guides_work_on_the_demo(original):
    original.python("""
        from tests.manual import run_on_the_demo
        guides = "let-it-decide switch-judges answer-an-auditor releases tuning trust run-for-a-team".split()
        guides += ["quality"]
        printed = run_on_the_demo(*guides)
        assert list(printed) == guides, printed
        assert "billing" in printed["let-it-decide"] and "would decide" in printed["trust"], printed
        assert "in billing has fallen" in printed["quality"], printed
        assert "held-out half" in printed["tuning"] and "People would pass" in printed["releases"], printed
    """)
