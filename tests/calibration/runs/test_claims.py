import pytest

from calibration.gold.queries import find_version
from calibration.runs.actions import calibrate
from judgegov.base.access.roles import OPERATOR
from review.cases.queries import find_case
from review.judges.queries import find_judge
from review.privacy.erasure import erase
from tests import builders as b

FEE, DATE = "The monthly fee is $12 for everyone.", "It is taken on the first day of the month."


def claims(bad):
    return [{"quote": each, "verdict": "unsupported" if each == bad else "supported"} for each in (FEE, DATE)]


def case(name, verdict, said):
    judgments, labels = [{"judge": "live", "verdict": verdict, "claims": said}], [{"rater": "r", "claims": claims(FEE)}]
    return b.record(name, answer=f"{FEE} {DATE}", judgments=judgments, labels=labels)


@pytest.mark.django_db
def test_failing_the_right_answer_for_the_wrong_claim_is_counted_and_shown():
    ws = b.workspace()
    records = [
        case("right", "fail", [{"quote": "fee is $12 for everyone", "verdict": "contradicted"}]),
        case("wrong", "fail", claims(DATE)),
        case("missed", "pass", claims(None)),
        case("silent", "fail", []),
    ]
    b.send(ws, records, public="ours", gold="set", purpose="stress")
    made = calibrate(actor=OPERATOR, judge=find_judge(ws, "live"), version=find_version(ws, "set"))
    owner = b.member(ws, "evaluation_owner")
    api, page = b.api(owner), b.browser(owner)

    def figures():
        return api.get(f"/api/v1/workspaces/{ws.slug}/calibrations/{made.pk}/claims/").json()

    found = figures()
    assert (found["cases"], found["wrong_claim"]["count"], found["wrong_claim"]["n"]) == (3, 1, 2)
    assert (found["faulted_by_people"], found["faulted_by_both"], found["wrong_claim_cases"]) == (3, 1, ["wrong"])
    assert "claims/?figure=wrong_claim" in page.get(f"/w/{ws.slug}/calibrations/{made.pk}/").text
    shown = page.get(f"/w/{ws.slug}/calibrations/{made.pk}/claims/?figure=wrong_claim").text
    assert (shown.count("Failed for the wrong claim"), shown.count("claim-table"), DATE in shown) == (1, 2, True)

    erase(actor=OPERATOR, workspace=ws, case_ids=[find_case(ws, "wrong").pk])
    assert figures()["wrong_claim"]["n"] == 1
