from ipaddress import ip_network

import pytest

from judgegov.base import outbound
from judgegov.base.errors import Refused
from judgegov.base.outbound import client_for, require_allowed, resolve
from tests.receiver import receiving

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


# These go to the check alone, which opens no connection.
CREDENTIALS = ["169.254.169.254", "169.254.170.2", "fe80::1%lo", "fd00:ec2::254", "100.100.100.200"]
CREDENTIALS += ["::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe"]


@pytest.mark.parametrize("ip", CREDENTIALS)
@pytest.mark.parametrize("allow", [[], ["*"], ["hooks.test"]])
def test_a_name_is_refused_if_any_of_its_addresses_is_where_clouds_keep_credentials(settings, hosts, ip, allow):
    settings.OUTBOUND_ALLOW, hosts["hooks.test"] = allow, ["192.0.2.1", ip]
    with pytest.raises(Refused, match="credentials"):
        require_allowed("https://hooks.test/")


@pytest.mark.parametrize("ip", ["127.0.0.1", "::1", "10.0.0.5", "192.168.1.9", "192.0.2.1"])
def test_loopback_private_and_public_addresses_pass(hosts, ip):
    hosts["models.test"] = [ip]
    assert require_allowed("http://models.test:11434/") == [ip]


def test_the_operator_can_list_the_ip_address_itself(settings, hosts):
    settings.OUTBOUND_ALLOW, hosts["host.test"] = ["*", "169.254.1.2:11434"], ["169.254.1.2"]
    assert require_allowed("http://host.test:11434/") == ["169.254.1.2"]
    with pytest.raises(Refused):
        require_allowed("http://host.test/")


@pytest.mark.parametrize("spelling", ["127.0.0.1", "127.1", "2130706433"])
def test_an_address_is_checked_however_it_is_spelt(spelling):
    assert resolve(spelling) == ["127.0.0.1"]


def test_each_request_goes_to_the_address_that_was_checked_for_it(monkeypatch):
    asked = []
    monkeypatch.setattr(outbound, "resolve", lambda host: asked.append(host) or ["127.0.0.1"])
    with receiving() as receiver, client_for(url := receiver.url.replace("127.0.0.1", "models.test")) as client:
        assert client.post(url, json={}).status_code == 200
        assert (asked, f"http://{receiver.requests[0].headers['Host']}") == (["models.test"], url)
        monkeypatch.setattr(outbound, "METADATA_NETWORKS", [ip_network("127.0.0.0/8")])  # The receiver stands in.
        with pytest.raises(Refused):
            client.post(url, json={})
    assert len(receiver.requests) == 1


def test_the_operators_proxy_carries_all_but_loopback(monkeypatch):
    with receiving() as proxy, receiving() as local:
        monkeypatch.setenv("http_proxy", proxy.url)
        for url in ("http://hooks.test/a", f"{local.url}/b"):
            with client_for(url) as client:
                client.post(url, json={})
    assert [each.path for each in (*proxy.requests, *local.requests)] == ["http://hooks.test/a", "/b"]
