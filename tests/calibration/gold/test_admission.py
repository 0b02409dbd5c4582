import json
import random
from datetime import timedelta

import pytest
import time_machine
from click.testing import CliRunner
from django.db import DatabaseError, transaction
from django.utils import timezone

from calibration.gold.admission import admit, ensure_set, freeze_imported
from calibration.gold.models import GoldCase, GoldVersion
from calibration.gold.queries import expert_reasons, find_version, lost_cases, usable_cases
from calibration.runs.actions import calibrate
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.verification import verify
from judgegov.base.errors import Conflict, Forbidden, NotFound, Refused
from judgegov.cli.commands.gold import command
from review.authority.state import Authority
from review.judges.queries import live_judge
from review.privacy.erasure import erase
from review.routing import actions
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.calibration.gold.scenes import gold, labelled, members
from tests.calibration.governance.scenes import said, truth

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def seeded_draws(monkeypatch):
    monkeypatch.setattr(actions, "draws", random.Random(1))


def admit_to(ws, purpose="stress", **options):
    return admit(
        actor=OPERATOR, gold_set=ensure_set(actor=OPERATOR, workspace=ws, name=purpose, purpose=purpose), **options
    )


def test_each_refusal_is_listed_with_its_cause():
    ws, soon = b.workspace(), timezone.now() + timedelta(hours=1)
    split = [{"rater": "one", "verdict": "pass"}, {"rater": "two", "verdict": "fail"}]
    records = [
        labelled("clean", "fail", reason="Invented fee"),
        labelled("unlicensed", rights=["export"]),
        labelled("mail", answer="Write to a@example.com"),
        labelled("note", reason="The customer is a@example.com"),
        labelled("old", retain_until=soon.isoformat()),
        b.record("split", labels=split),
        b.record("unrated"),
    ]
    b.send(ws, records, rights=["gold"])
    with time_machine.travel(soon):
        result = admit_to(ws)
    assert members(result.version) == {"clean": "fail"}
    assert result.refused == {"no_rights": 1, "personal_data": 2, "expired": 1, "no_consensus": 1}
    assert {"id": "mail", "cause": "personal_data"} in result.refusals
    assert "--rights gold" in result.advice()[0]
    assert [text["reason"] for text in expert_reasons(result.version.cases).values()] == ["Invented fee"]


def test_admitting_again_adds_only_what_is_new_and_leaves_old_versions_alone():
    ws = b.workspace()
    b.send(ws, [labelled("one")], rights=["gold"])
    first = admit_to(ws).version
    assert (admit_to(ws).admitted, admit_to(ws).version) == (0, first)
    b.send(ws, [labelled("two")], rights=["gold"])
    assert members(admit_to(ws).version) == {"one": "pass", "two": "pass"}
    assert members(first) == {"one": "pass"}


def test_the_database_keeps_a_frozen_version_as_it_is():
    ws = b.workspace()
    version = gold(ws, [labelled("one")])
    label = version.cases.get()
    label.replaces_id, label.pk = label.pk, None
    for change in (
        label.save,
        lambda: GoldCase.objects.update(verdict="fail"),
        lambda: GoldVersion.objects.update(size=9),
    ):
        with pytest.raises(DatabaseError), transaction.atomic():
            change()


def test_a_representative_set_is_thinned_to_the_lowest_probability():
    ws = b.workspace(audit_rate=0.3, audit_rates=[{"dimension": "domain", "value": "legal", "rate": 0.9}])
    b.send(ws, [labelled(domain=domain) for domain in ("legal", "cards") * 20], rights=["gold"])
    result = admit_to(ws, "representative")
    drawn = set(Routing.objects.filter(draw__lt=0.3).values_list("case__external_id", flat=True))
    assert set(members(result.version)) == drawn
    assert 0 < len(drawn) < Routing.objects.exclude(audit_review=None).count()
    assert (result.version.probability, result.not_drawn) == (0.3, 40 - len(drawn))
    with pytest.raises(Refused, match="bias"):
        admit_to(ws, "representative", case_ids=[1])


def test_traffic_drawn_at_a_lower_rate_does_not_join_a_representative_set():
    ws = b.workspace(audit_rate=1)
    b.send(ws, [labelled() for _ in range(3)], rights=["gold"])
    admit_to(ws, "representative")
    b.set_policy(ws, RoutingPolicy, audit_rate=0.5)
    b.send(ws, [labelled() for _ in range(10)], rights=["gold"])
    result = admit_to(ws, "representative")
    assert (result.admitted, result.size, result.not_drawn) == (0, 3, 10)


def test_one_person_gets_from_a_small_file_to_a_representative_set():
    ws = b.workspace(raters=1)
    person = b.member(ws, "admin", "reviewer")
    b.send(ws, [b.record(hard_types=["leap"]), b.record(), b.record()], rights=["gold"])

    def run(*more):
        options = ["--workspace", ws.slug, "--gold", "mine", "--purpose", "representative", "--json", *more]
        return json.loads(CliRunner().invoke(command, ["admit", *options], catch_exceptions=False).stdout)

    assert "Start reviewing" in run()["advice"][0]
    b.drain(ws, [person], "pass")
    assert "--draw 1" in run()["advice"][0]
    widened = run("--draw", "1")
    assert (widened["admitted"], widened["awaiting_review"]) == (1, 2)
    b.drain(ws, [person], "fail")
    assert (run()["size"], run()["advice"]) == (3, [])


@pytest.mark.parametrize("wrong", [False, True])
def test_a_half_rated_sample_neither_gives_authority_nor_takes_it(wrong):
    ws = b.workspace(raters=1, audit_rate=1)
    b.send(ws, [b.record(f"c-{n}", judgments=[said("live", n, wrong)]) for n in range(20)], rights=["gold"])
    b.send(
        ws, [labelled(f"c-{n}", truth(n), judgments=[said("live", n, wrong)]) for n in range(20, 80)], rights=["gold"]
    )
    calibrate(actor=OPERATOR, judge=live_judge(ws), version=admit_to(ws, "representative").version)
    assert Authority(ws).state == "provisional"
    b.drain(ws, [b.member(ws, "reviewer")], truth)
    calibrate(actor=OPERATOR, judge=live_judge(ws), version=admit_to(ws, "representative").version)
    assert Authority(ws).state == ("none" if wrong else "active")


@pytest.mark.parametrize(("rated", "unrated", "state"), [(80, 15, "provisional"), (200, 1, "active")])
def test_a_sample_gives_authority_only_if_its_unrated_cases_could_not_change_that(rated, unrated, state):
    ws = b.workspace(raters=1, audit_rate=1)
    b.send(ws, [b.record(f"open-{n}") for n in range(unrated)], rights=["gold"])
    b.send(
        ws, [labelled(f"c-{n}", truth(n), judgments=[said("live", n, False)]) for n in range(rated)], rights=["gold"]
    )
    calibrate(actor=OPERATOR, judge=live_judge(ws), version=admit_to(ws, "representative").version)
    assert Authority(ws).state == state


def test_a_gold_import_without_the_right_or_labels_stores_nothing():
    ws = b.workspace()
    with pytest.raises(Refused, match="--rights gold"):
        gold(ws, [labelled()], rights=[])
    with pytest.raises(Refused, match="human labels"):
        gold(ws, [b.record()])
    with pytest.raises(NotFound):
        find_version(ws, "set")


def test_a_gold_import_sent_again_changes_only_corrected_labels():
    ws = b.workspace()
    first = gold(ws, [labelled("one"), labelled("two")])
    assert gold(ws, [labelled("one"), labelled("two")]) == first
    assert members(gold(ws, [labelled("one", "fail")])) == {"one": "fail", "two": "pass"}
    with pytest.raises(Conflict):
        gold(ws, [labelled()], purpose="representative")


def test_a_version_says_what_it_lost():
    ws, soon = b.workspace(), timezone.now() + timedelta(days=1)
    gold(ws, [labelled("lapsing")], rights_until=soon.date())
    version = gold(ws, [labelled("erased"), labelled("kept")])
    erase(actor=OPERATOR, workspace=ws, case_ids=[version.cases.get(case__external_id="erased").case_id])
    with time_machine.travel(soon + timedelta(days=1)):
        assert [each.case.external_id for each in usable_cases(version)] == ["kept"]
        assert lost_cases(version) == {"expired": 1, "no_rights": 1}
    assert verify().problems == []


def test_only_managers_of_the_workspace_admit():
    ws = b.workspace()
    gold_set = gold(ws, [labelled()]).gold_set
    with pytest.raises(Forbidden):
        admit(actor=b.member(ws, "auditor"), gold_set=gold_set)
    with pytest.raises(NotFound):
        freeze_imported(actor=b.member(b.workspace(), "admin"), workspace=ws, name="x", purpose="stress", case_ids=[])
