"""The result of Azure AI Evaluation's `evaluate`, whose columns are `inputs.NAME` and `outputs.EVALUATOR.METRIC`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from review.cases.parsing import Problem
from review.imports.formats.columns import alias_of, own_name
from review.imports.formats.escapes import Exact
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import StatedRow, Statement
from review.imports.formats.tools.common import as_turns, number_in, without_blanks

_OUTPUT = re.compile(r"outputs\.([^.]+)\.(.+)")
_MARK = re.compile(r"outputs\.([^.]+)\.(\1|gpt_\w+|\w+_result)")
_BESIDE_A_SCORE = re.compile(
    r"gpt_.*|.*(reason|threshold|tokens|model|sample_\w+|properties|status|details|per_turn.*)"
)
_IN_CODE = ("f1_score", "bleu", "gleu", "rouge", "meteor")
_TEXTS = {"query": "input", "response": "answer", "conversation": "messages"}


def _statements(evaluator: str, cells: dict[str, Any]) -> Iterator[Statement]:
    """Older versions, and evaluators of one's own, give a number or a word and no result."""
    filled = without_blanks(cells)
    results = [name.removesuffix("_result") for name in cells if name.endswith("_result")]
    for metric in results:
        value, in_code = filled.get(f"{metric}_result"), metric.startswith(_IN_CODE)
        outcome = {"pass": True, "fail": False}.get(str(value).strip().lower())
        unanswered = value is None or str(value).strip().lower() in ("nan", "error")
        yield Statement(
            "code" if in_code else "judge",
            evaluator,
            outcome if outcome is not None or unanswered or filled.get(f"{metric}_status") == "skipped" else value,
            "outcome" if outcome is not None else "",
            author=f"azure/{evaluator}" if in_code else evaluator,
            reason=str(filled.get(f"{metric}_reason", "")),
            error="the evaluator gave no result" if unanswered else None,
            evaluator=evaluator,
            score=number_in(filled.get(f"{metric}_score", filled.get(metric))),
        )
    for metric in (name for name in cells if not results and not _BESIDE_A_SCORE.fullmatch(name)):
        reason = str(filled.get(f"{metric}_reason", ""))
        column = evaluator if metric == evaluator else f"{evaluator}.{metric}"
        yield Statement("judge", column, filled.get(metric), author=evaluator, reason=reason, evaluator=evaluator)


def _read(file: File, options: Options) -> Rows:
    for row in file.items():
        if isinstance(row, Problem):
            yield row
            continue
        case: dict[str, Any] = {}
        outputs: dict[str, dict[str, Any]] = defaultdict(dict)
        for name, cell in row.data.items():
            if output := _OUTPUT.fullmatch(name):
                outputs[output[1]][output[2]] = cell
            elif name.partition(".")[2] in _TEXTS and isinstance(turns := as_turns(cell, file), list):
                case[name] = Exact(turns)
            elif cell is not None and cell == cell:
                case[name] = cell
            elif name.endswith(".response"):  # The app under test failed.
                case[name] = ""
        yield StatedRow(row.location, case, [said for each in outputs.items() for said in _statements(*each)])


def _suggest(examples: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    """What the app under test returned, as `outputs.response`, comes before the data's own."""
    columns: dict[str, str] = {}
    for name in sorted(name for name in examples if "." in name):
        key = name.partition(".")[2]
        target = "reference" if key == "ground_truth" else own_name(key) or alias_of(key)
        if target in ("id", "input", "answer", "messages", "context", "reference"):
            columns[target] = name
    return {name: target for target, name in columns.items()}


def _is_result(item: dict[str, Any], file: File) -> bool:
    heads = {name.partition(".")[0] for name in item if "." in name}
    return "inputs" in heads and "feedback" not in heads and any(map(_MARK.fullmatch, item))


RESULTS = Format("azure", "Azure AI Evaluation results", _is_result, _read, suggest=_suggest, is_data_frame=True)
