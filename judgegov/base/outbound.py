"""The operator's allow-list for the addresses that judges and webhooks call."""

import ipaddress
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
from django.conf import settings

from judgegov.base.errors import Refused


class Address(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def is_among(self, entries: Iterable[str]) -> bool:
        """An entry is a host, with or without a port, in which * stands for anything."""
        return any(fnmatchcase(name, entry.strip().lower()) for entry in entries for name in (self.host, str(self)))


def address_of(url: str) -> Address:
    """Refuses a URL that is not http(s)."""
    try:
        address = httpx.URL(url)  # The parser of the clients that will call it, so that both see one host.
        urlsplit(url)
        host = address.raw_host.decode("ascii").lower().removesuffix(".")
    except (httpx.InvalidURL, ValueError) as error:
        raise Refused(f"This is not a valid address: {error}") from error
    if address.scheme not in {"http", "https"} or not host:
        raise Refused("The address must start with http:// or https:// and name a host.")
    if address.userinfo:
        raise Refused("The address must not hold a user name or password.")
    port = address.port or {"http": 80, "https": 443}[address.scheme]
    if not 0 < port < 65536:
        raise Refused(f"This is not a valid address: there is no port {port}.")
    return Address(address.scheme, host, port)


def require_allowed(url: str) -> None:
    """Refuse a URL that is not http(s), or that JUDGEGOV_OUTBOUND_ALLOW, if set, leaves out.

    Call it when the address is saved and again before each request, and follow no redirects.
    """
    address = address_of(url)
    if settings.OUTBOUND_ALLOW and not address.is_among(settings.OUTBOUND_ALLOW):
        raise Refused(
            f"{address} is not among the addresses this server may call. "
            "Its operator can add it to JUDGEGOV_OUTBOUND_ALLOW."
        )


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
