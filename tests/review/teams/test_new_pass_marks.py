"""A judge's verdicts agree with its pass mark, also those that come while the mark is being saved."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest
from django.db import connection

from judgegov.base.access.roles import OPERATOR
from review.calls import results
from review.calls.runner import finish_traffic
from review.imports.judges import NamedJudges
from review.judges import storing
from review.judges.models import Judgment
from review.teams import actions, earlier
from review.teams.actions import Assignment, assign
from tests import builders as b
from tests.judging import called_judge, unjudged
from tests.races import at_once
from tests.review.teams import scenes as s
from tests.vendor import Vendor


@pytest.mark.django_db(transaction=True)
def test_posts_go_on_while_new_pass_marks_read_the_earlier_scores_and_are_read_too(monkeypatch):
    ws, posted, derive_earlier = s.team_workspace(provisional=True), [], storing._derive_earlier
    names = [f"{key}-judge" for key in s.CRITICAL]

    def set_marks(mark):
        assignments = [Assignment(judge=name, passes_from=mark) for name in names]
        return assign(actor=OPERATOR, workspace=ws, assignments=assignments)

    def send(case_id):
        b.send(ws, [b.record(case_id, judgments=[{"judge": name, "score": 0.6} for name in names])])

    def post(case_id):
        with closing(connection):
            send(case_id)

    def with_a_post_meanwhile(judge):
        seen = derive_earlier(judge)
        posted.append(pool.submit(post, f"meanwhile-{len(posted)}").result(timeout=10))
        return seen

    set_marks(0.5)
    send("earlier")
    monkeypatch.setattr(storing, "_derive_earlier", with_a_post_meanwhile)
    with ThreadPoolExecutor(1) as pool:
        stricter = set_marks(0.7)
    for judge in stricter:
        said = Judgment.objects.filter(judge=judge).values_list("case__external_id", "verdict")
        assert sorted(said) == [("earlier", "fail"), ("meanwhile-0", "fail"), ("meanwhile-1", "fail")]


def before_the_first(monkeypatch, owner, name, meanwhile):
    """Have another connection commit something just before that function is first called."""
    real = getattr(owner, name)

    def interrupted(*args, **options):
        monkeypatch.setattr(owner, name, real)
        [outcome] = at_once(meanwhile)
        assert not isinstance(outcome, Exception), outcome
        return real(*args, **options)

    monkeypatch.setattr(owner, name, interrupted)


def score(ws, given, **said):
    return b.send(ws, [b.record(judgments=[{"judge": "live", "score": given, **said}])])


def verdicts(judge):
    return dict(Judgment.objects.filter(judge=judge).values_list("score", "verdict"))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("is_a_successor", [False, True])
def test_a_pass_that_comes_during_the_save_of_a_stricter_mark_makes_a_new_judge(monkeypatch, is_a_successor):
    judge = s.assign_one(ws := b.workspace(), "live", passes_from=0.95 if is_a_successor else 0.5)
    score(ws, 0.9)
    judge = s.assign_one(ws, "live", passes_from=0.5)
    before_the_first(monkeypatch, actions, "catch_up", lambda: score(ws, 0.6, model="pinned-by-this-post"))
    stricter = s.assign_one(ws, judge.name, passes_from=0.7)
    assert (stricter.parent, verdicts(stricter)) == (judge, {0.9: "pass", 0.6: "fail"})
    assert (stricter.parent.pass_mark.passes_from, verdicts(judge)[0.6]) == (0.5, "pass")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("said", "is_known"), [({}, True), ({"verdict": "pass"}, False)])
def test_a_post_that_met_its_judge_before_the_save_is_read_by_the_new_mark(monkeypatch, said, is_known):
    ws = b.workspace(judge="live" if is_known else "other")
    if is_known:
        s.assign_one(ws, "live", passes_from=0.5)
    step = (storing, "lock") if is_known else (NamedJudges, "finish")
    before_the_first(monkeypatch, *step, lambda: s.assign_one(ws, "live", passes_from=0.7))
    score(ws, 0.6, **said)
    assert verdicts(ws.judges.get(name="live")) == {0.6: "fail"}


@pytest.mark.django_db(transaction=True)
def test_a_save_makes_way_for_an_import_that_adds_the_same_judge(monkeypatch):
    ws, holds_the_known_judge, has_added_the_new = b.workspace(), Event(), Event()
    finish, catch_up, names = NamedJudges.finish, actions.catch_up, ("live", "new")

    def finish_late(judges):
        holds_the_known_judge.set()
        assert has_added_the_new.wait(30)
        connection.cursor().execute("SET LOCAL lock_timeout = '20s'")
        finish(judges)

    def save():
        assert holds_the_known_judge.wait(30)
        assign(actor=OPERATOR, workspace=ws, assignments=[Assignment(judge=name, passes_from=0.7) for name in names])

    def send():
        b.send(ws, [b.record(judgments=[{"judge": name, "score": 0.6} for name in names])])

    monkeypatch.setattr("judgegov.base.db.PATIENCE_MILLISECONDS", 50)
    monkeypatch.setattr(NamedJudges, "finish", finish_late)
    monkeypatch.setattr(actions, "catch_up", lambda *args, **more: has_added_the_new.set() or catch_up(*args, **more))
    assert at_once(save, send) == [None, None]
    assert [verdicts(ws.judges.get(name=name)) for name in names] == [{0.6: "fail"}] * 2


@pytest.mark.django_db(transaction=True)
def test_earlier_scores_are_read_by_a_mark_that_was_corrected_meanwhile(monkeypatch):
    score(ws := b.workspace(), 0.6)
    monkeypatch.setattr(actions, "carry_out", lambda *_, **__: None)
    judge = s.assign_one(ws, "live", passes_from=0.5)
    before_the_first(monkeypatch, earlier.Judge.objects, "built_on", lambda: s.assign_one(ws, "live", passes_from=0.7))
    earlier.carry_out(earlier.under_way(ws).first())
    assert verdicts(judge) == {0.6: "fail"}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("terms", [{"passes_from": 5}, {"criterion": "relevance"}])
def test_calls_that_are_under_way_are_read_by_the_new_mark_or_made_again_for_the_new_criterion(monkeypatch, terms):
    ws = s.team_workspace(seated=False)
    monkeypatch.setattr("review.calls.runner.REFRESH_SECONDS", 0)
    replies = iter([{"scores": {"tone": 4}, "verdict": "pass"}, {"scores": {"relevance": 1}, "verdict": "fail"}])
    with Vendor(lambda shown: next(replies)) as vendor:
        called_judge(ws, vendor, "called")
        judge = s.assign_one(ws, "called", criterion="tone")
        case_ids = b.send(ws, unjudged(b.record())).case_ids
        before_the_first(monkeypatch, results, "lock_cases", lambda: s.assign_one(ws, "called", **terms))
        finish_traffic(ws, case_ids)
    assert Judgment.objects.get(judge=judge).verdict == "fail"


@pytest.mark.django_db
def test_a_category_that_is_no_longer_listed_passes_no_more():
    judge = s.assign_one(ws := b.workspace(), "live", passing=["good", "partly"])
    score(ws, "partly")
    stricter = s.assign_one(ws, "live", passing=["good"])
    score(ws, "partly")
    assert (stricter.parent, verdicts(stricter)) == (judge, {None: None})
    assert Judgment.objects.filter(judge=stricter, failure="unmarked").count() == 2
