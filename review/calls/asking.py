"""Put one question to a judge's endpoint. Nothing here touches the database, so it runs in any thread."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from review.calls.failures import Cause, NoVerdict
from review.calls.prompts import Picture, Prompt, PromptMaterial, blinder_for, judge_prompt, shortening_prompt
from review.calls.providers import PROVIDERS, Completion, Endpoint, Exchange
from review.calls.providers.logprobs import verdict_probability
from review.calls.replies import read_object, read_verdict, storable
from review.calls.settings import JudgeSettings
from review.cases.records import Opinion
from review.criteria.table import Table


@dataclass
class CallOutcome:
    """What came of one attempt: an opinion, a shorter answer, free text, or a failure."""

    opinion: Opinion | None = None
    confidence: float | None = None
    shortened: str = ""
    written: str = ""
    failure: NoVerdict | None = None
    completion: Completion = field(default_factory=Completion)
    exchange: Exchange | None = None
    pictures: Sequence[Picture] = ()

    @property
    def request(self) -> str:
        written = orjson.dumps(self.exchange.request).decode() if self.exchange else ""
        for picture in self.pictures:
            written = written.replace(picture.encoded, f"[{picture.name}]", 1)
        return written

    @property
    def raw_reply(self) -> str:
        return storable(self.exchange.raw_reply) if self.exchange else ""


@dataclass(frozen=True)
class Asker:
    provider: str
    endpoint: Endpoint
    instructions: str
    settings: JudgeSettings
    table: Table

    def judge(self, material: PromptMaterial, order: str) -> CallOutcome:
        blinder = blinder_for(material, self.settings)
        answer = CallOutcome()
        try:
            document = self._ask(judge_prompt(self.instructions, self.table, material, order, blinder), answer)
            answer.opinion = read_verdict(document, self.table, material.content.kind, order, blinder)
            answer.confidence = _confidence(answer.completion, str(document.get("verdict")), answer.opinion)
        except NoVerdict as failure:
            answer.failure = failure
        return answer

    def shorten(self, material: PromptMaterial) -> CallOutcome:
        """A shorter version of the material's first answer."""
        blinder = blinder_for(material, self.settings)
        answer = CallOutcome()
        try:
            shortened = self._ask(shortening_prompt(material, blinder), answer).get("shortened")
            if not isinstance(shortened, str) or not shortened.strip():
                raise NoVerdict(Cause.INCOMPLETE, "The reply held no shorter answer.")
            answer.shortened = storable(blinder.restore(shortened.strip()))
        except NoVerdict as failure:
            answer.failure = failure
        return answer

    def write(self, system: str, user: str, least_tokens: int) -> CallOutcome:
        """Free text from the judge's model. A reply that it did not finish is empty."""
        most = self.settings.max_tokens and max(self.settings.max_tokens, least_tokens)
        settings = self.settings.model_copy(update={"output": "text", "max_tokens": most})
        answer = CallOutcome(exchange=(exchange := Exchange(self.endpoint)))
        try:
            answer.completion = PROVIDERS[self.provider](exchange, Prompt(system, user, {"properties": {}}), settings)
            answer.written = storable(answer.completion.text) if answer.completion.ending == "finished" else ""
        except NoVerdict as failure:
            answer.failure = failure
        return answer

    def _ask(self, prompt: Prompt, answer: CallOutcome) -> dict[str, Any]:
        answer.exchange, answer.pictures = Exchange(self.endpoint), prompt.pictures
        answer.completion = PROVIDERS[self.provider](answer.exchange, prompt, self.settings)
        return read_object(answer.completion, prompt)


def _confidence(completion: Completion, stated: str, opinion: Opinion) -> float | None:
    """None where the scores overrule a stated pass: the token's probability is then of another verdict."""
    if opinion.verdict in ("pass", "fail") and opinion.verdict != stated.strip().lower():
        return None
    return verdict_probability(completion.logprobs, stated)
