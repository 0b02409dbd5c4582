"""No case leaves by any path without its right, past retention, or with personal data that nobody has cleared."""

import json
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from calibration.gold.admission import admit, ensure_set
from calibration.gold.queries import usable_cases
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Forbidden, Refused
from review.calls.runner import finish_traffic
from review.cases.models import Attestation, Purpose
from review.cases.queries import find_case
from review.examples.actions import cleared_for_example
from review.privacy import queries, rights
from review.privacy.clearing import clear
from review.privacy.policy import ScanPolicy
from review.privacy.release import release
from review.privacy.selection import Selection
from review.privacy.tasks import scan_new_text
from tests import builders as b
from tests.calibration.gold.scenes import gold, labelled, members
from tests.judging import called_judge, unjudged
from tests.review.imports.commands import exported
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db
EVERY_RIGHT = Purpose.values


def released(ws, name, purpose="export"):
    case = find_case(ws, name)
    return release(ws, [case.pk], purpose)[case.pk]


def test_only_permitted_current_and_cleared_cases_leave_by_any_path():
    ws, soon = b.workspace(judge=""), timezone.now() + timedelta(hours=1)
    with Vendor(lambda shown: "pass") as vendor:
        called_judge(ws, vendor, mode="live", external=True)
        records = [
            labelled("clean"),
            labelled("cleared", answer="Ask hidden@example.com"),
            labelled("unlicensed", rights=["training"]),
            labelled("expired", retain_until=soon.isoformat()),
            labelled("uncleared", answer="Ask open@example.com"),
        ]
        ids = list(b.send(ws, unjudged(*records), rights=EVERY_RIGHT).case_ids)
        ids += b.send(ws, unjudged(labelled("public", answer="Ask press@example.com")), public="A paper").case_ids
        clear(actor=OPERATOR, case=find_case(ws, "cleared"), redact_findings=True)
        with time_machine.travel(soon):
            finish_traffic(ws, ids)
            version = admit(
                actor=OPERATOR, gold_set=ensure_set(actor=OPERATOR, workspace=ws, name="g", purpose="stress")
            ).version
            files = [exported(ws), exported(ws, "--gold", "g")]
            for name in ("unlicensed", "expired", "uncleared"):
                with pytest.raises(Refused):
                    cleared_for_example(OPERATOR, find_case(ws, name))

    allowed = {"clean", "cleared", "public"}
    assert set(members(version)) == allowed
    assert [{record["id"] for record in file} for file in files] == [allowed, allowed]
    for sent in (*map(json.dumps, files), json.dumps([request.body for request in vendor.requests])):
        assert "Ask [EMAIL_1]" in sent
        assert "press@example.com" in sent
        assert not [text for text in ("hidden@", "open@", "Question unlicensed", "Question expired") if text in sent]


def test_a_withdrawal_shows_what_it_touches_and_holds_at_once_and_against_later_imports():
    ws, records = b.workspace(), [labelled("one", metadata={"customer": {"id": 7}}), labelled("two")]
    version = gold(ws, records, rights=["gold", "export"])
    which = {"actor": OPERATOR, "workspace": ws, "selection": Selection(metadata_key="customer.id", metadata_value="7")}
    touched = rights.withdraw(**which, rights=["gold"], dry_run=True)
    assert (touched.cases, touched.gold_sets, usable_cases(version).count()) == (1, {"set": 1}, 2)

    rights.withdraw(**which, rights=["gold"])
    gold(ws, records, rights=["gold"])
    assert [each.case.external_id for each in usable_cases(version)] == ["two"]
    assert released(ws, "one", "export").allowed
    assert rights.grant(**which, rights=["gold"], basis="Consent given again") == 1
    assert usable_cases(version).count() == 2


def test_withdrawing_a_public_attestation_brings_the_scan_back():
    ws = b.workspace()
    b.send(ws, [b.record("one", answer="a@example.com")], public="A mistake")
    selection = Selection(attestation=Attestation.objects.get().pk)
    rights.withdraw(actor=OPERATOR, workspace=ws, selection=selection, rights=EVERY_RIGHT)
    assert Attestation.objects.get().withdrawn_at
    rights.grant(actor=OPERATOR, workspace=ws, selection=Selection(ids=["one"]), rights=["export"], basis="Ours")
    assert released(ws, "one").cause == "personal_data"


def test_a_right_ends_with_its_attestation():
    ws, soon = b.workspace(), timezone.now() + timedelta(days=1)
    b.send(ws, [b.record("one")], rights=["export"], rights_until=soon.date())
    assert released(ws, "one").allowed
    with time_machine.travel(soon + timedelta(days=1)):
        assert released(ws, "one").cause == "no_rights"


def test_findings_are_redacted_passed_or_added_by_hand():
    ws = b.workspace()
    b.send(
        ws, [b.record("one", input="Dana: d@example.com", answer="Dana, write to help@example.com")], rights=["export"]
    )
    which = {"actor": b.member(ws, "admin"), "case": find_case(ws, "one")}
    clear(**which, redact=["d@example.com", "Dana"])
    assert released(ws, "one").cause == "personal_data"
    clear(**which, false_alarms=["help@example.com"])
    text = released(ws, "one").text
    assert (text["input"], text["answer_a"]) == ("[REDACTED_1]: [EMAIL_1]", "[REDACTED_1], write to help@example.com")

    b.send(
        ws,
        [
            labelled(
                "one",
                reason="See d@example.com and new@example.com",
                input="Dana: d@example.com",
                answer="Dana, write to help@example.com",
            )
        ],
    )
    assert released(ws, "one").cause == "personal_data"
    clear(**which, redact_findings=True)
    assert released(ws, "one").redact("d@example.com, new@example.com") == "[EMAIL_1], [EMAIL_2]"
    clear(**which, undo=["help@example.com"])
    assert released(ws, "one").cause == "personal_data"
    with pytest.raises(Refused, match="not in the case"):
        clear(**which, redact=["Nobody"])
    with pytest.raises(Forbidden):
        clear(actor=b.member(ws, "evaluation_owner"), case=which["case"], redact_findings=True)


def test_a_new_pattern_holds_at_once_and_the_background_scan_lists_it():
    ws = b.workspace()
    b.send(ws, [b.record("one", metadata={"ref": "CUS-123456"}), b.record("two")], rights=["export"])
    assert queries.unscanned(ws) == 2
    scan_new_text()
    assert (queries.unscanned(ws), list(queries.flagged(ws))) == (0, [])
    b.set_policy(ws, ScanPolicy, patterns=[{"name": "customer number", "pattern": r"CUS-\d+"}])
    assert released(ws, "one").cause == "personal_data"
    scan_new_text()
    assert [(flag.case.external_id, flag.kinds) for flag in queries.flagged(ws)] == [("one", ["customer number"])]
    clear(actor=OPERATOR, case=find_case(ws, "one"), redact_findings=True)
    assert (released(ws, "one").text["metadata"], list(queries.flagged(ws))) == ({"ref": "[CUSTOMER_NUMBER_1]"}, [])
