"""A Ragas result saved through pandas. Its metrics are numbers with no pass mark, so none is a verdict by itself."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from review.cases.parsing import Problem
from review.imports.formats.cells import as_number, is_number
from review.imports.formats.columns import has_opinion_columns
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import StatedRow, Statement
from review.imports.formats.tools.common import as_turns

_METRIC = re.compile(
    r"faithfulness|(answer|response)_(relevancy|correctness|similarity)|semantic_similarity|factual_correctness"
    r"|(non_)?(llm_)?context_(precision|recall|entity_recall|utilization)|noise_sensitivity|topic_adherence"
    r"|tool_call_(accuracy|f1)|agent_goal_accuracy|nv_(accuracy|context_relevance|response_groundedness)"
)


def _read(file: File, options: Options) -> Rows:
    for row in file.items():
        if isinstance(row, Problem):
            yield row
            continue
        metrics = [name for name in row.data if _METRIC.match(name)]
        case = {name: value for name, value in row.data.items() if name not in metrics}
        if "response" not in case and isinstance(turns := as_turns(case.get("user_input"), file), list):
            case["messages"] = turns
            del case["user_input"]
        yield StatedRow(
            row.location, case, [Statement("judge", name, _score(row.data[name]), evaluator=name) for name in metrics]
        )


def _score(cell: Any) -> Any:
    """A metric that failed is NaN, which is saved as such or as nothing."""
    return None if str(cell).strip().lower() in ("", "nan", "none") else as_number(cell) if is_number(cell) else cell


def _suggest(examples: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    return {} if "reference" in examples else {"ground_truth": "reference"}


def _is_result(item: dict[str, Any], file: File) -> bool:
    named = "user_input" in item or {"question", "contexts"} <= item.keys()
    return named and any(map(_METRIC.match, item)) and not has_opinion_columns(item)


RESULTS = Format("ragas", "Ragas results", _is_result, _read, suggest=_suggest, is_data_frame=True, keeps_numbers=True)
