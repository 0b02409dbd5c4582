"""The record format: how a case, its judgments and its labels come in. Nothing here needs a workspace."""

import hashlib
import unicodedata
from datetime import UTC, datetime
from math import isfinite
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
    model_validator,
    with_config,
)
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import PydanticCustomError
from typing_extensions import TypedDict

from review.cases.content import Content
from review.cases.messages import Message, read_messages
from review.cases.spellings import normalise_verdict
from review.cases.tools import MAX_TOOLS, Tool, read_tool

MAX_NAME_LENGTH = 200
MAX_ID_LENGTH = 255
MAX_OPINIONS = 1000  # judgments, and labels, in one record
MAX_CLAIMS = 500
MAX_CATEGORY_LENGTH = 40


def _whole_number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def suite_name(name: str) -> str:
    if "/" in name or name in (".", ".."):
        raise ValueError("a suite's name is part of an address, so it can't hold a slash or be only dots")
    return _composed(name)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _as_quote(value: Any) -> Any:
    return {"quote": value} if isinstance(value, str) else value


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _as_score(value: Any) -> Any:
    """A number however it is written, with true and false as 1 and 0. Any other word is a category."""
    if isinstance(value, str):
        word = value.strip().lower()
        try:
            return {"true": 1.0, "false": 0.0, "": None}[word] if word in ("true", "false", "") else _finite(word)
        except ValueError:
            if len(word) > MAX_CATEGORY_LENGTH:
                raise ValueError(f"is a number, or a category of up to {MAX_CATEGORY_LENGTH} characters") from None
            return word
    if isinstance(value, int | float):
        return _finite(value)
    if value is not None:
        raise ValueError("is a number, true or false, or a category")
    return None


def _finite(value: str | float) -> float | None:
    """Graders write NaN where they have no score."""
    try:
        return number if isfinite(number := float(value)) else None
    except OverflowError:
        raise ValueError("is too large") from None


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
    """With `turn`, it marks the message where things went wrong, and with `call`, which of its tool calls.

    With `image`, the SHA-256 of one of the case's files, it marks a `region` of that image, or of that `page` of a
    PDF: left, top, width and height, as shares of the whole.
    """

    quote: str
    criterion: NotRequired[OptionalName]
    source: NotRequired[Annotated[OptionalName, BeforeValidator(_whole_number_as_text)]]
    turn: NotRequired[Place]
    call: NotRequired[Place]
    image: NotRequired[Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]]
    page: NotRequired[Place]
    region: NotRequired[Annotated[list[Annotated[Number, Field(ge=0, le=1)]], Field(min_length=4, max_length=4)]]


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
    file: NotRequired[Annotated[str, Field(description="An image or a PDF, as a data URL.")]]


Messages = Annotated[list[Message], BeforeValidator(read_messages)]
Tools = Annotated[list[Annotated[Tool, BeforeValidator(read_tool)]], Field(max_length=MAX_TOOLS)]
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

    @property
    def has_words(self) -> bool:
        return bool(self.reason or self.evidence or self.claims)


class JudgmentRecord(Opinion):
    judge: Name
    model: OptionalName = ""
    order: Annotated[Literal["ab", "ba"], BeforeValidator(_lower)] = "ab"
    repeat: int = Field(default=0, ge=0, le=1000)
    score: Annotated[float | str | None, BeforeValidator(_as_score)] = Field(
        default=None,
        description="On the judge's own scale: a number, true or false, or a category. It gives a verdict once the"
        " judge has a pass mark.",
    )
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
    tools: Tools | None = Field(None, description="The definitions of the tools that the model was offered.")
    release: Annotated[OptionalName, BeforeValidator(_whole_number_as_text)] = ""
    suite: Annotated[OptionalName, BeforeValidator(_whole_number_as_text), AfterValidator(suite_name)] = Field(
        "", description="The case is a test of its `release` on one of this suite's inputs, and is not traffic."
    )
    domain: Annotated[OptionalName, AfterValidator(_composed)] = ""
    impact: Annotated[Literal["low", "medium", "high"], BeforeValidator(_lower)] = "medium"
    hard_types: Names = Field(default_factory=list)
    failed_at_source: bool = Field(default=False, description="A check of your own failed it, so no judge passes it.")
    checked_by: Names = Field(
        default_factory=list,
        description="Judges that can't be overruled: no other approves the case while one of them fails it, or has a"
        " score without a pass mark. In the live team, the criteria decide what a member's failure means.",
    )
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
        context, reference, tools = self.context or None, self.reference or None, self.tools or None
        if self.messages:
            return Content.of_conversation(self.messages, context, reference)._replace(tools=tools)
        first = self.answer_a if self.answer is None else self.answer
        return Content(_given(self.input), context, _given(first), self.answer_b, reference, tools)

    @property
    def test(self) -> tuple[str, str] | None:
        """The suite and the release, unless it is traffic."""
        return (self.suite, self.release) if self.suite else None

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
        if self.suite and not single:
            raise _about("suite", "tests one answer to each input, so a pair can't be in one")
        if self.suite and not self.release and self.answer != "":
            raise _about("release", "is required: a suite's case is a test of one release")
        if not self.id:
            parts = (self.input, self.context, self.answer, *pair.values(), self.model, self.model_a, self.model_b)
            later = (self.messages, self.reference or None, self.release)  # Only when given, so that no id changes.
            latest = (*(self.tools or ()), *filter(None, [self.suite]))
            self.id = content_id(*parts, *(later if any(later) else ()), *latest)
        return self


def _about(field: str, message: str) -> PydanticCustomError:
    return PydanticCustomError("field", message, {"field": field})


def _given(turns: Any) -> Any:
    return "" if turns is None else turns


def content_id(*parts: Any) -> str:
    """An id that is the same whenever the content is."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:20]
