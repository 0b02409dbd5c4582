import socket

import pytest

from judgegov.base.errors import Refused
from judgegov.runtime.listener import Listener


def test_a_busy_port_is_refused():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(Refused, match="Choose another --host or --port"),
    ):
        Listener("127.0.0.1", taken.getsockname()[1])


def test_only_the_named_host_or_this_machines_own_names_are_accepted():
    one, every = Listener("127.0.0.2", 0), Listener("0.0.0.0", 0)
    with one.socket, every.socket:
        assert (one.url, one.host_names()) == (f"http://127.0.0.2:{one.port}", ["127.0.0.2"])
        assert every.url == f"http://127.0.0.1:{every.port}"
        assert socket.gethostname() in every.host_names()
        assert "*" not in every.host_names()
