"""A judge and its limits as a person or a program states them. Forms, the API and the command all come through here."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from judgegov.base.outbound import is_loopback, require_allowed
from review.calls.keys import ALLOW_LIST, allowed_key_variables, key_problem
from review.calls.models import Limits
from review.calls.prompts import DEFAULT_INSTRUCTIONS
from review.calls.providers.anthropic import refused_setting
from review.calls.settings import JudgeSettings
from review.criteria.queries import current_criteria, find_version
from review.judges.catalogue import list_prices
from review.judges.models import Judge

MAX_CONCURRENCY = 256
MAX_REPEATS = 10
MAX_PROMPT_CHARACTERS = 50_000

Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Url = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500, pattern=r"^[^\x00-\x1f]*$")]
Money = Annotated[float, Field(ge=0, le=1e9)]


class JudgeDefinition(BaseModel):
    """Everything that makes a judge the one it is."""

    model_config = ConfigDict(extra="forbid")

    name: Line = Field(description="A changed judge is a new judge, with a name of its own.")
    provider: Literal["openai", "anthropic", "recorded"] = "openai"
    base_url: Url = Field("", title="Base URL", description="Such as http://localhost:11434/v1")
    key_variable: Line = Field("", description="The name of the environment variable that holds the key.")
    external: bool | None = Field(None, description="Left out: true, unless the base URL is on this machine.")
    model: Line = Field("", description="A dated name, where the vendor has one, changes less.")
    lineage: Line = Field(
        "",
        title="Model family",
        description="Routing and bias audits check whether it grades its own family's answers."
        " Left out: looked up from the model's name.",
    )
    prompt: str = Field("", max_length=MAX_PROMPT_CHARACTERS, pattern=r"^[^\x00]*$")
    settings: JudgeSettings = JudgeSettings()
    both_orders: bool = Field(True, title="Judge each pair in both orders")
    repeats: int = Field(1, ge=1, le=MAX_REPEATS, title="Calls in each order", description="They must all agree.")
    criteria_version: int | None = Field(None, ge=1, lt=2**31, description="Left out: the newest.")

    @classmethod
    def of(cls, judge: Judge) -> "JudgeDefinition":
        """A stored judge. It is taken as it stands, since limits on new judges need not hold for old ones."""
        name, judge = judge.name, judge.speaker
        known = {name: value for name, value in judge.settings.items() if name in JudgeSettings.model_fields}
        plain = {name: getattr(judge, name) for name in cls.model_fields.keys() - {"settings", "criteria_version"}}
        plain |= {"name": name, "prompt": judge.instructions}
        return cls.model_construct(**plain, settings=JudgeSettings(**known), criteria_version=judge.criteria.number)

    def changes_from(self, parent: Self) -> list[tuple[str, Any, Any]]:
        """Each field or setting that differs, with its old and its new value."""
        before, after = parent.flat(), self.flat()
        return [(name, before[name], after[name]) for name in after if name != "name" and before[name] != after[name]]

    def flat(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in type(self).model_fields if name != "settings"}
        return fields | self.settings.model_dump(mode="json")

    def identity(self, workspace: Workspace) -> dict[str, Any]:
        """The `Judge` fields, checked, with the defaults written out so that a later release can't change them."""
        fields = self.model_dump(exclude={"name", "settings", "criteria_version"})
        number = self.criteria_version
        fields["criteria"] = find_version(workspace, number) if number else current_criteria(workspace)
        fields["settings"] = self.settings.model_dump(mode="json", exclude_defaults=True)
        fields["prompt"] = self.prompt.replace("\r\n", "\n").strip()
        if self.provider == Judge.Provider.RECORDED:
            if self.base_url or self.key_variable:
                raise Refused("A recorded judge is never called, so it has no base URL or key.", field="base_url")
            return {**fields, "external": False}
        self._check_endpoint()
        external = not is_loopback(self.base_url) if self.external is None else self.external
        return {**fields, "external": external, "prompt": fields["prompt"] or DEFAULT_INSTRUCTIONS[workspace.kind]}

    def _check_endpoint(self) -> None:
        if not self.model:
            raise Refused("Name the model to call.", field="model")
        if self.provider == Judge.Provider.ANTHROPIC and (setting := refused_setting(self.settings)):
            value = getattr(self.settings, setting)
            raise Refused(f"Anthropic's API does not accept {setting} {value}: clear or change it.", field=setting)
        try:
            require_allowed(self.base_url)
            query = dict(parse_qsl(urlsplit(self.base_url).query, keep_blank_values=True))
        except (Refused, ValueError) as refusal:
            raise Refused(str(refusal), field="base_url") from None
        if query.keys() - {"api-version"}:
            raise Refused("The base URL may hold no query but api-version: keys are never stored.", field="base_url")
        # The text is not repeated back, since it may be the key itself, pasted by mistake.
        if self.key_variable and self.key_variable not in allowed_key_variables():
            allowed = ", ".join(allowed_key_variables()) or "none yet"
            message = f"Give the name of a variable that the operator has listed in {ALLOW_LIST} ({allowed})."
            raise Refused(message, field="key_variable")
        if problem := key_problem(self.key_variable, self.base_url):
            raise Refused(problem, field="key_variable")


class CallLimits(BaseModel):
    """How a judge is called. Prices and spend share one currency, of your choice."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, from_attributes=True)

    concurrency: int = Field(8, ge=1, le=MAX_CONCURRENCY, title="Calls in flight at most")
    calls_per_minute: int | None = Field(None, ge=1, le=1_000_000, title="Calls a minute at most")
    daily_spend: Money | None = Field(
        None,
        title="Spend a day at most",
        description="At the limit, batches pause and traffic goes to people until midnight UTC.",
    )
    input_price: Money = Field(0, title="Price of a million input tokens")
    output_price: Money = Field(0, title="Price of a million output tokens")
    timeout_seconds: float = Field(60, ge=0.1, le=600, title="Seconds to wait for a reply")
    attempts: int = Field(
        8, ge=1, le=20, title="Attempts at a call", description="After a time-out, a 429 or a server error."
    )
    shadow_rate: float = Field(
        0.1, ge=0, le=1, title="Share of traffic graded while in shadow", description="From 0 to 1."
    )

    def priced(self, judge: Judge) -> Self:
        """With the vendor's list prices for a judge's model, unless it has prices that were meant for that model."""
        parent, own = judge.parent, (self.input_price, self.output_price)
        if any(own) and not (parent and own == list_prices(parent.base_url, parent.model)):
            return self
        sent, received = list_prices(judge.base_url, judge.model)
        return self.model_copy(update={"input_price": sent, "output_price": received})

    def for_judge(self, judge: Judge) -> Limits:
        return Limits(judge=judge, **self.model_dump())
