"""The operator's allow-list for the addresses that judges and webhooks call."""

from fnmatch import fnmatchcase
from urllib.parse import urlsplit

import httpx
from django.conf import settings

from judgegov.errors import Refused


def require_allowed(url: str) -> None:
    """Refuse a URL that is not http(s), or that JUDGEGOV_OUTBOUND_ALLOW, if set, leaves out.

    Call it when the address is saved and again before each request, and follow no redirects.
    """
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
    allowed = [entry.strip().lower() for entry in settings.OUTBOUND_ALLOW]
    if allowed and not any(fnmatchcase(name, entry) for entry in allowed for name in (host, f"{host}:{port}")):
        raise Refused(
            f"{host}:{port} is not among the addresses this server may call. "
            "Its operator can add it to JUDGEGOV_OUTBOUND_ALLOW."
        )
