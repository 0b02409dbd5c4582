"""The record format: how a case, its judgments and its labels come in. Nothing here needs a workspace."""

import difflib
import hashlib
import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NotRequired, Self

import orjson
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    ValidationError,
    model_validator,
    with_config,
)
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import ErrorDetails, PydanticCustomError
from typing_extensions import TypedDict

from review.cases.content import MAX_NESTING, TITLES, Content
from review.cases.messages import Message, read_messages
from review.cases.spellings import normalise_verdict

MAX_NAME_LENGTH = 200
MAX_ID_LENGTH = 255
MAX_RECORD_BYTES = 10 * 2**20
MAX_OPINIONS = 1000  # judgments, and labels, in one record
MAX_CLAIMS = 500


@dataclass(frozen=True, slots=True)
class RawRow:
    """A record as a reader found it, not yet checked."""

    location: str
    data: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Problem:
    """Why something can't be imported. `field` is empty when the whole row or file is at fault."""

    location: str
    field: str
    message: str

    def __post_init__(self) -> None:
        for name in ("location", "field", "message"):
            object.__setattr__(self, name, printable(getattr(self, name)))

    def __str__(self) -> str:
        return ": ".join(part for part in (self.location, self.field, self.message) if part)


def printable(text: str) -> str:
    """Text from a file, made safe to store in a message and to show in a terminal."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _whole_number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _as_quote(value: Any) -> Any:
    return {"quote": value} if isinstance(value, str) else value


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _once_each(values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def _as_time(value: Any) -> datetime:
    try:
        time = value if isinstance(value, datetime) else datetime.fromisoformat(value.strip())
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (AttributeError, ValueError, OverflowError):
        raise ValueError(f"{str(value)[:40]!r} is not an ISO 8601 time such as 2026-03-31T14:05:00Z") from None
    if not 1900 <= time.year <= 9000:
        raise ValueError(f"the year {time.year} is outside 1900 to 9000")
    return time


def _shape(value: Any) -> str | None:
    return "as text" if isinstance(value, str) else "as list" if isinstance(value, list | dict) else None


def _text_or_list(message: str) -> Discriminator:
    return Discriminator(_shape, custom_error_type="shape", custom_error_message=message)


def _one_line(*, shortest: int, longest: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=shortest, max_length=longest, pattern=r"^[^\x00-\x1f]*$")


Name = Annotated[str, _one_line(shortest=1, longest=MAX_NAME_LENGTH), BeforeValidator(_whole_number_as_text)]
OptionalName = Annotated[str, _one_line(shortest=0, longest=MAX_NAME_LENGTH)]
CaseId = Annotated[str, _one_line(shortest=0, longest=MAX_ID_LENGTH), BeforeValidator(_whole_number_as_text)]
Names = Annotated[list[Name], Field(max_length=200), BeforeValidator(_as_list), AfterValidator(_once_each)]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_no_truth_value)]
Time = Annotated[datetime, BeforeValidator(_as_time)]
Verdict = Annotated[Literal["pass", "fail", "a", "b", "tie"] | None, BeforeValidator(normalise_verdict)]
# An export says what became of a case. An import takes no notice: outcomes come from evidence alone.
Report = Annotated[SkipJsonSchema[dict[str, Any] | None], Field(exclude=True)]
Right = Annotated[Literal["gold", "external", "export", "training"], BeforeValidator(_lower)]
RightsUntil = Annotated[
    Annotated[Time, Tag("as text")] | Annotated[dict[Right, Time], Tag("as object")],
    Discriminator(lambda value: "as object" if isinstance(value, dict) else "as text"),
]


def _without_nulls(data: Any) -> Any:
    if isinstance(data, dict) and None in data.values():
        return {key: value for key, value in data.items() if value is not None}
    return data


Label = Annotated[str, BeforeValidator(_whole_number_as_text)]
Place = Annotated[int, Field(ge=1, le=100_000)]


@with_config(extra="forbid")
class Quote(TypedDict):
    """With `turn`, it marks the message where things went wrong, and with `call`, which of its tool calls."""

    quote: str
    criterion: NotRequired[OptionalName]
    source: NotRequired[Annotated[OptionalName, BeforeValidator(_whole_number_as_text)]]
    turn: NotRequired[Place]
    call: NotRequired[Place]


@with_config(extra="forbid")
class Claim(TypedDict):
    """`quote` is from the answer. `source` says where it was checked, and `passage` what stands there."""

    quote: Annotated[str, Field(min_length=1)]
    verdict: Annotated[Literal["supported", "unsupported", "contradicted"], BeforeValidator(_lower)]
    source: NotRequired[Label]
    passage: NotRequired[str]


@with_config(extra="forbid")
class SourceRecord(TypedDict):
    id: NotRequired[Label]
    title: NotRequired[str]
    url: NotRequired[str]
    text: NotRequired[str]


Messages = Annotated[list[Message], BeforeValidator(read_messages)]
Turns = Annotated[
    Annotated[str, Tag("as text")] | Annotated[Messages, Tag("as list")],
    _text_or_list("must be text or a list of {role, content} messages"),
]
OneSource = Annotated[
    Annotated[str, Tag("as text")] | Annotated[SourceRecord, BeforeValidator(_without_nulls), Tag("as list")],
    _text_or_list("must be text or an object with id, title, url and text"),
]
Sources = Annotated[
    Annotated[str, Tag("as text")] | Annotated[list[OneSource], BeforeValidator(_as_list), Tag("as list")],
    _text_or_list("must be text, or a list of texts or of {id, title, url, text} objects"),
]


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _null_means_left_out(cls, data: Any) -> Any:
        return _without_nulls(data)


WORDS = ("reason", "evidence", "claims")


class Opinion(_Record):
    """What a judgment and a label have in common."""

    verdict: Verdict = None
    scores: dict[Name, Number] | None = None
    scores_a: dict[Name, Number] | None = None
    scores_b: dict[Name, Number] | None = None
    criteria: Names = Field(default_factory=list)
    reason: str = ""
    evidence: Annotated[list[Annotated[Quote, BeforeValidator(_as_quote)]], BeforeValidator(_as_list)] = Field(
        default_factory=list
    )
    claims: list[Annotated[Claim, BeforeValidator(_without_nulls)]] = Field(default_factory=list, max_length=MAX_CLAIMS)

    @property
    def words(self) -> dict[str, Any]:
        """What it says in text, which is stored apart so that it can be erased."""
        return {name: getattr(self, name) for name in WORDS}


class JudgmentRecord(Opinion):
    judge: Name
    model: OptionalName = ""
    order: Annotated[Literal["ab", "ba"], BeforeValidator(_lower)] = "ab"
    repeat: int = Field(default=0, ge=0, le=1000)
    confidence: Annotated[Number, Field(ge=0, le=1)] | None = None
    error: str = ""


class LabelRecord(Opinion):
    rater: Name
    failed_a: Names = Field(default_factory=list)
    failed_b: Names = Field(default_factory=list)
    is_adjudication: bool = Field(default=False, description="A ruling that settles the labels listed before it.")
    review: Report = None


class CaseRecord(_Record):
    id: CaseId = ""
    messages: Messages | None = Field(None, description="A whole conversation, in place of `input` and `answer`.")
    input: Turns | None = None
    context: Sources | None = None
    answer: Turns | None = None
    model: OptionalName = ""
    answer_a: Turns | None = None
    answer_b: Turns | None = None
    model_a: OptionalName = ""
    model_b: OptionalName = ""
    reference: Turns | None = None
    release: Annotated[OptionalName, BeforeValidator(_whole_number_as_text)] = ""
    domain: Annotated[OptionalName, AfterValidator(_composed)] = ""
    impact: Annotated[Literal["low", "medium", "high"], BeforeValidator(_lower)] = "medium"
    hard_types: Names = Field(default_factory=list)
    rights: Annotated[list[Right], BeforeValidator(_as_list), AfterValidator(_once_each)] | None = None
    rights_until: RightsUntil | None = None
    created_at: Time | None = None
    retain_until: Time | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)
    judgments: Annotated[list[JudgmentRecord], Field(max_length=MAX_OPINIONS)] | None = None
    labels: list[LabelRecord] = Field(default_factory=list, max_length=MAX_OPINIONS)
    decision: Report = None
    gold: Report = None

    @property
    def content(self) -> Content:
        if self.messages:
            return Content.of_conversation(self.messages, self.context or None, self.reference or None)
        first = self.answer_a if self.answer is None else self.answer
        return Content(_given(self.input), self.context or None, _given(first), self.answer_b, self.reference or None)

    @property
    def states_rights(self) -> bool:
        return self.rights is not None or bool(self.rights_until)

    def end_of(self, right: Any) -> datetime | None:
        return self.rights_until.get(right) if isinstance(self.rights_until, dict) else self.rights_until

    @model_validator(mode="after")
    def _one_answer_or_two(self) -> Self:
        pair = {"answer_a": self.answer_a, "answer_b": self.answer_b}
        absent = [field for field, answer in pair.items() if answer is None]
        single = self.answer is not None or self.messages is not None
        if self.messages is not None and (self.input is not None or self.answer is not None or len(absent) < 2):
            raise _about("messages", "holds the whole conversation: give it, or input and the answers, not both")
        if self.messages == []:
            raise _about("messages", "can't be empty")
        if self.messages is None and self.input is None:
            raise _about("input", "is required (for a whole conversation: messages)")
        if single and len(absent) < 2:
            raise _about("answer", "give either answer, or answer_a and answer_b, not both")
        if not single and len(absent) == 2:
            raise _about("answer", "is required (for a pair: answer_a and answer_b)")
        if not single and absent:
            raise _about(absent[0], "is required: a pair has two answers")
        if not single and self.model:
            raise _about("model", "a pair names its generators in model_a and model_b")
        if single and (self.model_a or self.model_b):
            raise _about("model_a" if self.model_a else "model_b", "a single answer names its generator in model")
        if not self.id:
            parts = (self.input, self.context, self.answer, *pair.values(), self.model, self.model_a, self.model_b)
            later = (self.messages, self.reference or None, self.release)  # Only when given, so that no id changes.
            self.id = content_id(*parts, *(later if any(later) else ()))
        return self


def _given(turns: Any) -> Any:
    return "" if turns is None else turns


def content_id(*parts: Any) -> str:
    """An id that is the same whenever the content is."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:20]


def parse_record(row: RawRow) -> CaseRecord | list[Problem]:
    """The checked record, or everything that is wrong with it."""
    if not isinstance(row.data, dict):
        return [Problem(row.location, "", "a record must be a JSON object")]
    if problems := _storage_problems(row):
        return problems
    try:
        return CaseRecord.model_validate(row.data)
    except ValidationError as error:
        return problems_in(row.location, error)


def problems_in(location: str, error: ValidationError) -> list[Problem]:
    return [_explain(location, detail) for detail in error.errors(include_url=False)]


def _about(field: str, message: str) -> PydanticCustomError:
    return PydanticCustomError("field", message, {"field": field})


def _storage_problems(row: RawRow) -> list[Problem]:
    # One pass in C clears nearly every record; only a suspect is walked to find the field.
    try:
        encoded = orjson.dumps(row.data)
    except orjson.JSONEncodeError as error:
        return list(_unstorable(row.location, row.data, ())) or [Problem(row.location, "", f"is not JSON: {error}")]
    if len(encoded) > MAX_RECORD_BYTES:
        return [Problem(row.location, "", f"the record is larger than the limit of {MAX_RECORD_BYTES // 2**20} MB")]
    if b"\\u0000" in encoded:
        return list(_unstorable(row.location, row.data, ()))
    nested = ((name, row.data.get(name)) for name in ("metadata", "messages", *TITLES))
    found = (_unstorable(row.location, value, (name,)) for name, value in nested if not isinstance(value, str | None))
    return [problem for problems in found for problem in problems]


def _unstorable(location: str, value: Any, path: tuple[str | int, ...]) -> Iterator[Problem]:
    if isinstance(value, str):
        if "\x00" in value:
            yield Problem(location, _field_name(path), "contains a NUL character, which can't be stored")
        elif not value.isascii() and any("\ud800" <= character <= "\udfff" for character in value):
            yield Problem(location, _field_name(path), "contains half of a Unicode surrogate pair")
    elif isinstance(value, float) and not math.isfinite(value):
        yield Problem(location, _field_name(path), "must be a finite number, not NaN or Infinity")
    elif isinstance(value, int) and not -(2**63) <= value < 2**64:
        yield Problem(location, _field_name(path), "the number is too large; write it as text")
    elif isinstance(value, dict | list) and len(path) > MAX_NESTING:
        yield Problem(location, _field_name(path[:1]), f"is nested deeper than the limit of {MAX_NESTING} levels")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _unstorable(location, key, path)
            yield from _unstorable(location, item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unstorable(location, item, (*path, index))


def _field_name(path: Sequence[str | int]) -> str:
    parts = (part for part in path if part not in ("as text", "as list", "as object", "[key]"))
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in parts).lstrip(".")


_MESSAGES = {
    "missing": "is required",
    "string_type": "must be text",
    "string_too_short": "can't be empty",
    "string_too_long": "is longer than the limit of {max_length} characters",
    "string_pattern_mismatch": "can't contain line breaks or control characters",
    "list_type": "must be a list",
    "too_long": "has more than the limit of {max_length} items",
    "dict_type": "must be an object",
    "model_type": "must be an object",
    "float_type": "must be a number",
    "float_parsing": "{found} is not a number",
    "finite_number": "must be a finite number, not NaN or Infinity",
    "literal_error": "{found} is not one of {expected}",
    "greater_than_equal": "{found} is under the lowest value, {ge}",
    "less_than_equal": "{found} is over the highest value, {le}",
    "value_error": "{error}",
}


def _explain(location: str, detail: ErrorDetails) -> Problem:
    path, context = detail["loc"], detail.get("ctx", {})
    if detail["type"] == "extra_forbidden":
        message = _unknown_field(path)
    elif template := _MESSAGES.get(detail["type"]):
        message = template.format(found=repr(detail["input"])[:40], **context)
    else:
        message = detail["msg"].replace("Input should", "must")
    return Problem(location, context.get("field") or _field_name(path), message)


def _unknown_field(path: Sequence[str | int]) -> str:
    if len(path) == 1:
        known, advice = list(CaseRecord.model_fields), "put fields of your own under metadata"
    else:
        opinion: type[Opinion] = JudgmentRecord if path[0] == "judgments" else LabelRecord
        shapes = {"evidence": Quote, "claims": Claim, "context": SourceRecord}
        shape = next((shape for name, shape in shapes.items() if name in path[:-1]), None)
        known = list(shape.__annotations__ if shape else opinion.model_fields)
        advice = f"the fields here are {', '.join(known)}"
    close = difflib.get_close_matches(str(path[-1]).lower()[:60], known, n=1)
    return f"is not a known field; did you mean {close[0]}?" if close else f"is not a known field; {advice}"
