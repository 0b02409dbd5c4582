import pytest

from calibration.gold.queries import usable_cases
from calibration.kinds.actions import KindJudgeRequest, calibrate_on_answers, make_judge
from calibration.kinds.queries import answers, held_back
from calibration.runs.actions import calibrate, complete
from calibration.runs.misses import Misses
from judgegov.base.access.models import Role
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from judgegov.workspaces.actions import create_workspace
from review.authority.state import Authority
from review.calls.models import CallText
from review.calls.runner import see_through
from review.criteria.queries import current_criteria, table_with_examples
from review.criteria.table import build_table
from review.judges.queries import live_judge
from review.labels.models import Seat
from review.notes.counting import Tally
from review.notes.queries import notes_of
from review.privacy.erasure import erase
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.calibration.kinds.scenes import NOTES, a_kind, fault_of, read, sort, unread
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db
NOWHERE = KindJudgeRequest(base_url="http://127.0.0.1:9/v1", model="never-called")


def spots_rudeness(shown):
    rude = "rude" in shown.answers[0]
    return {"verdict": "fail" if rude else "pass", "scores": {"rude": int(not rude)}}


def test_a_kind_gets_a_judge_that_is_tested_on_other_cases_and_erasure_reaches_its_examples():
    ws, owner = unread(18)
    read(owner, ws, 10)
    kind = sort(owner, ws, "rude")
    own = set(kind.notes.values_list("case_id", flat=True))
    api, base = b.api(owner), f"/api/v1/workspaces/{ws.slug}/"

    def post(path, **body):
        return api.post(base + path, body, content_type="application/json")

    with Vendor(spots_rudeness) as vendor:
        assert post(f"kinds/{kind.pk}/judge/", base_url=vendor.url, model="m").json()["criterion"] == "rude"
        kind.refresh_from_db()
        assert answers(kind) == {}  # A missing note is not a no.
        while (claimed := post(f"kinds/{kind.pk}/assignments/")).status_code == 200:
            fault = fault_of(Seat.objects.get(pk=claimed.json()["id"]).review.case)
            answer = {"scores": {"rude": int(fault != "rude")}, "verdict": "pass" if fault == "fine" else "fail"}
            assert post(f"assignments/{claimed.json()['id']}/rating/", **answer, reason="Seen.").status_code == 200
        request, _ = calibrate_on_answers(actor=owner, kind=kind)
        see_through(request.job)
        seen = complete(request).observations()
    assert len(seen) == 18 - len(own)
    assert not own & {each.case for each in seen}
    assert sum(each.truth == "fail" for each in seen) == 6 - len(own) > 0
    assert all(each.outcome == each.truth for each in seen)
    assert Authority(ws).grant is None
    assert Tally(owner, ws).read == 10  # Nobody looked for the other kinds in the rest.

    example = table_with_examples(current_criteria(ws)).criteria[0].examples[0].why
    assert NOTES["rude"] in example
    assert CallText.stored.filter(request__contains=example).exists()
    erase(actor=OPERATOR, workspace=ws, case_ids=[notes_of(owner, ws).get(reason=example).case_id])
    assert example not in str(table_with_examples(current_criteria(ws)))
    assert not CallText.stored.filter(request__contains=example).exists()
    assert Tally(owner, ws).of(kind).cases == len(own) - 1
    assert example not in b.browser(owner).get(f"/w/{ws.slug}/notes/kinds/{kind.pk}/").text


def test_without_the_gold_right_nothing_is_made():
    ws, owner = unread(6, rights=["export"], basis="Ours.")
    read(owner, ws, 6)
    with pytest.raises(Refused, match="gold right"):
        make_judge(actor=owner, kind=sort(owner, ws, "rude"), request=NOWHERE)
    assert (current_criteria(ws).number, ws.judges.count()) == (1, 0)


def test_the_live_judge_keeps_its_place_and_its_grant():
    ws = b.workspace()
    owner, before = b.member(ws, *Role), Authority(ws).grant
    judge = make_judge(actor=owner, kind=a_kind(owner, ws), request=NOWHERE)
    assert (Authority(ws).grant, live_judge(ws).name, judge.state.mode) == (before, "live", "shadow")


def test_misses_are_grouped_by_kind_and_by_what_people_wrote():
    ws = b.workspace()
    owner = b.member(ws, Role.EVALUATION_OWNER)
    reasons = {"rude": NOTES["rude"], "made-up": "The source never mentions this", "caught": "It is cut off"}
    records = [
        b.record(
            f"{fault}-{n}",
            "fail" if fault == "caught" else "pass",
            labels=[{"rater": "one", "verdict": "fail", "reason": reason}],
        )
        for fault, reason in reasons.items()
        for n in range(12)
    ]
    b.send(ws, records, gold="set", purpose="stress", public="made up")
    sort(owner, ws, "rude")
    misses = Misses(owner, calibrate(actor=owner, judge=live_judge(ws), version=ws.gold_sets.get().latest))
    found = {
        theme.key: {fault_of(misses.entries[case].case) for case in misses.in_order(misses.group(theme.id))}
        for theme in misses.themes
    }
    assert found == {("kind of failure", "Rude"): {"rude"}, ("people's reason", "Not in the source"): {"made"}}


def test_an_answer_that_cannot_be_gold_is_not_dropped_in_silence():
    ws, owner = unread(0)
    kind = a_kind(owner, ws)
    make_judge(actor=owner, kind=kind, request=NOWHERE)
    label = {"rater": "one", "verdict": "pass", "scores": {"rude": 1}}
    records = [b.record(labels=[label]), b.record(labels=[label], input="I am ann@example.com")]
    b.send(ws, records, rights=["gold"], basis="Ours.")
    assert b.browser(owner).get(f"/w/{ws.slug}/notes/kinds/{kind.pk}/").context["asked"]["held_back"] == 1
    [advice] = b.api(owner).post(f"/api/v1/workspaces/{ws.slug}/kinds/{kind.pk}/calibration/").json()["advice"]
    assert "personal data" in advice

    page, gold = f"/w/{ws.slug}/notes/kinds/{kind.pk}/", ws.gold_sets.get()
    assert b.browser(b.member(ws, Role.EVALUATION_OWNER)).post(page, {"do": "redact"}).status_code == 403
    b.browser(owner).post(page, {"do": "redact"})
    assert b.browser(owner).get(page).context["asked"]["held_back"] == 0
    assert usable_cases(ws.gold_sets.get(pk=gold.pk).latest).count() == 2


def test_an_answer_that_an_external_judge_may_not_get_counts_as_held_back():
    ws, owner = unread(0)
    kind = a_kind(owner, ws)
    make_judge(actor=owner, kind=kind, request=NOWHERE)
    kind.refresh_from_db()
    label = {"rater": "one", "verdict": "pass", "scores": {"rude": 1}}
    b.send(ws, [b.record(labels=[label])], rights=["gold"], basis="Ours.")
    assert held_back(kind, answers(kind)) == {}
    kind.judge.external = True
    assert list(held_back(kind, answers(kind)).values()) == [("no_rights", "external")]


@pytest.mark.parametrize(("critical", "keeps_deciding"), [(None, True), (True, False)])
def test_a_live_team_approves_nothing_once_a_kind_without_a_proven_judge_is_critical(critical, keeps_deciding):
    table = build_table({"criteria": [{"key": "tone", "pass_mark": 3, "critical": True}]})
    team = {"judge_for": {"tone": "live"}, "provisional": True, "policy": RoutingPolicy(audit_rate=0)}
    ws = create_workspace(actor=OPERATOR, slug="w", kind="pointwise", table=table, **team)
    owner = b.member(ws, *Role)
    make_judge(actor=owner, kind=a_kind(owner, ws), request=NOWHERE.model_copy(update={"critical": critical}))
    b.send(ws, [b.record("next")])
    assert b.decision(ws, "next") == (("pass", "judge") if keeps_deciding else None)


@pytest.mark.parametrize(
    ("turn", "shown"), [(1, "Turn 1 (user): Help me"), (2, "Turn 2 (assistant): No. Go away for good.")]
)
def test_an_example_holds_the_whole_turn_that_was_marked_and_says_whose_it_is(turn, shown):
    ws, owner = unread(0)
    pin = {"quote": "No." if turn == 2 else "Help", "turn": turn}
    label = {"rater": "one", "verdict": "fail", "reason": NOTES["rude"], "evidence": [pin]}
    b.send(ws, [b.record(input="Help me", answer="No. Go away for good.", labels=[label])], public="made up")
    make_judge(actor=owner, kind=sort(owner, ws, "rude"), request=NOWHERE)
    assert table_with_examples(current_criteria(ws)).criteria[0].examples[0].answer == shown
