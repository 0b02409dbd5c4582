"""API keys. A judge names an environment variable, and the operator says which names may be used."""

import os

from review.calls.failures import Cause, NoVerdict

ALLOW_LIST = "JUDGEGOV_JUDGE_KEYS"


def allowed_key_variables() -> list[str]:
    return os.environ.get(ALLOW_LIST, "").replace(",", " ").split()


def read_key(variable: str) -> str:
    """The key, read afresh for each call. A judge that names no variable sends none."""
    if not variable:
        return ""
    if variable not in allowed_key_variables():
        raise NoVerdict(Cause.MISCONFIGURED, f"The key variable {variable} is not listed in {ALLOW_LIST}.")
    key = os.environ.get(variable, "").strip()
    if not key:
        raise NoVerdict(Cause.MISCONFIGURED, f"The key variable {variable} is not set where the judge is called.")
    if not (key.isascii() and key.isprintable()):
        raise NoVerdict(Cause.MISCONFIGURED, f"The key variable {variable} holds characters that no key has.")
    return key
