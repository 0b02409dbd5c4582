"""kombu has no public way to change how it connects, sends or acknowledges. These fail when its private ones move."""

from inspect import signature
from unittest.mock import Mock

import pytest
from kombu import Connection
from kombu.transport import pgmq

from judgegov.runtime import broker


@pytest.mark.parametrize(
    ("owner", "hook", "parameters"),
    [
        (pgmq.Channel, "_put", ["self", "queue", "message", "kwargs"]),
        (pgmq.Transport, "_create_pgmq_client", ["self"]),
        (pgmq.Transport, "_get_pgmq_client", ["self"]),
        (pgmq.Transport, "_deliver", ["self", "message", "queue"]),
    ],
)
def test_the_private_methods_are_where_they_were(owner, hook, parameters):
    assert list(signature(getattr(owner, hook)).parameters) == parameters


def test_kombu_connects_sends_and_reads_through_our_hooks(monkeypatch):
    client, sent = Mock(**{"pop.return_value": []}), []
    monkeypatch.setattr(broker.Transport, "_create_pgmq_client", lambda self: client)
    monkeypatch.setattr(broker.Channel, "_put", lambda self, queue, message, **_: sent.append(queue))
    transport = Connection(transport=broker.Transport).transport
    channel = transport.create_channel(transport)

    channel.basic_publish(channel.prepare_message("{}"), exchange="", routing_key="short")
    assert sent == ["short"]
    assert channel.pgmq is transport._pgmq_client is client
    assert transport._callbacks == {}

    channel._noack_queues.add("short")
    channel._receive_messages("short")
    client.pop.assert_called_once()
