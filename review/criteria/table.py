"""A criteria table as a value: what it holds, and how it is read from and written to a file."""

from collections import Counter
from functools import cache, cached_property
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    field_validator,
    model_validator,
)

from judgegov.base.errors import Refused

MAX_FILE_CHARACTERS = 1_000_000
# Twice what the fullest table has.
MAX_FILE_VALUES = 30_000
MAX_NUMBER_CHARACTERS = 100
MAX_CRITERIA = 30
MAX_EXAMPLES = 30
MAX_SCALE_SPAN = 100
MAX_TEXT = 20_000

# PostgreSQL can't store NUL.
Text = Annotated[str, Field(max_length=MAX_TEXT, pattern=r"^[^\x00]*$")]
End = Annotated[int, Field(ge=-1000, le=1000)]
# A whole mark is kept as an int, so that it reads "4" and not "4.0".
Mark = Annotated[
    float,
    AfterValidator(lambda mark: int(mark) if mark.is_integer() else mark),
    PlainSerializer(lambda mark: mark, return_type=int | float),
]


class _Value(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Example(_Value):
    kind: Literal["passing", "failing", "borderline"]
    input: Text = ""
    context: Text = ""
    answer: Text = ""
    score: Mark | None = None
    why: Text = ""
    # Text taken from a case lives in an erasable row, never in the immutable table.
    case_example: Annotated[int, Field(ge=1, le=2**53)] | None = None


class Criterion(_Value):
    key: Annotated[str, Field(max_length=64)]
    label: Annotated[Text, Field(max_length=100)] = ""
    description: Text = ""
    scale: tuple[End, End] = (1, 5)
    pass_mark: Mark
    critical: bool = False
    # Left out when off, so that the digests of earlier tables hold.
    claims: bool = Field(False, description="The answer is checked claim by claim.", exclude_if=lambda on: not on)
    examples: Annotated[tuple[Example, ...], Field(max_length=MAX_EXAMPLES)] = ()

    @property
    def title(self) -> str:
        return self.label or self.key.replace("_", " ").capitalize()

    @property
    def span(self) -> int:
        return self.scale[1] - self.scale[0]

    @field_validator("key")
    @classmethod
    def _key_is_one_word(cls, key: str) -> str:
        if not key.replace("_", "").replace("-", "").isalnum():
            raise ValueError("use only letters, digits, _ and -, and put the wording in the label")
        return key

    @model_validator(mode="after")
    def _marks_lie_on_the_scale(self) -> Self:
        low, high = self.scale
        if not 0 < self.span <= MAX_SCALE_SPAN:
            raise ValueError(f"the scale must run from low to high, at most {MAX_SCALE_SPAN} apart")
        if not low <= self.pass_mark <= high:
            raise ValueError(f"the pass mark {self.pass_mark:g} is outside the scale {low} to {high}")
        if self.claims and not self.critical:
            raise ValueError("only a critical criterion can be checked claim by claim")
        for number, example in enumerate(self.examples, 1):
            if example.score is None:
                continue
            if not low <= example.score <= high:
                raise ValueError(f"example {number} scores {example.score:g}, outside the scale {low} to {high}")
            if example.kind == ("passing" if example.score < self.pass_mark else "failing"):
                raise ValueError(
                    f"example {number} is called {example.kind}, "
                    f"but scores {example.score:g} against a pass mark of {self.pass_mark:g}"
                )
        return self


class Table(_Value):
    criteria: tuple[Criterion, ...]

    @cached_property
    def by_key(self) -> dict[str, Criterion]:
        return {criterion.key: criterion for criterion in self.criteria}

    @cached_property
    def critical(self) -> tuple[Criterion, ...]:
        return tuple(criterion for criterion in self.criteria if criterion.critical)

    def only(self, key: str) -> "Table":
        return Table(criteria=(self.by_key[key],))

    @property
    def asks_for_claims(self) -> bool:
        return any(criterion.claims for criterion in self.critical)

    @cached_property
    def failed_by_claims(self) -> tuple[Criterion, ...]:
        """What one bad claim fails: the criteria that ask for claims, or else the first critical one."""
        return tuple(criterion for criterion in self.critical if criterion.claims) or self.critical[:1]

    @model_validator(mode="after")
    def _keys_are_distinct(self) -> Self:
        if len(self.criteria) > MAX_CRITERIA:
            raise ValueError(f"a table needs between 1 and {MAX_CRITERIA} criteria")
        for key, uses in Counter(criterion.key for criterion in self.criteria).most_common(1):
            if uses > 1:
                raise ValueError(f"the key {key} is used by {uses} criteria")
        return self


NO_CRITERIA = Table(criteria=())


class _BoundedLoader(yaml.SafeLoader):
    """A few lines of aliases can stand for billions of values, so each counts as all that it repeats."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.values = 0
        self.sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        before, is_alias = self.values, self.check_event(yaml.AliasEvent)
        node: Any = super().compose_node(parent, index)
        self.values += self.sizes.get(node, MAX_FILE_VALUES) if is_alias else 1
        self.sizes.setdefault(node, self.values - before)
        if self.values > MAX_FILE_VALUES:
            raise Refused(f"A criteria file may hold at most {MAX_FILE_VALUES:,} values, repeated ones included.")
        if node.tag.endswith((":int", ":float")) and len(node.value) > MAX_NUMBER_CHARACTERS:
            raise yaml.MarkedYAMLError(problem="the number is too long", problem_mark=node.start_mark)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (LookupError, AttributeError, TypeError) as error:
            raise yaml.MarkedYAMLError(
                problem="the value does not fit its tag", problem_mark=node.start_mark
            ) from error


def parse_table(text: str) -> Table:
    """Read a criteria file, in YAML or JSON."""
    if len(text) > MAX_FILE_CHARACTERS:
        raise Refused(f"A criteria file may hold at most {MAX_FILE_CHARACTERS:,} characters.")
    text = text.removeprefix("\ufeff")
    try:
        # YAML reads JSON too, except for the tabs that may indent it.
        text = text.replace("\t", " ") if text.lstrip().startswith(("{", "[")) else text
        document = _BoundedLoader(text).get_single_data()
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise Refused(f"The criteria file is not valid YAML or JSON: {_syntax_problem(error)}.") from error
    return build_table({"criteria": document} if isinstance(document, list) else document)


def build_table(document: Any) -> Table:
    """Validate plain data as a table, naming the criterion and field of each problem."""
    if not isinstance(document, dict) or not isinstance(document.get("criteria"), list | tuple):
        raise Refused("A criteria table needs a list named 'criteria', each item with a key and a pass_mark.")
    if not document["criteria"]:  # A workspace may start without any, but an empty file or draft is a slip.
        raise Refused(f"A table needs between 1 and {MAX_CRITERIA} criteria.")
    if len(document["criteria"]) > MAX_CRITERIA:
        raise Refused(f"A criteria table may hold at most {MAX_CRITERIA} criteria.")
    try:
        return Table.model_validate(document)
    except ValidationError as error:
        problems = [_describe(document, problem["loc"], problem["msg"]) for problem in error.errors()[:5]]
        raise Refused(f"The criteria table is not valid: {'; '.join(problems)}.") from error


def dump_table(table: Table) -> str:
    """The table as YAML that `parse_table` reads back."""
    document = table.model_dump(mode="json", exclude_defaults=True)
    for written, criterion in zip(document["criteria"], table.criteria, strict=True):
        written["scale"] = list(criterion.scale)
        for last in ("pass_mark", "critical", "claims", "examples"):
            if last in written:
                written[last] = written.pop(last)
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=110)


@cache
def default_table() -> Table:
    return parse_table(files("review.criteria").joinpath("default.yaml").read_text(encoding="utf-8"))


def _syntax_problem(error: Exception) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"line {error.problem_mark.line + 1}: {error.problem}"
    return str(error).splitlines()[0]


def _describe(document: dict[str, Any], location: tuple[int | str, ...], message: str) -> str:
    message = message.removeprefix("Value error, ").replace("Extra inputs are not permitted", "unknown field")
    place = [str(step + 1) if isinstance(step, int) else step for step in location]
    if len(location) > 1 and isinstance(location[1], int):
        criterion = document["criteria"][location[1]]
        key = criterion.get("key") if isinstance(criterion, dict) else None
        place[:2] = [f"criterion {place[1]}" + (f" ({key[:64]})" if key and isinstance(key, str) else "")]
    return f"{' '.join(place)}: {message}" if place else message
