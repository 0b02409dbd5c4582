import pytest

from judgegov.base.errors import Refused
from judgegov.base.outbound import require_allowed

ALLOW = ["models.example.com", " *.hooks.example.com", "127.0.0.1:8080"]


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://models.example.com/v1", True),
        ("https://MODELS.example.com.:8443/v1", True),
        ("https://eu.hooks.example.com/a", True),
        ("http://127.0.0.1:8080/v1", True),
        ("http://127.0.0.1:8081/v1", False),
        ("http://127.0.0.1/v1", False),
        ("https://hooks.example.com/", False),
        ("https://models.example.com.example.org/", False),
        ("https://example.org/models.example.com", False),
    ],
)
def test_the_allow_list_matches_whole_hosts_and_ports(settings, url, allowed):
    settings.OUTBOUND_ALLOW = []
    require_allowed(url)
    settings.OUTBOUND_ALLOW = ALLOW
    if allowed:
        require_allowed(url)
    else:
        with pytest.raises(Refused, match="JUDGEGOV_OUTBOUND_ALLOW"):
            require_allowed(url)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "example.com",
        "ftp://example.com",
        "http://",
        "http://example.com:99999",
        "http://a:b@example.com",
        "http://a\n",
    ],
)
def test_what_is_no_web_address_is_refused_without_a_list(url):
    with pytest.raises(Refused, match="address"):
        require_allowed(url)
