from datetime import timedelta

import orjson
import pytest
from django.utils import timezone

from calibration.quality.models import Fall
from calibration.quality.tasks import watch_for_falls
from calibration.quality.watching import app_quality, watch
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.actions import seal
from judgegov.base.inbox.models import Notice
from judgegov.webhooks.actions import add_webhook
from judgegov.webhooks.feed import collect
from judgegov.workspaces.actions import create_workspace
from review.cases.models import Case
from review.labels.models import Rating, RatingText, Review
from review.privacy.erasure import erase
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.calibration.quality.scenes import DOMAINS, GOOD, Traffic, scores
from tests.calibration.trust.scenes import answer
from tests.repeating import set_once


def watched(**policy):
    return Traffic(b.workspace(**{"provisional": False, "watch_only": True, "raters": 1, **policy}))


@set_once
def fallen(**policy):
    traffic = watched(**policy)
    traffic.send([9, 8], 60)
    traffic.send([5], 80, pass_rate=0.25)
    return traffic


def test_the_fall_in_billing_is_confirmed_with_under_500_labels_among_4800_cases(run):
    traffic = watched(audit_rate=0.05)
    ws, chance = traffic.ws, traffic.chance
    owner = b.member(ws, "evaluation_owner")
    hook = add_webhook(actor=OPERATOR, workspace=ws, url="http://127.0.0.1:9/", topics=["quality.fell"])
    cases = [(41 - number * 42 // 4800, chance.choice(DOMAINS)) for number in range(4800)]
    b.send(ws, [traffic.record(day, 0.38 if day < 7 and at == "billing" else 0.88, domain=at) for day, at in cases])

    watch_for_falls()
    [fall] = ws.falls.all()
    assert (fall.slice, fall.state) == ({"domain": "billing"}, "suspected")
    assert fall.since == timezone.localdate() - timedelta(days=6)
    assert "callout warn" in b.browser(owner).get(f"/w/{ws.slug}/overview/").text
    traffic.rate()
    [found] = run("quality", ws, "--domain", "billing")["falls"]
    assert (found["state"], found["criterion"]) == ("confirmed", "grounding")
    assert found["interval"][0] < -0.5 < found["interval"][1]
    assert ws.reviews.count() < 500
    assert {traffic.truth[case] for case in found["examples"]} == {"fail"}

    seal()
    collect()
    [message] = [orjson.loads(each.payload()) for each in hook.messages.all()]
    told = message["data"]
    assert (message["type"], told["slice"], told["since"]) == ("quality.fell", fall.slice, found["since"])
    assert (told["criterion"], {case["id"] for case in told["examples"]}) == ("grounding", set(found["examples"]))
    notice = owner.user.deliveries.get(notice__kind="quality_fell").notice
    assert found["examples"][0] in b.browser(owner).get(notice.path).text
    overview = b.browser(owner).get(f"/w/{ws.slug}/overview/").text
    assert ("callout bad" in overview, "callout good" in overview) == (True, False)
    recent, falls = app_quality(ws)
    assert (recent.pass_rate, falls) == (pytest.approx(0.85, abs=0.06), [fall])


def test_a_name_that_erasure_replaced_leaves_the_fall_and_what_was_told_of_it():
    traffic, name = watched(), "jo@example.com"
    hook = add_webhook(actor=OPERATOR, workspace=(ws := traffic.ws), url="http://127.0.0.1:9/", topics=["quality.fell"])
    traffic.send([9, 8, 5], 60, ["cards"])
    traffic.send([9, 8], 60, [name])
    traffic.send([5], 80, [name], pass_rate=0.25)
    traffic.watch_and_rate()
    seal()
    collect()

    def where_it_stands():
        return [name in str(list(rows.values())) for rows in (ws.falls, Notice.objects, hook.messages)]

    assert where_it_stands() == [True] * 3
    erase(actor=OPERATOR, workspace=ws, case_ids=list(Case.objects.filter(domain=name).values_list("pk", flat=True)))
    watch(ws)
    assert where_it_stands() == [False] * 3


def test_the_sample_goes_ahead_of_a_backlog_where_people_decide_every_case():
    traffic = fallen(watch_only=False)
    traffic.send([9, 5], 100, ["cards"])
    ws, rater = traffic.ws, b.member(traffic.ws, "reviewer")
    watch(ws)
    for _ in range(ws.falls.get().waiting):
        b.rate_next(rater, ws, lambda case: traffic.truth[case.external_id])
    watch(ws)
    fall = ws.falls.get()
    assert (fall.state, fall.criterion, fall.labels < 80) == ("confirmed", "grounding", True)


def test_a_judge_that_turns_strict_is_cleared_by_people_and_not_suspected_again():
    traffic = watched()
    traffic.send([9], 200)
    traffic.send([5], 200, strictness=0.5)
    traffic.watch_and_rate()
    traffic.send([4], 100, strictness=0.5)
    watch(traffic.ws)
    assert [fall.state for fall in Fall.objects.all()] == ["cleared"]
    assert not Notice.objects.filter(kind="quality_fell").exists()


def test_a_fall_ends_when_the_rate_is_back_and_a_relapse_is_a_new_one():
    traffic = fallen()
    traffic.watch_and_rate()
    traffic.send([4], 60, pass_rate=0.25)
    watch(traffic.ws)
    assert Fall.objects.get().state == "confirmed"
    traffic.send([3], 150)
    watch(traffic.ws)
    assert (Fall.objects.get().state, app_quality(traffic.ws).falls) == ("over", [])
    traffic.send([1], 80, pass_rate=0.1)
    watch(traffic.ws)
    [relapse] = app_quality(traffic.ws).falls
    assert (relapse.since, relapse.error < 0.01) == (timezone.localdate() - timedelta(days=1), True)


@pytest.mark.parametrize(("scored", "state"), [(True, "confirmed"), (False, "suspected")])
def test_a_fall_on_one_minor_criterion_takes_labels_with_its_score(scored, state):
    traffic = watched()
    records = [b.record(created_at=(timezone.now() - timedelta(days=day)).isoformat()) for day in [5] * 60 + [1] * 60]
    said = {each["id"]: GOOD | {"fluency": 1 if number >= 80 else 5} for number, each in enumerate(records)}
    b.send(traffic.ws, [each | {"judgments": [{"judge": "live", "scores": said[each["id"]]}]} for each in records])
    watch(traffic.ws)
    answer(traffic.ws, lambda case: "pass", scores=lambda case: said[case] if scored else None)
    watch(traffic.ws)
    fall = Fall.objects.get()
    assert (fall.slice, fall.state, fall.waiting) == ({"criterion": "fluency"}, state, 0)


def test_a_team_of_judges_shows_a_bad_release_of_the_same_day():
    team, policy = {key: key for key in GOOD}, RoutingPolicy(watch_only=True, raters=1, audit_rate=0)
    ws = create_workspace(actor=OPERATOR, slug="team", kind="pointwise", judge_for=team, policy=policy)
    for release, wrong in {"v1": 3, "v2": 40}.items():
        records = []
        for verdict in ["fail"] * wrong + ["pass"] * (60 - wrong):
            said = [{"judge": key, "scores": {key: score}} for key, score in scores(verdict, "safety").items()]
            labels = [{"rater": "model-labelled", "verdict": verdict}]
            records.append(b.record(release=release, judgments=said, labels=labels))
        b.send(ws, records)
    watch(ws)
    fall = Fall.objects.get()
    assert (fall.slice, fall.state, fall.criterion) == ({"release": "v2"}, "confirmed", "safety")
    assert not ws.reviews.backlog().exists()


def test_examples_respect_blindness_and_erasure_and_only_managers_dismiss():
    traffic = fallen()
    traffic.watch_and_rate()
    ws, fall = traffic.ws, Fall.objects.get()
    route, both = f"/api/v1/workspaces/{ws.slug}/quality/falls/{fall.pk}/", b.member(ws, "admin", "reviewer")
    Review.objects.filter(case=fall.examples[0]).update(state="open")
    assert len(b.api(b.member(ws, "auditor")).get(route).json()["examples"]) == 5
    assert len(b.api(both).get(route).json()["examples"]) == 4
    erase(actor=OPERATOR, workspace=ws, case_ids=fall.examples[1:2])
    assert len(b.api(both).get(route).json()["examples"]) == 3
    assert b.api(b.member(ws, "auditor")).post(f"{route}dismiss/").status_code == 403
    b.browser(both).post(fall.get_absolute_url())
    traffic.send([4], 60, pass_rate=0.25)
    watch(ws)
    assert [each.state for each in Fall.objects.all()] == ["dismissed"]


def test_a_suites_cases_are_no_part_of_the_rate_and_no_fall(run):
    traffic = watched()
    traffic.send([5], 60, release="v1")
    traffic.send([1], 60, pass_rate=0, release="v2", suite="hard")
    found = run("quality", traffic.ws, "--by", "release")
    assert ([group["value"] for group in found["groups"]], found["falls"]) == (["v1"], [])


@pytest.mark.parametrize(("release", "named"), [("2.4", [("release", "2.4", "2.3", 0, 1)]), ("2.3", [])])
def test_a_falls_page_names_the_release_that_came_with_it(release, named):
    traffic = watched()
    traffic.send([9, 8], 60, release="2.3")
    traffic.send([5], 80, pass_rate=0.25, release=release)
    traffic.watch_and_rate()
    client = b.browser(b.member(traffic.ws, "auditor"))
    fall = Fall.objects.first()
    rating = Rating.objects.get(review__case=fall.examples[0])
    RatingText.objects.create(rating=rating, case_id=fall.examples[0], reason="The fee is wrong.")
    page = client.get(fall.get_absolute_url())
    route = f"/api/v1/workspaces/{traffic.ws.slug}/quality/falls/{fall.pk}/"
    came_with = b.api(b.member(traffic.ws, "pipeline")).get(route).json()["came_with"]
    assert [tuple(each.values()) for each in came_with] == named
    assert [shift.model_dump() for shift, _ in page.context["shifts"]] == came_with
    assert "The fee is wrong." in page.text
    for _, query in page.context["shifts"]:
        assert "2.4 is worse than 2.3" in client.get(f"/w/{traffic.ws.slug}/releases/?{query}").text
