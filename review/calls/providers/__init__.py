"""Model vendors' protocols. A provider is one function, from an endpoint and a prompt to a completion.

They speak HTTP directly: the vendors' SDKs add keys, account ids and headers from the environment to every request,
whichever host it goes to. The tests hold these requests equal to the SDKs' own.
"""

from collections.abc import Callable

from review.calls.prompts import Prompt
from review.calls.providers import anthropic, openai
from review.calls.providers.transport import Completion, Endpoint, Exchange
from review.calls.settings import JudgeSettings

__all__ = ["PROVIDERS", "Completion", "Endpoint", "Exchange"]

PROVIDERS: dict[str, Callable[[Exchange, Prompt, JudgeSettings], Completion]] = {
    "openai": openai.complete,
    "anthropic": anthropic.complete,
}
