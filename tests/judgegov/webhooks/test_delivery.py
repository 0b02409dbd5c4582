from datetime import timedelta

import pytest
import standardwebhooks
import time_machine
from django.utils import timezone

from judgegov.base.access.roles import OPERATOR, Ability
from judgegov.base.audit.actions import seal
from judgegov.base.inbox.actions import notify
from judgegov.base.inbox.models import Notice
from judgegov.webhooks import actions, delivery, feed, tasks
from judgegov.webhooks.models import Message, Topic
from review.authority.stops import suspend
from review.judges.queries import live_judge
from tests import builders as b
from tests.processes import free_port


@pytest.fixture
def hook(ws, receiver):
    return actions.add_webhook(actor=OPERATOR, workspace=ws, url=receiver.url, topics=Topic.values)


def sweep():
    seal()
    tasks.deliver()


def told(receiver, topic):
    bodies = [request.json for request in receiver.requests if request.json["type"] == topic]
    return [case for body in bodies for case in body["data"]["cases"]]


def test_each_decision_arrives_once_signed_and_without_text(ws, hook, receiver):
    b.send(ws, [b.record("alone"), b.record("escalated", impact="high")])
    b.send(b.workspace(), [b.record("elsewhere")])
    sweep()
    b.rate_next(b.member(ws, "reviewer"), ws, "pass")
    sweep()
    sweep()
    cases = [(case["id"], case["outcome"], case["decided_by"]) for case in told(receiver, "decisions.made")]
    assert cases == [("alone", "pass", "judge"), ("escalated", "pass", "people")]
    for request in receiver.requests:
        assert (
            standardwebhooks.Webhook(hook.secret).verify(request.body, request.headers)["data"]["workspace"] == ws.slug
        )
        assert b"Question" not in request.body


def test_a_recall_and_the_decision_after_it_are_changes_in_sequence(ws, hook, receiver):
    b.send(ws, [b.record("c")])
    b.send(ws, [b.record("c", judgments=[{"judge": "live", "verdict": "fail", "repeat": 1}])])
    b.rate_next(b.member(ws, "reviewer"), ws, "fail", criteria=["grounding"])
    sweep()
    [made], [recalled, redecided] = told(receiver, "decisions.made"), told(receiver, "decisions.changed")
    assert (recalled["status"], recalled["outcome"], recalled["previous_outcome"]) == ("pending", None, "pass")
    assert (redecided["outcome"], redecided["decided_by"]) == ("fail", "people")
    assert made["sequence"] < recalled["sequence"] < redecided["sequence"]


def test_many_decisions_are_split_over_messages_and_none_is_lost(ws, hook, receiver, monkeypatch):
    monkeypatch.setattr(feed, "EVENTS_A_ROUND", 2)
    monkeypatch.setattr(feed, "CASES_A_MESSAGE", 4)
    for batch in range(5):
        b.send(ws, [b.record(f"{batch}-{number}") for number in range(3)])
    sweep()
    assert [len(request.json["data"]["cases"]) for request in receiver.requests] == [4, 2, 4, 2, 3]
    assert len({case["id"] for case in told(receiver, "decisions.made")}) == 15


def test_only_chosen_topics_from_now_on_are_sent(ws, receiver):
    notify(ws, to=Ability.READ, kind="breach", key="before", text="Earlier", path="")
    topics = [Topic.LIMIT_BREACHED, Topic.SIGNATURE_WANTED]
    actions.add_webhook(actor=OPERATOR, workspace=ws, url=receiver.url, topics=topics)
    b.send(ws, [b.record()])
    for kind in ("breach", "suspension", "signature_wanted", "other"):
        notify(ws, to=Ability.READ, kind=kind, key=1, text="Text", path="")
    sweep()
    assert [request.json["type"] for request in receiver.requests] == topics


def test_slack_gets_escaped_text_and_a_link(ws, receiver):
    actions.add_webhook(actor=OPERATOR, workspace=ws, url=receiver.url, topics=["judge.suspended"], format="slack")
    suspend(actor=OPERATOR, judge=live_judge(ws), cause="owner", explanation="Ask <!channel> & wait")
    sweep()
    [request] = receiver.requests
    assert list(request.json) == ["text"]
    assert "Deciding alone is suspended. Ask &lt;!channel&gt; &amp; wait <http" in request.json["text"]
    assert request.json["text"].endswith(f"/w/{ws.slug}/governance/|Open in judgegov>")


@pytest.mark.parametrize("status", [500, 307])
def test_a_failure_is_retried_on_schedule_then_given_up_and_can_be_resent(ws, admin, hook, receiver, status):
    receiver.status = status
    b.send(ws, [b.record()])
    with time_machine.travel(timezone.now(), tick=False) as clock:
        sweep()
        for attempts, wait in enumerate(delivery.RETRY_AFTER, 1):
            clock.shift(wait - timedelta(seconds=1))
            sweep()
            assert len(receiver.requests) == attempts
            clock.shift(1)
            sweep()
        sweep()
        assert Message.objects.get().state == "failed"
        assert Notice.objects.get(kind="webhook_failed").deliveries.get().user == admin.user
        receiver.status = 200
        assert actions.send_again(actor=admin, webhook=hook) == 1
        sweep()
    assert [attempt.status for attempt in Message.objects.get(state="delivered").attempts.all()] == [status] * 10 + [
        200
    ]
    assert len({(request.path, request.headers["webhook-id"]) for request in receiver.requests}) == 1


def test_a_dead_receiver_does_not_hold_up_another(ws, receiver):
    for url in (f"http://127.0.0.1:{free_port()}", receiver.url):
        actions.add_webhook(actor=OPERATOR, workspace=ws, url=url, topics=Topic.values)
    b.send(ws, [b.record()])
    sweep()
    assert len(receiver.requests) == 1
    assert "Could not connect" in Message.objects.get(state="pending").attempts.get().error


def test_gone_pauses_the_webhook_and_resuming_catches_up(ws, hook, receiver):
    receiver.status = 410
    b.send(ws, [b.record("first")])
    sweep()
    receiver.status = 200
    b.send(ws, [b.record("while-paused")])
    sweep()
    assert len(receiver.requests) == 1
    actions.change_webhook(actor=OPERATOR, webhook=hook, paused=False)
    sweep()
    assert told(receiver, "decisions.made")[-1]["id"] == "while-paused"


def test_the_allow_list_is_applied_again_when_sending(ws, hook, receiver, settings):
    settings.OUTBOUND_ALLOW = ["127.0.0.1:1"]
    assert "JUDGEGOV_OUTBOUND_ALLOW" in actions.send_test(actor=OPERATOR, webhook=hook).attempts.get().error
    assert receiver.requests == []


def test_the_old_secret_signs_for_a_day_after_rotation(hook, receiver):
    old = standardwebhooks.Webhook(hook.secret)
    actions.rotate_secret(actor=OPERATOR, webhook=hook)
    hook.refresh_from_db()

    def check(verifier):
        actions.send_test(actor=OPERATOR, webhook=hook)
        return verifier.verify(receiver.requests[-1].body, receiver.requests[-1].headers)["type"]

    assert check(old) == "webhook.test"
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        assert check(standardwebhooks.Webhook(hook.secret)) == "webhook.test"
        with pytest.raises(standardwebhooks.WebhookVerificationError):
            check(old)


def test_pruning_keeps_what_is_yet_to_be_sent(ws, hook):
    actions.send_test(actor=OPERATOR, webhook=hook)
    b.send(ws, [b.record()])
    seal()
    feed.collect()
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        tasks.prune_log()
    assert Message.objects.get().state == "pending"
