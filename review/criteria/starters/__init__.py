"""Criteria tables to start a workspace with."""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

from judgegov.base.errors import Refused
from review.criteria.table import NO_CRITERIA, Table, default_table, parse_table


@dataclass(frozen=True)
class Starter:
    key: str
    title: str
    summary: str
    kinds: tuple[str, ...]

    @cached_property
    def table(self) -> Table:
        if self.key == "none":
            return NO_CRITERIA
        if self.key == "general":
            return default_table()
        return parse_table(files(__name__).joinpath(f"{self.key}.yaml").read_text(encoding="utf-8"))


STARTERS = (
    Starter("general", "General", "fluency, instructions, facts, grounding and safety", ("pointwise", "pairwise")),
    Starter("grounded", "Grounded answers", "claim by claim against the sources, with citations", ("pointwise",)),
    Starter("agent", "Agent runs", "the outcome, the rules, the tool calls and honest reports", ("pointwise",)),
    Starter("preference", "Pairwise preference", "correctness and instructions before style", ("pairwise",)),
    Starter("none", "None yet", "read cases, note what goes wrong, and find your own", ("pointwise", "pairwise")),
)


def starters_for(kind: str) -> list[Starter]:
    return [starter for starter in STARTERS if kind in starter.kinds]


def starter_table(key: str, kind: str) -> Table:
    fitting = {starter.key: starter for starter in starters_for(kind)}
    if key not in fitting:
        raise Refused(f"A {kind} workspace can start with these criteria: {', '.join(fitting)}.", field="starter")
    return fitting[key].table
