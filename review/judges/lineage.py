"""Which family a model belongs to, read from its name."""

import re
from functools import lru_cache
from typing import Annotated

from pydantic import Field, StringConstraints

from judgegov.base.policies.schema import Part
from review.judges.catalogue import bare_name, maker_of

Word = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=100)]


class Lineage(Part):
    lineage: Word = Field(title="Model family")
    names: tuple[Word, ...] = Field(min_length=1, title="Words in a model's name")


# Part of every certificate's rules, so it stays as it is. New families come from the catalogue.
DEFAULT_LINEAGES = tuple(
    Lineage(lineage=lineage, names=tuple(names.split()))
    for lineage, names in {
        "eleuther": "gpt-j gpt-neo gpt-neox pythia",
        "openai": "openai gpt chatgpt o1 o3 o4 davinci",
        "anthropic": "anthropic claude",
        "google": "google gemini gemma palm bison flan",
        "deepseek": "deepseek",
        "meta": "llama codellama vicuna alpaca",
        "mistral": "mistral mistralai mixtral ministral codestral",
        "qwen": "qwen qwq",
        "microsoft": "phi",
        "cohere": "cohere command-r command-a",
        "xai": "grok",
        "amazon": "nova titan",
    }.items()
)


class LineageTable:
    def __init__(self, lineages: tuple[Lineage, ...]) -> None:
        # Whole words, so that "phi" is not found in "dolphin"; a version number may follow.
        self._patterns = [
            (row.lineage, re.compile(rf"(?<![a-z0-9])({'|'.join(map(re.escape, row.names))})(?![a-z])"))
            for row in lineages
        ]
        self.of = lru_cache(maxsize=1024)(self._look_up)

    def _look_up(self, model: str) -> str:
        """By the model's own name before any prefix, which may be a gateway's. "" for an unknown model."""
        name = bare_name(model)
        return self.row_for(name) or maker_of(name) or self.row_for(model)

    def row_for(self, name: str) -> str:
        return next((lineage for lineage, pattern in self._patterns if pattern.search(name.lower())), "")
