import time
from email.utils import formatdate

import httpx
import pytest

from review.calls.blinding import Blinder
from review.calls.failures import NoVerdict
from review.calls.keys import key_problem
from review.calls.prompts import PromptMaterial, judge_prompt
from review.calls.providers import PROVIDERS, Endpoint, Exchange
from review.calls.providers.errors import retry_after
from review.calls.settings import JudgeSettings
from review.cases.content import Content
from review.criteria.table import default_table
from tests.vendor import Raw, Vendor

PROMPT = judge_prompt("", default_table(), PromptMaterial(Content("What is 2 + 2?", [], "4")), "ab", Blinder())
KEY = "key-made-up-for-this-test"


@pytest.fixture
def vendor(vendor, monkeypatch):
    monkeypatch.setenv("JUDGEGOV_JUDGE_KEYS", "JUDGE_KEY@127.0.0.1, UNSET_KEY@127.0.0.1")
    monkeypatch.setenv("JUDGE_KEY", KEY)
    vendor.served_model = "judge-2026-01"
    return vendor


def call(url, provider="openai", key="JUDGE_KEY", timeout=5, **settings):
    return PROVIDERS[provider](Exchange(Endpoint(url, "judge", key, timeout)), PROMPT, JudgeSettings(**settings))


def failure(*args, **kwargs):
    with pytest.raises(NoVerdict) as raised:
        call(*args, **kwargs)
    return raised.value


def assert_same_request(ours, theirs, *headers):
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert [ours.headers[name] for name in headers] == [theirs.headers[name] for name in headers]


def test_openais_own_client_sends_the_same_request_and_reads_the_same_answer(vendor):
    from openai import AzureOpenAI, OpenAI

    ours = call(vendor.url, temperature=0, max_tokens=200, seed=7, reasoning_effort="low")
    body = vendor.requests[0].body
    theirs = OpenAI(base_url=vendor.url, api_key=KEY, _strict_response_validation=True).chat.completions.create(**body)
    assert_same_request(*vendor.requests, "authorization")
    assert ours.text == theirs.choices[0].message.content
    assert (ours.served_model, ours.fingerprint) == ("judge-2026-01", "fp_1")
    assert (ours.input_tokens, ours.output_tokens) == (theirs.usage.prompt_tokens, theirs.usage.completion_tokens)

    host = vendor.url.removesuffix("/v1")
    call(f"{host}/openai/deployments/judge?api-version=2024-10-21")
    azure = AzureOpenAI(azure_endpoint=host, api_key=KEY, api_version="2024-10-21")
    azure.chat.completions.create(**vendor.requests[2].body)
    assert_same_request(*vendor.requests[2:], "api-key")


def test_anthropics_own_client_sends_the_same_request_and_reads_the_same_answer(vendor):
    from anthropic import Anthropic, transform_schema

    host = vendor.url.removesuffix("/v1")
    ours = call(host, "anthropic", reasoning_effort="low")
    client = Anthropic(base_url=host, api_key=KEY, _strict_response_validation=True)
    theirs = client.messages.create(**vendor.requests[0].body)
    assert_same_request(*vendor.requests, "authorization", "anthropic-version")
    schema = vendor.requests[0].body["output_config"]["format"]["schema"]
    assert "maxItems" in str(PROMPT.schema)
    assert transform_schema(schema)["properties"]["criteria"].keys() == schema["properties"]["criteria"].keys()
    assert (ours.text, ours.output_tokens) == (theirs.content[0].text, theirs.usage.output_tokens)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_judge_without_a_key_variable_sends_no_key_and_no_unset_setting(vendor, monkeypatch, provider):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "ambient")
    call(vendor.url, provider, key="")
    (request,) = vendor.requests
    assert "ambient" not in str(request)
    assert not {"authorization", "x-api-key", "temperature", "seed"} & {*request.headers, *request.body}


@pytest.mark.parametrize(("variable", "advice"), [("OTHER_SECRET", "not listed"), ("UNSET_KEY", "not set")])
def test_a_key_variable_must_be_allowed_and_set(vendor, monkeypatch, variable, advice):
    monkeypatch.setenv("OTHER_SECRET", "made-up")
    assert advice in failure(vendor.url, key=variable).detail
    assert vendor.requests == []


@pytest.mark.parametrize("status", [400, 401])
def test_a_key_that_the_vendor_echoes_is_not_kept(vendor, status):
    vendor.always = (status, {}, {"error": {"message": f"Incorrect API key: {KEY}"}})
    exchange = Exchange(Endpoint(vendor.url, "judge", "JUDGE_KEY"))
    with pytest.raises(NoVerdict) as raised:
        PROVIDERS["openai"](exchange, PROMPT, JudgeSettings())
    assert KEY not in f"{exchange} {raised.value}"


def test_a_redirect_is_not_followed(vendor):
    with Vendor(lambda shown: "pass") as elsewhere:
        vendor.always = (307, {"Location": f"{elsewhere.url}/chat/completions"}, {})
        assert failure(vendor.url).cause == "misconfigured"
        assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (429, "rate_limited"),
        (500, "server_error"),
        (529, "server_error"),
        ("hang", "timeout"),
        ("drop", "unreachable"),
        (404, "misconfigured"),
        ((200, {}, {"choices": []}), "server_error"),
        ((400, {}, {"error": {"code": "context_length_exceeded"}}), "rejected"),
        ((400, {}, {"error": {"code": "content_filter"}}), "refused"),
    ],
)
def test_each_fault_has_its_cause(vendor, fault, cause):
    vendor.always = fault
    assert failure(vendor.url, timeout=0.1 if fault == "hang" else 5).cause == cause


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_error_names_a_rejected_setting(vendor, provider):
    vendor.rejects = ["temperature"]
    assert "rejects the setting temperature" in failure(vendor.url, provider, temperature=0, top_p=0.5).detail
    assert call(vendor.url, provider, top_p=0.5).ending == "finished"


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("ending", ["truncated", "refused"])
def test_how_a_reply_ended(vendor, provider, ending):
    vendor.judge = lambda shown: Raw('{"verdict": "pass"}', ending)
    assert call(vendor.url, provider).ending == ending


def test_a_pasted_full_url_works(vendor):
    call(f"{vendor.url}/chat/completions/")
    assert vendor.requests[0].path == "/v1/chat/completions"


def test_retry_after_is_seconds_or_a_date():
    def seconds(value):
        return retry_after(httpx.Headers({"Retry-After": value}))

    assert seconds("12") == 12
    assert seconds(formatdate(time.time() + 90, usegmt=True)) == pytest.approx(90, abs=5)
    assert [seconds(value) for value in ("soon", "nan", "-1", "")] == [None] * 4


@pytest.mark.parametrize("listed", ["JUDGE_KEY", "JUDGE_KEY@127.0.0.1:1", "JUDGE_KEY@judge.example OTHER@127.0.0.1"])
def test_a_key_is_not_sent_to_a_host_that_the_operator_did_not_name_for_it(vendor, monkeypatch, listed):
    monkeypatch.setenv("JUDGEGOV_JUDGE_KEYS", listed)
    assert failure(vendor.url).cause == "misconfigured"
    assert vendor.requests == []


@pytest.mark.parametrize(
    ("listed", "url", "allowed"),
    [
        ("OPENAI_API_KEY", "https://API.openai.com/v1", True),
        ("OPENAI_API_KEY", "http://api.openai.com/v1", False),
        ("OPENAI_API_KEY", "https://api.openai.com.example/v1", False),
        ("OPENAI_API_KEY", "https://api.openai.com@judge.example/v1", False),
        ("OPENAI_API_KEY", "https://api.anthropic.com", False),
        ("OPENAI_API_KEY@judge.example", "https://api.openai.com/v1", False),
        ("OPENAI_API_KEY,OPENAI_API_KEY@*.judge.example", "https://eu.judge.example", True),
        ("OPENAI_API_KEY@judge.example:8000", "http://judge.example:8000", False),
        ("OPENAI_API_KEY@http://judge.example:8000", "http://judge.example:8000", True),
    ],
)
def test_which_addresses_a_listing_covers(monkeypatch, listed, url, allowed):
    monkeypatch.setenv("JUDGEGOV_JUDGE_KEYS", listed)
    assert (key_problem("OPENAI_API_KEY", url) == "") == allowed
