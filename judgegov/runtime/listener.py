"""The socket that `serve` listens on, and the names under which it is reached."""

import http.client
import ipaddress
import socket

import psutil

from judgegov.base.errors import Refused


class Listener:
    """Bound by the supervisor, so that a busy port is refused at once and a restarted web process keeps it."""

    def __init__(self, host: str, port: int) -> None:
        try:
            found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
            family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
            self.socket = socket.socket(family)
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self.socket.bind(address)
        except (OSError, UnicodeError) as error:
            raise Refused(f"Cannot listen on {host}:{port} ({error}). Choose another --host or --port.") from error
        bound, self.port = self.socket.getsockname()[:2]
        self.everywhere = ipaddress.ip_address(bound).is_unspecified
        loopback = "127.0.0.1" if family == socket.AF_INET else "::1"
        self.host = loopback if self.everywhere else host.strip("[]")

    @property
    def url(self) -> str:
        return f"http://{_in_url(self.host)}:{self.port}"

    def host_names(self) -> list[str]:
        """The Host headers to accept: the one asked for or, on every interface, each of this machine's own."""
        if not self.everywhere:
            return [_in_url(self.host)]
        addresses = [
            _in_url(entry.address.partition("%")[0])
            for interface in psutil.net_if_addrs().values()
            for entry in interface
            if entry.family in (socket.AF_INET, socket.AF_INET6)
        ]
        return [socket.gethostname(), f"{socket.gethostname()}.local", *addresses]

    def answers(self) -> bool:
        connection = http.client.HTTPConnection(self.host, self.port, timeout=2)
        try:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
