"""API keys. A judge or a sync names an environment variable, and the operator says which may go to which hosts."""

import os
import re

from judgegov.base.errors import Refused
from judgegov.base.outbound import address_of, is_loopback
from review.calls.failures import KeyRefused

#: JUDGEGOV_JUDGE_KEYS: The variables that a judge or a sync may name for its key, each with the hosts that it may go
#:   to: `OPENAI_API_KEY,GATEWAY_KEY@llm.example.com`. Set it, and them, on web hosts and workers.
ALLOW_LIST = "JUDGEGOV_JUDGE_KEYS"
# Azure has none: anyone can get a host under its domain.
VENDOR_HOSTS = {
    "ANTHROPIC_API_KEY": "api.anthropic.com",
    "CEREBRAS_API_KEY": "api.cerebras.ai",
    "DEEPSEEK_API_KEY": "api.deepseek.com",
    "FIREWORKS_API_KEY": "api.fireworks.ai",
    "GEMINI_API_KEY": "generativelanguage.googleapis.com",
    "GOOGLE_API_KEY": "generativelanguage.googleapis.com",
    "GROQ_API_KEY": "api.groq.com",
    "MISTRAL_API_KEY": "api.mistral.ai",
    "OPENAI_API_KEY": "api.openai.com",
    "OPENROUTER_API_KEY": "openrouter.ai",
    "TOGETHER_API_KEY": "api.together.xyz",
    "XAI_API_KEY": "api.x.ai",
}


def allowed_key_variables() -> dict[str, list[str]]:
    """Each listed variable with its hosts, from entries such as `NAME` and `NAME@host`."""
    hosts: dict[str, list[str]] = {}
    for entry in os.environ.get(ALLOW_LIST, "").replace(",", " ").split():
        variable, _, host = entry.partition("@")
        hosts.setdefault(variable, []).extend(filter(None, [host or VENDOR_HOSTS.get(variable)]))
    return hosts


def key_problem(variable: str, base_url: str) -> str:
    """Why this key may not go to this address, or nothing if it may."""
    if not variable:
        return ""
    hosts = allowed_key_variables().get(variable)
    if hosts is None:
        return f"The key variable {variable} is not listed in {ALLOW_LIST}."
    try:
        address = address_of(base_url)
    except Refused as refusal:
        return refusal.message
    # Anyone on the way could read the key, so plain HTTP beyond this machine has to be named as such.
    plain = "http://" if address.scheme == "http" and not is_loopback(base_url) else ""
    if address.is_among(re.sub("^https?://", "", host) for host in hosts if host.startswith(plain)):
        return ""
    return (
        f"The key in {variable} may not be sent to {plain}{address}. "
        f"If it belongs there, the operator can add {variable}@{plain}{address} to {ALLOW_LIST}."
    )


def read_key(variable: str, base_url: str) -> str:
    """The key, read afresh for each call. A judge that names no variable sends none."""
    if not variable:
        return ""
    if problem := key_problem(variable, base_url):
        raise KeyRefused(problem)
    key = os.environ.get(variable, "").strip()
    if not key:
        raise KeyRefused(f"The key variable {variable} is not set where the call is made.")
    if not (key.isascii() and key.isprintable()):
        raise KeyRefused(f"The key variable {variable} holds characters that no key has.")
    return key
