"""What an admin says about a sync, on the page, through the API or on the command line."""

from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from review.cases.records import OptionalName, Right
from review.imports.formats.columns import IGNORE, KEEP, target_named
from review.imports.options import Statement
from review.sync.sources import SOURCES

Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000, pattern=r"^[^\x00-\x1f]*$")]


def _tool(name: str) -> str:
    if name not in SOURCES:
        raise ValueError(f"choose from {', '.join(SOURCES)}")
    return name


def _name(name: str) -> str:
    if not (name.isascii() and name.replace("-", "").replace("_", "").isalnum()):
        raise ValueError("use letters, digits, hyphens and underscores")
    return name


def _variable(name: str) -> str:
    """Later messages quote the name, so a key that was pasted here must stop here."""
    if name and not name.isidentifier():
        raise ValueError("give the name of the environment variable, such as LANGFUSE_KEY, and not the key itself")
    return name


def _meaning(target: str) -> str:
    if target not in (IGNORE, KEEP) and not target_named(target):
        raise ValueError(f"“{target}” is no field; try score, verdict, label, label_from:0.5 or ignore")
    return target


class SyncAddress(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tool: Annotated[str, AfterValidator(_tool)] = Field(json_schema_extra={"enum": [*SOURCES]})
    url: Line = Field(title="Address", description="Such as https://cloud.langfuse.com.")
    project: OptionalName = Field(
        "", description="For MLflow, the experiment's name or id. A Langfuse key has its own."
    )
    key_variable: Annotated[OptionalName, AfterValidator(_variable)] = Field(
        "",
        description="The environment variable that holds the key, which the operator lists in JUDGEGOV_JUDGE_KEYS."
        " For Langfuse it holds PUBLIC:SECRET, and for MLflow a token or USER:PASSWORD.",
    )
    name: Annotated[str, Field(max_length=50), AfterValidator(_name)] = Field(description="Yours, for this sync.")


class SyncChoices(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    since: date | None = Field(None, title="Start with the traces of", description="Empty: all of them.")
    filter: Line = Field(
        "",
        description="For Langfuse: name=support, environment=production, tag=shop. For MLflow: tags.team = 'shop'.",
    )
    share: float = Field(1, ge=0.0001, le=1, title="Share of traces to keep", description="Drawn at random.")
    rights: list[Right] = Field(
        [],
        title="I attest that these cases may be used for",
        description="With none chosen, the workspace's default rights apply. A report on your judges needs gold.",
    )
    basis: Statement = Field("", title="On this basis", description="A contract, a policy or a consent.")
    mapping: dict[OptionalName, Annotated[OptionalName, AfterValidator(_meaning)]] = Field(
        {}, max_length=1000, description="What each score means, as in an import."
    )
    pushes: bool = Field(False, title="Write people's verdicts and the decisions back")
    paused: bool = False


class NewSync(SyncChoices, SyncAddress):
    pass
