"""Hiding who wrote an answer: model names, product names and candidate marks."""

import re
from collections.abc import Iterable
from functools import cache

from review.judges.catalogue import versioned_names

# ASCII-only edges, so that a name is found inside Chinese or Japanese text, which has no spaces.
_START, _END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
_TIER = r"(?:turbo|mini|nano|pro|flash|ultra|lite|opus|sonnet|haiku|instant|instruct|chat|large|small|medium|preview)"
_SUFFIXES = rf"(?:[-_.][a-z]?\d[a-z0-9]*|[- ]{_TIER})*"
_VERSION = rf"(?:[- ]?[vkmr]?\d{{1,3}}(?:\.\d{{1,2}})?(?:x\d+)?[bo]?|[- ]{_TIER})"
_ALWAYS_NAMES = (
    "chatgpt|gpt|openai|anthropic|deepmind|deepseek|qwen|mixtral|chatglm|xai|meta ai|mistral ai|moonshot ai|zhipu"
    "|codestral|devstral|ministral|pixtral|nemotron|hunyuan|o[134]-(?:mini|pro|preview)"
)
# These are also people, animals, winds and stars. They count with a version, or when the writer claims the name.
_EVERYDAY_WORDS = (
    "claude|gemini|gemma|bard|palm|llama|mistral|grok|vicuna|alpaca|falcon|phi|copilot|kimi|cohere"
    "|glm|minimax|magistral"
)
_CLAIM = r"(?:(?<=I am )|(?<=I'm )|(?<=I’m )|(?<=\bAs )|(?<=you are )|(?<=my name is )|(?<=—)|(?<=— ))"
_MAKER = r"(?:(?<=developed by )|(?<=trained by )|(?<=created by )|(?<=made by )|(?<=built by ))"
_NAMES = (
    rf"(?:{_ALWAYS_NAMES})(?:{_VERSION})?{_SUFFIXES}"
    rf"|(?:{_EVERYDAY_WORDS}){_VERSION}{_SUFFIXES}"
    rf"|{_CLAIM}(?:{_EVERYDAY_WORDS})(?! (?-i:[A-Z]))"
    rf"|{_MAKER}(?:google|meta|microsoft|alibaba cloud|alibaba|cohere|mistral)"
)
# A self-hosted server reads these as the end of a turn, wherever they stand.
_CONTROL_TOKENS = r"<[|｜][^<>\s]{1,40}[|｜]>|</?s>|\[/?INST\]|<</?SYS>>|<(?:start|end)_of_turn>"

_MARK = (
    r"(?:(?:candidate|response|assistant|model|output|system|variant) \(?[ab12]\)?"
    r"|(?:baseline|candidate|champion|challenger|new|old) (?:model|answer|response|output))"
)
_BRACKETED = rf"(?:{_MARK}|baseline|candidate|champion|challenger|control|treatment)"
_CANDIDATE_MARK = re.compile(
    rf"\A[\s#]{{0,20}}(?:\[{_BRACKETED}\]:?|\*\*{_MARK}(?::\*\*|\*\*:?)|{_MARK}(?::|[ \t]*\n))\s*", re.IGNORECASE
)


@cache
def _catalogued_names() -> str:
    """Many are common words (step, seed), so they count only as written in a model's id: with a size or a tier."""
    size = rf"-(?:\d{{1,4}}b|{_TIER})"
    return rf"(?:{'|'.join(versioned_names())})(?:-?[a-z]?\d{{1,2}}(?:\.\d)?{size}|-\d\.\d){_SUFFIXES}"


class Blinder:
    """Swaps names for numbered placeholders, the same in every part of one case, and swaps them back in quotes.

    An answer that names another model than its source does is therefore still seen to differ from it.
    """

    def __init__(
        self, *, generators: Iterable[str] = (), extra_names: Iterable[str] = (), enabled: bool = True
    ) -> None:
        # A generator called "human" or "support" must not take that word out of every sentence.
        own = {part for name in generators for part in (name, name.rpartition("/")[2]) if re.search(r"\w[-_/\d]", part)}
        listed = [re.escape(name) for name in sorted({*own, *extra_names}, key=lambda name: (-len(name), name))]
        names = f"|{_START}(?:{'|'.join([*listed, _NAMES, _catalogued_names()])}){_END}" if enabled else ""
        self._pattern = re.compile(f"(?P<token>(?-i:{_CONTROL_TOKENS})){names}", re.IGNORECASE)
        self._enabled = enabled
        self._placeholders: dict[str, str] = {}

    def hide(self, text: str) -> str:
        return self._pattern.sub(self._placeholder, text)

    def hide_answer(self, text: str) -> str:
        return self.hide(_CANDIDATE_MARK.sub("", text) if self._enabled else text)

    def restore(self, text: str) -> str:
        for original, placeholder in self._placeholders.items():
            text = text.replace(placeholder, original)
        return text

    def _placeholder(self, found: re.Match[str]) -> str:
        kind = "token" if found["token"] else "name"
        return self._placeholders.setdefault(found[0], f"[{kind} {len(self._placeholders) + 1}]")
