"""What a table leaves open, each put as a question with the mappings that would settle it."""

from collections.abc import Sequence
from typing import Any

from review.cases.parsing import Problem
from review.imports.formats.cells import is_number, is_yes_or_no
from review.imports.formats.columns import IGNORE, KEEP, ColumnTarget, own_name, resembles, target_named
from review.imports.formats.opinions import guess_opinion, is_a_persons, subject_of
from review.imports.formats.statements import GOOD_OR_BAD, Statement, ask, map_flag, question


def unknown_column(location: str, name: str, examples: Sequence[Any]) -> Problem:
    own = own_name(name) or ""
    if own == "verdict" or own.startswith("label"):
        person = "label" if own == "verdict" else own
        judge = own.replace("label", "score" if ":" in own else "verdict", 1)
        ways = [f"{map_flag(name, person)} if people gave it"]
        ways += [f"{map_flag(name, judge)} if a judge did"] if target_named(judge) else []
        return Problem(location, name, f"could be a judge's word or a person's; say which ({'; '.join(ways)})")
    similar = resembles(name)
    if similar in (None, "judge", "rater") and examples and guess_opinion(name, examples) is not None:
        return _unclear_opinion(location, name, examples[0])
    hint = f"did you mean {similar}? Rename it or map it" if similar else "map it"
    option = f"--map '{name[:60]}={similar or 'FIELD'}'; --map '*=metadata' keeps all unknown ones"
    return Problem(location, name[:60], f"is not a known field; {hint} ({option})")


def _unclear_opinion(location: str, name: str, value: Any) -> Problem:
    is_a_persons_yes = is_yes_or_no(value) and is_a_persons(name)
    if not (is_a_persons_yes and subject_of(name).isdigit()):
        return question(location, Statement("person" if is_a_persons_yes else "unknown", name, value, "boolean"))
    ways = [
        f"{map_flag(name, f'label_inverted_by:{name}')} if yes means fail",
        f"{map_flag(name, f'label_by:{name}')} if it means pass",
    ]
    return ask(location, name, f"{str(value)[:40]!r} from this rater {GOOD_OR_BAD}", ways)


def bad_cell(location: str, name: str, target: ColumnTarget, cell: Any, error: ValueError) -> Problem:
    if target.field == "confidence":
        ways = [f"{map_flag(name, KEEP)} to keep it with the case", f"{map_flag(name, IGNORE)} to leave it out"]
        return ask(location, name, f"{str(cell)[:40]!r} is not a number, as a confidence must be", ways)
    if target.content == "verdict" and not target.rule:
        whose = "label" if target.part == "label" else "verdict"
        if is_number(cell):
            return question(location, Statement("person" if whose == "label" else "judge", name, cell))
        either = map_flag(name, f"{whose}_either:pass/fail")
        return Problem(location, name, f"{error} ({either} names the two that count, and takes others as no verdict)")
    return Problem(location, name, str(error))


def whose_error(location: str, name: str) -> Problem:
    ways = [f"{map_flag(name, KEEP)} if it is your app's", f"{map_flag(name, 'error')} if the judge's call failed"]
    return ask(location, name, "stands beside a verdict, so it could be your app's error or the judge's", ways)


def empty_answers(location: str, name: str) -> Problem:
    ways = [f"{map_flag(name, 'answer')} if they really are empty", "or map another column to answer"]
    return ask(location, name, "would hold the answers, but is empty in all the first rows", ways)
