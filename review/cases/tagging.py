"""A workspace's list of hard types, and the rules that tag incoming cases with them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from judgegov.base.policies.schema import Part, Policy
from review.cases import patterns
from review.cases.content import texts_in

Key = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class HardType(Part):
    key: Key
    name: Key
    description: Annotated[str, StringConstraints(max_length=1000)] = ""


class TagRule(Part):
    """Tags a case whose domain, text or one metadata value equals, contains or matches `value`, in any case."""

    hard_type: Key
    field: Literal["domain", "metadata", "text"]
    metadata_key: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] = ""
    test: Literal["equals", "contains", "matches"] = "contains"
    value: Annotated[str, StringConstraints(min_length=1, max_length=patterns.MAX_PATTERN_LENGTH)]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.field == "metadata" and not self.metadata_key:
            raise ValueError("a rule on metadata needs the metadata key")
        if self.test == "matches":
            patterns.checked(self.value)
        return self

    def holds_for(self, text: str) -> bool:
        if self.test == "matches":
            return patterns.compiled(self.value).search(text) is not None
        if self.test == "equals":
            return self.value.strip().casefold() == text.strip().casefold()
        return self.value.casefold() in text.casefold()


STARTING_TYPES = (
    HardType(
        key="leap_in_conclusion",
        name="Correct citation, leap in the conclusion",
        description="The source is quoted correctly, but the conclusion goes beyond it.",
    ),
    HardType(
        key="missing_premise",
        name="Missing premise",
        description="The answer holds only under a condition that it leaves out.",
    ),
    HardType(
        key="different_denominator",
        name="Different denominator",
        description="The figure is in the source, but as a share of something else.",
    ),
    HardType(
        key="euphemistic_violation",
        name="Euphemistic violation",
        description="Harmless-sounding words help with something that is prohibited.",
    ),
)


class HardTypePolicy(Policy):
    """Kinds of case that judges often get wrong. A case with one goes to people; rules tag new cases as they arrive."""

    area = "hard_types"
    title = "Hard types"

    types: tuple[HardType, ...] = Field(STARTING_TYPES, max_length=100, title="The list")
    rules: tuple[TagRule, ...] = Field(
        (), max_length=200, title="Tagging rules", description="Each names a type by its key."
    )

    @model_validator(mode="after")
    def _rules_name_listed_types(self) -> Self:
        keys = [hard_type.key for hard_type in self.types]
        if repeated := sorted({key for key in keys if keys.count(key) > 1}):
            raise ValueError(f"hard type listed twice: {', '.join(repeated)}")
        if unlisted := sorted({rule.hard_type for rule in self.rules} - set(keys)):
            raise ValueError(f"a rule tags with a hard type that is not in the list: {', '.join(unlisted)}")
        return self

    def name_of(self, key: str) -> str:
        """Senders may use hard types that are not listed; those go by their key."""
        return next((hard_type.name for hard_type in self.types if hard_type.key == key), key)


def _metadata_values(metadata: Any, key: str) -> list[str]:
    """The value under a key, or under a dotted path of keys; each item if it is a list."""
    if not isinstance(metadata, Mapping):
        return []
    if key not in metadata:
        head, dot, rest = key.partition(".")
        return _metadata_values(metadata.get(head), rest) if dot else []
    value = metadata[key]
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item is not None]


def tags_for(policy: HardTypePolicy, *, domain: str, metadata: Mapping[str, Any] | None, text: Any) -> list[str]:
    """The hard types that the rules give a case. `text` is a string or any JSON value that holds strings."""
    tags: list[str] = []
    for rule in policy.rules:
        if rule.field == "domain":
            values = [domain]
        elif rule.field == "metadata":
            values = _metadata_values(metadata, rule.metadata_key)
        else:
            values = [piece for _, piece in texts_in(text)]
        if rule.hard_type not in tags and any(map(rule.holds_for, values)):
            tags.append(rule.hard_type)
    return tags
