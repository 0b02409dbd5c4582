"""Which addresses judges, webhooks and syncs may call, and the client that calls no others."""

import ipaddress
import socket
import ssl
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx
from django.conf import settings

from judgegov.base.errors import Refused

IP = ipaddress.IPv4Address | ipaddress.IPv6Address
# Where clouds hand a machine its credentials: link-local addresses, and others that AWS, Google, Alibaba,
# Azure and Oracle use.
METADATA_NETWORKS = [
    ipaddress.ip_network(each)
    for each in (
        *("169.254.0.0/16", "fe80::/10", "fd00:ec2::/32", "fd20:ce::254"),
        *("100.100.100.200", "168.63.129.16", "192.0.0.192"),
    )
]
# IPv6 addresses that stand for the IPv4 address in their last four bytes.
_WRAPPING_IPV4 = [ipaddress.ip_network(each) for each in ("::ffff:0:0/96", "64:ff9b::/96")]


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


def resolve(host: str) -> list[str]:
    """The host's IP addresses, in the order to try them. None if the name is unknown."""
    with suppress(OSError, UnicodeError):
        return list(dict.fromkeys(str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))
    return []


def require_allowed(url: str) -> list[str]:
    """Refuse a URL that is not http(s), that JUDGEGOV_OUTBOUND_ALLOW leaves out, or that leads to cloud credentials.

    Returns the IP addresses that were checked. Call it when a URL is saved; `client_for` does before each request.
    """
    address = address_of(url)
    if settings.OUTBOUND_ALLOW and not address.is_among(settings.OUTBOUND_ALLOW):
        raise Refused(
            f"{address} is not among the addresses this server may call. "
            "Its operator can add it to JUDGEGOV_OUTBOUND_ALLOW."
        )
    # Only the IP address itself lifts this: a name or a pattern can come to lead anywhere.
    listed = [entry for entry in settings.OUTBOUND_ALLOW if not {"*", "?", "["} & set(entry)]
    found = resolve(address.host)
    for each in found:
        if _serves_credentials(ipaddress.ip_address(each)) and not address._replace(host=each).is_among(listed):
            raise Refused(
                f"{address.host} leads to {each}, a link-local or metadata address, where clouds keep credentials. "
                "If your server really is there, the operator can list that IP address in JUDGEGOV_OUTBOUND_ALLOW."
            )
    return found


def _serves_credentials(ip: IP) -> bool:
    if any(ip in network for network in _WRAPPING_IPV4):
        ip = ipaddress.IPv4Address(ip.packed[-4:])
    return any(ip in network for network in METADATA_NETWORKS)


class _DirectTransport(httpx.HTTPTransport):
    """Connects to an IP address that was checked, so a name that changes its answer meanwhile gains nothing."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        failure: Exception = httpx.ConnectError("The host's name is unknown.")
        # The Host header stays, and the certificate is checked against the name.
        extensions = {**request.extensions, "sni_hostname": address_of(str(request.url)).host}
        for ip in require_allowed(str(request.url)):
            url = request.url.copy_with(host=ip)
            pinned = httpx.Request(
                request.method, url, headers=request.headers, stream=request.stream, extensions=extensions
            )
            try:
                return super().handle_request(pinned)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                failure = error
        raise failure


class _ProxyTransport(httpx.HTTPTransport):
    """The operator's proxy looks the name up itself, so it has the last word."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        require_allowed(str(request.url))
        return super().handle_request(request)


@cache
def _trusted_certificates() -> ssl.SSLContext:
    """Reading them takes longer than most requests."""
    return httpx.create_ssl_context()


def client_for(url: str, timeout: float | None = None) -> httpx.Client:
    """A client for this URL's host, which follows no redirects. Its requests raise `Refused` unless allowed."""
    address, proxies = address_of(url), getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=64)
    trusted = _trusted_certificates()
    transport: httpx.HTTPTransport
    if proxy and not (is_loopback(url) or proxy_bypass(str(address))):  # Text meant for this machine stays on it.
        transport = _ProxyTransport(trusted, limits=limits, proxy=proxy if "://" in proxy else f"http://{proxy}")
    else:
        transport = _DirectTransport(trusted, limits=limits)
    headers = {"content-type": "application/json", "user-agent": "judgegov"}
    return httpx.Client(transport=transport, headers=headers, timeout=timeout)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
