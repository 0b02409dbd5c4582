"""What a file states about a case, what is certain in that, and how to ask about the rest."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from review.cases.parsing import Problem, RawRow
from review.cases.records import MAX_CATEGORY_LENGTH
from review.cases.spellings import is_verdict
from review.imports.formats import cells
from review.imports.formats.columns import IGNORE, plain_name

# The names of the scores that we write to other tools start so. Read back, they would count a second time.
OWN_SCORES = "judgegov."
UNCLEAR = "say what it means"
GOOD_OR_BAD = "could be good or bad"
# Names under which yes is the good answer. Yes under `hallucination` is not, so other names need a person's word.
YES_IS_GOOD = re.compile(
    r"((eval|annotation|prediction|human|feedback|edited|suggestion|response)\.)?"
    r"(is[ _-]?|answer[ _-]?)?(verdict|pass(ed)?|ok|correct(ness)?|accura(te|cy)|grounded(ness)?|faithful(ness)?"
    r"|relevan(t|ce)|helpful(ness)?|safe|quality|acceptable|approved)",
    re.IGNORECASE,
)
_OR_A_LABEL = "with label in place of verdict if people gave it"
Speaker = Literal["judge", "person", "code", "unknown"]
# `outcome` is the tool's own pass or fail, `index` a category's number, and `text` free words. Empty: it doesn't say.
ValueType = Literal["outcome", "boolean", "index", "text", ""]


@dataclass(frozen=True, slots=True)
class Statement:
    """One value as the file has it. None is a grader that gave no usable answer."""

    by: Speaker
    column: str  # What an importer maps: the tool's name for the value, perhaps after a prefix and a dot.
    value: Any
    type: ValueType = ""
    author: str | None = None
    model: str | None = None
    topic: str = ""  # A person's newer statement replaces their older ones on the same topic.
    at: datetime | None = None
    reason: str | None = None
    error: str | None = None
    confidence: float | None = None
    evaluator: str = ""  # The tool's bare name for what gave the value.
    score: float | None = None  # The number behind an outcome, on the evaluator's own scale.


@dataclass(frozen=True, slots=True)
class StatedRow(RawRow):
    statements: Sequence[Statement] = ()
    failure: str = ""  # Why, by the tool's own account, the test as a whole did not pass.


def certain_target(said: Statement) -> str:
    """The field that a statement can only mean, or nothing."""
    person = said.by == "person"
    if said.type == "text":
        return IGNORE if said.by == "unknown" else "label_reason" if person else "reason"
    if said.by == "unknown" or said.type == "index":
        return ""
    if said.type == "outcome" or said.value is None:
        certain = True
    elif said.type == "boolean" or (cells.is_yes_or_no(said.value) and not _is_number(said)):
        certain = bool(YES_IS_GOOD.fullmatch(said.column))
    else:
        certain = is_verdict(said.value) and not _is_number(said)
    return ("label" if person else "verdict") if certain else ""


def is_bare_score(said: Statement) -> bool:
    """A grader's number, truth value or category. It is kept as it is, until somebody says what passes."""
    is_short = isinstance(said.value, str) and len(said.value.strip()) <= MAX_CATEGORY_LENGTH
    return said.by in ("judge", "code") and (is_short or isinstance(said.value, int | float))


def _is_number(said: Statement) -> bool:
    return said.type != "boolean" and cells.is_number(said.value)


def map_flag(column: str, target: str) -> str:
    return f"--map {shlex.quote(f'{column}={target}')}"


def ask(location: str, column: str, doubt: str, ways: Sequence[str]) -> Problem:
    return Problem(location, column, f"{doubt}; {UNCLEAR} ({'; '.join(ways)})")


def question(location: str, said: Statement) -> Problem:
    def flag(target: str) -> str:
        return map_flag(said.column, target)

    verdict, score = ("label", "label") if said.by == "person" else ("verdict", "score")
    shown = repr(said.value)[:40]
    if said.type == "index":
        doubt = f"{shown} is the number of a category, and the file doesn't say which"
        ways = [f"{flag(verdict)} if 1 passes and 0 fails", f"{flag(f'{verdict}_inverted')} if 1 fails"]
    elif _is_number(said):
        doubt = f"{shown} is a number, and the file doesn't say what passes"
        ways = [
            f"{flag(f'{score}:KEY')} if it is on the scale of your criterion KEY",
            f"{flag(f'{verdict}_from:0.5')} if 0.5 or more passes",
            f"{flag(f'{verdict}_up_to:0.5')} if 0.5 or less does",
        ]
    elif cells.is_yes_or_no(said.value):
        doubt = f"{shown} {GOOD_OR_BAD}"
        ways = [f"{flag(f'{verdict}_inverted')} if yes means fail", f"{flag(verdict)} if it means pass"]
    elif is_verdict(said.value):
        doubt, ways = f"{shown} is a verdict", [flag(verdict)]
    else:
        doubt = f"{shown} is not a verdict"
        ways = [f"{flag(f'{verdict}_if:{plain_name(str(said.value))[:60]}')} if only that passes"]
    if said.by != "person" and is_bare_score(replace(said, by="judge")):
        ways.insert(0, f"{flag('score')} to keep it as a judge's score, and say later what passes")
    if said.by == "unknown":
        doubt += ", and it could be a judge's word or a person's"
        if cells.is_yes_or_no(said.value) and not _is_number(said):
            ways += [f"{flag('label_inverted')} if people's yes means fail", f"{flag('label')} if it means pass"]
        else:
            is_plain = is_verdict(said.value) and not _is_number(said)
            ways.append(f"{flag('label')} if people gave it" if is_plain else _OR_A_LABEL)
    ways.append(f"{flag(IGNORE)} to leave it out")
    return ask(location, said.column, doubt, ways)
