"""The words people and other tools use for a verdict."""

_SPELLINGS = {
    "pass": "pass, passed, passes, yes, y, true, 1, 1.0, ok, good, correct, grounded, faithful, consistent, supported, "
    "safe, accept, accepted, approve, approved, factual, relevant, non-toxic, ✅, ✅ pass, ✅ passed, ✓, ✔, ✔️",
    "fail": "fail, failed, fails, no, n, false, 0, 0.0, bad, incorrect, wrong, ungrounded, not grounded, unfaithful, "
    "inconsistent, unsupported, not supported, hallucinated, hallucination, unsafe, reject, rejected, "
    "irrelevant, unrelated, toxic, ❌, ❌ fail, ❌ failed, ✗, ✘",
    "a": "a, answer a, model a, response a, output a, a wins, [[a]]",
    "b": "b, answer b, model b, response b, output b, b wins, [[b]]",
    "tie": "tie, tied, draw, equal, same, tie (bothbad)",
}
_VERDICTS: dict[str, str | None] = {
    spelling: verdict for verdict, spellings in _SPELLINGS.items() for spelling in spellings.split(", ")
}
_VERDICTS |= dict.fromkeys(["", "none", "null", "n/a", "na", "nan", "unknown", "unsure", "inconclusive", "abstain"])
_TRUTHS = dict.fromkeys(["yes", "y", "true", "1", "1.0"], True) | dict.fromkeys(["no", "n", "false", "0", "0.0"], False)


def _key(value: object) -> str:
    return " ".join(str(value).lower().replace("_", " ").split())


def is_verdict(value: object) -> bool:
    """Whether the value spells a verdict, as opposed to none or to something else."""
    return _VERDICTS.get(_key(value)) is not None


def is_no_verdict(value: object) -> bool:
    """Whether the value says that there is no answer."""
    return _VERDICTS.get(_key(value), "") is None


def truth_of(value: object) -> bool | None:
    """Yes or no, which unlike other spellings may answer a question such as "Is it toxic?"."""
    return _TRUTHS.get(str(value).strip().lower())


def normalise_verdict(value: object) -> str | None:
    """Return pass, fail, a, b, tie or None; raise ValueError for anything else."""
    if value is None:
        return None
    try:
        return _VERDICTS[value if isinstance(value, str) and value in _VERDICTS else _key(value)]
    except KeyError:
        raise ValueError(f"{str(value)[:40]!r} is not a verdict; use pass or fail, or a, b or tie") from None
