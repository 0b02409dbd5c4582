"""Reading a judge's reply. Nothing is guessed or repaired: a reply is a whole verdict, or it is none."""

import json
import re
from typing import Any

from pydantic import ValidationError

from review.calls.blinding import Blinder
from review.calls.failures import Cause, NoVerdict
from review.calls.prompts import Prompt
from review.calls.providers import Completion
from review.cases.content import UNSTORABLE, without_repeated_keys
from review.cases.records import Claim, Opinion, Quote
from review.criteria.rules import is_complete, pointwise_verdict, score_problems
from review.criteria.table import Table

_THINKING = re.compile(r"\A<think>.*?</think>", re.DOTALL)
_CODE_BLOCK = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_OTHER_SIDE = {"a": "b", "b": "a"}


def storable(text: str) -> str:
    """PostgreSQL holds neither NUL nor half a surrogate pair, and a model can write both."""
    return UNSTORABLE.sub("\ufffd", text)


def read_object(completion: Completion, prompt: Prompt) -> dict[str, Any]:
    """The one JSON object that the reply consists of.

    An object in the midst of prose is not looked for: it might be a quotation from the case.
    """
    if completion.ending == "truncated":
        raise NoVerdict(Cause.TRUNCATED, "The reply was cut off at the token limit.")
    if completion.ending == "refused":
        raise NoVerdict(Cause.REFUSED, "The model or its content filter refused.")
    if completion.ending != "finished":
        raise NoVerdict(Cause.UNREADABLE, "The model stopped without finishing its reply.")
    text = _THINKING.sub("", completion.text.strip()).strip()
    if not text:
        raise NoVerdict(Cause.EMPTY, "The reply was empty.")
    if block := _CODE_BLOCK.fullmatch(text):
        text = block[1].strip()
    try:
        document = json.loads(text, object_pairs_hook=without_repeated_keys)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise NoVerdict(Cause.UNREADABLE, "The reply was not one JSON object.")
    if text in prompt.user:
        raise NoVerdict(Cause.UNREADABLE, "The reply only repeats text from the case.")
    return document


def read_verdict(document: dict[str, Any], table: Table, kind: str, order: str, blinder: Blinder) -> Opinion:
    """The judge's opinion, mapped back so that `a` means answer_a and quotes carry the names that were hidden."""
    pair = kind == "pairwise"
    score_fields = ("scores_a", "scores_b") if pair else ("scores",)
    fields = (*score_fields, "criteria", "reason", "evidence", *(() if pair else ("claims",)))
    try:
        said = Opinion.model_validate({field: document.get(field) for field in fields})
    except ValidationError as error:
        raise NoVerdict(Cause.UNREADABLE, f"The reply's {error.errors()[0]['loc'][0]} had the wrong form.") from None
    scores = [getattr(said, field) for field in score_fields]
    for each in scores:
        _check_scores(table, each)
    if any(scores) and not all(scores):
        raise NoVerdict(Cause.INCOMPLETE, "The reply scored only one of the two answers.")
    verdict = _stated_verdict(document.get("verdict"), ("a", "b", "tie") if pair else ("pass", "fail"))
    if not pair:
        verdict = pointwise_verdict(table, said.model_copy(update={"verdict": verdict}))
    if verdict is None:
        raise NoVerdict(Cause.INCOMPLETE, "The reply gave no verdict.")
    if order == "ba":
        verdict, scores = _OTHER_SIDE.get(verdict, verdict), scores[::-1]
    return said.model_copy(
        update={
            **dict(zip(score_fields, scores, strict=True)),
            "verdict": verdict,
            "criteria": [key for key in said.criteria if key in table.by_key],
            "reason": storable(blinder.restore(said.reason)),
            "evidence": [_restored(quote, table, blinder) for quote in said.evidence if quote["quote"].strip()],
            "claims": [_restored_claim(claim, blinder) for claim in said.claims],
        }
    )


def _stated_verdict(stated: Any, allowed: tuple[str, ...]) -> str | None:
    if stated is None:
        return None
    if not isinstance(stated, str) or stated.strip().lower() not in allowed:
        raise NoVerdict(Cause.UNREADABLE, f"The reply's verdict was not one of {', '.join(allowed)}.")
    return stated.strip().lower()


def _check_scores(table: Table, scores: dict[str, float] | None) -> None:
    if scores and not scores.keys() <= table.by_key.keys():
        raise NoVerdict(Cause.UNREADABLE, "The reply scored a criterion that the table does not have.")
    if problems := score_problems(table, scores):
        raise NoVerdict(Cause.OUT_OF_SCALE, f"In the reply, {problems[0]}.")
    if not is_complete(table, scores):
        raise NoVerdict(Cause.INCOMPLETE, "The reply's scores left out a critical criterion.")


def _restored_claim(claim: Claim, blinder: Blinder) -> dict[str, str]:
    return {name: storable(blinder.restore(str(text))) for name, text in claim.items() if text}


def _restored(quote: Quote, table: Table, blinder: Blinder) -> Quote:
    restored = Quote(quote=storable(blinder.restore(quote["quote"])))
    if quote.get("criterion") in table.by_key:
        restored["criterion"] = quote["criterion"]
    return restored
