import pytest

from calibration.gold import curation, labels
from calibration.gold.admission import admit
from calibration.gold.disputes import dispute, settle_disputes
from calibration.gold.models import Dispute
from calibration.gold.profile import profile_of
from calibration.gold.tasks import admit_clean_cases
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.verification import verify
from judgegov.base.errors import Conflict, Forbidden, Refused
from review.cases.queries import find_case
from review.cases.records import LabelRecord
from review.criteria.table import default_table
from review.privacy.clearing import clear
from review.rating.actions import adjudicate
from tests import builders as b
from tests.calibration.gold.scenes import gold, labelled, members

pytestmark = pytest.mark.django_db


def changes(older, newer):
    found = labels.changes_for(OPERATOR, older, list(labels.changed_between(older, newer)))
    return {(each.after or each.before).id: each.change for each in found}


def test_a_disputed_label_is_rated_again_by_others_and_fixed_in_every_set():
    ws = b.workspace(raters=1)
    first, other = gold(ws, [labelled("one"), labelled("two")]), gold(ws, [labelled("one")], name="other")
    doubter, second = b.member(ws, "reviewer"), b.member(ws, "reviewer")
    dispute(actor=doubter, case=find_case(ws, "one"), reason="The fee is wrong")
    with pytest.raises(Conflict):
        dispute(actor=second, case=find_case(ws, "one"), reason="So it is")
    assert (b.rate_next(doubter, ws, "fail"), settle_disputes()) == (None, 0)
    b.rate_next(second, ws, "fail", reason="Wrong fee")

    assert (settle_disputes(), settle_disputes(), Dispute.objects.get().outcome) == (1, 0, "corrected")
    assert members(first) == {"one": "pass", "two": "pass"}
    assert members(first.gold_set.latest) == {"one": "fail", "two": "pass"}
    assert members(other.gold_set.latest) == {"one": "fail"}
    assert changes(first, first.gold_set.latest) == {"one": "relabelled"}
    assert verify().problems == []


def test_one_person_can_settle_their_own_dispute_and_the_same_answer_makes_no_version():
    ws = b.workspace(raters=1)
    version, person = gold(ws, [labelled("one")]), b.member(ws, "admin", "reviewer")
    dispute(actor=person, case=find_case(ws, "one"), reason="Look again")
    assert labels.labels_for(person, version.gold_set, list(labels.listed(version)))[0].verdict is None
    assert not labels.narrowed(person, version, {"verdict": "pass"}).exists()
    b.rate_next(person, ws, "pass")
    settle_disputes()
    assert (Dispute.objects.get().outcome, version.gold_set.latest) == ("upheld", version)


@pytest.mark.parametrize("role", ["auditor", "adjudicator"])
def test_any_member_can_dispute_a_label_and_lands_on_a_page_open_to_them(role):
    ws = b.workspace()
    gold(ws, [labelled("one")])
    url = f"/w/{ws.slug}/gold/dispute/{find_case(ws, 'one').pk}/"
    landed = b.browser(b.member(ws, role)).post(url, {"reason": "Too kind"}, follow=True)
    assert (landed.status_code, Dispute.objects.count()) == (200, 1)


def test_a_dispute_that_ends_without_consensus_removes_the_case():
    ws = b.workspace()
    version = gold(ws, [labelled("one"), labelled("two")])
    raised = dispute(actor=OPERATOR, case=find_case(ws, "one"), reason="Unclear")
    for verdict in ("pass", "fail"):
        b.rate_next(b.member(ws, "reviewer"), ws, verdict)
    answer = LabelRecord(rater="adjudicator", verdict="pass", reason="Either way")
    adjudicate(
        actor=b.member(ws, "adjudicator"),
        workspace=ws,
        review_id=raised.review_id,
        answer=answer,
        ending="no_consensus",
    )
    settle_disputes()
    assert members(version.gold_set.latest) == {"two": "pass"}


def test_edits_make_versions_that_can_be_compared():
    ws = b.workspace()
    first = gold(ws, [labelled("one"), labelled("two"), labelled("same")])
    which = {"actor": OPERATOR, "gold_set": first.gold_set}
    assert curation.describe(**which, case=find_case(ws, "one"), difficulty="clear", reason="") == first
    curation.describe(**which, case=find_case(ws, "one"), difficulty="subtle", hard_types=["missing_premise"])
    curation.remove(**which, case=find_case(ws, "two"))
    last = gold(ws, [labelled("two"), labelled("three")])
    assert (last.number, changes(first, last)) == (4, {"one": "described", "two": "removed", "three": "added"})
    with pytest.raises(Refused, match="not one of"):
        curation.describe(**which, case=find_case(ws, "one"), criteria=["charm"])


def test_an_imported_case_that_was_refused_is_admitted_automatically_once_cleared():
    ws = b.workspace()
    gold_set = gold(
        ws, [labelled("one"), labelled("mail", input="I am a@example.com")], purpose="representative"
    ).gold_set
    clear(actor=OPERATOR, case=find_case(ws, "mail"), redact_findings=True)
    admit_clean_cases()
    assert gold_set.latest.size == 1
    curation.set_auto_admit(actor=OPERATOR, gold_set=gold_set, on=True)
    admit_clean_cases()
    assert labels.labels_for(OPERATOR, gold_set, list(labels.listed(gold_set.latest)))[1].excerpt == "I am [EMAIL_1]"


def test_a_sealed_set_hides_its_cases_and_never_changes():
    ws = b.workspace()
    version = gold(ws, [labelled("one"), labelled("copy", input="Question one", answer="Answer one")])
    with pytest.raises(Forbidden):
        curation.seal(actor=b.member(ws, "admin"), gold_set=version.gold_set, attempts=3)
    curation.seal(actor=OPERATOR, gold_set=version.gold_set, attempts=3)
    assert find_case(ws, "one").sealed
    profile = profile_of(version, 0.1)
    assert (profile.duplicate_count, profile.duplicates) == (1, [])
    for refused in (
        lambda: labels.listed(version),
        lambda: admit(actor=OPERATOR, gold_set=version.gold_set),
        lambda: curation.remove(actor=OPERATOR, gold_set=version.gold_set, case=find_case(ws, "one")),
        lambda: curation.seal(actor=OPERATOR, gold_set=version.gold_set, attempts=50),
    ):
        with pytest.raises(Refused, match="sealed"):
            refused()


def test_the_profile_shows_coverage_overlap_and_what_an_fpr_needs():
    ws = b.workspace()
    example = max((each.answer for criterion in default_table().criteria for each in criterion.examples), key=len)
    records = [
        labelled("shown", "fail", answer=example, domain="cards", hard_types=["missing_premise"]),
        labelled(domain="cards"),
    ]
    profile = profile_of(gold(ws, records), 0.05)
    assert profile.domains == {"cards": {"pass": 1, "fail": 1}}
    assert (profile.hard_types["missing_premise"], profile.hard_types["different_denominator"]) == ({"fail": 1}, {})
    assert [(each.case.id, each.judges) for each in profile.overlaps] == [("shown", ["live"])]
    assert (profile.fpr_needs[0].failed_cases, profile.fpr_needs[0].more) == (59, 58)
