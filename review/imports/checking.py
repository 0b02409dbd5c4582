"""Check records against their workspace, and merge those with one id."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from judgegov.base.audit.digests import digest_of
from review.cases.records import CaseRecord, Problem
from review.criteria.rules import is_complete, misfits
from review.criteria.table import Table

OTHER_TEXT = "“{id}” is already a case with other text; a changed case needs a new id"


@dataclass
class Incoming:
    location: str
    record: CaseRecord
    case_id: int = 0
    origin: str = ""

    def __post_init__(self) -> None:
        self.text = self.record.content
        self.digest = digest_of(tuple(self.text))[:32]

    @property
    def text_row(self) -> dict[str, Any]:
        return {"case_id": self.case_id, **self.text._asdict(), "metadata": self.record.metadata, "digest": self.digest}

    def absorb(self, other: "Incoming") -> Iterator[Problem]:
        if other.digest != self.digest:
            yield Problem(other.location, "id", f"“{other.record.id}” has other text at {self.location}")
            return
        if other.record.judgments is not None:
            self.record.judgments = [*(self.record.judgments or ()), *other.record.judgments]
        self.record.labels.extend(other.record.labels)


def problems_of(
    location: str, case: CaseRecord, kind: str, label_table: Table, judge_table: Callable[[str], Table]
) -> Iterator[Problem]:
    pairwise = kind == "pairwise"
    if case.content.kind != kind:
        wanted = "answer_a and answer_b" if pairwise else "one answer"
        yield Problem(location, "answer", f"this workspace is {kind}, so a case has {wanted}")
        return
    for index, judgment in enumerate(case.judgments or ()):
        for name, cause in misfits(judgment, judge_table(judgment.judge), pairwise=pairwise):
            yield Problem(location, f"judgments[{index}].{name}", cause)
    for index, label in enumerate(case.labels):
        for name, cause in misfits(label, label_table, pairwise=pairwise):
            yield Problem(location, f"labels[{index}].{name}", cause)
        if label.verdict is None and not is_complete(label_table, label.scores):
            yield Problem(location, f"labels[{index}].scores", "score every critical criterion, or state the verdict")
