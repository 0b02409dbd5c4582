"""The fields that a column can be mapped to, and the names by which columns are recognised."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from review.imports.formats.cells import is_number

Part = Literal["case", "judgment", "label"]
Content = Literal[
    "turns", "sources", "text", "name", "names", "number", "time", "json", "flag", "verdict", "inverted", "failure",
    "status",
    "score",
]  # fmt: skip
KEEP = "metadata"
IGNORE = "ignore"
_ONLY_PAIRWISE = {"answer_a", "answer_b", "model_a", "model_b", "order", "failed_b"}
_ONLY_POINTWISE = {"answer", "model", "messages", "failed_at_source", "checked_by", "score"}
_NEVER_WRITTEN = {"judgments", "labels", "verdict_inverted", "label_inverted", "test_result", "run_status"}


@dataclass(frozen=True)
class ColumnTarget:
    """Where a column's values go. `key` is set for a value inside the field, such as one criterion's score."""

    title: str
    part: Part
    field: str
    content: Content
    aliases: str = ""
    key: str = ""
    rule: tuple[str, str] | None = None  # For a verdict made from another value: one of RULES, and its bound.
    by: str = ""  # The judge or rater whose column it is, where a row holds the word of several.
    criterion: str = ""  # For a label that passes or fails one criterion.

    @property
    def is_verdict_of_a_judge(self) -> bool:
        return (self.part, self.field) == ("judgment", "verdict")

    @property
    def is_bare_score(self) -> bool:
        return self.field == "score"

    @property
    def decides(self) -> bool:
        """Whether a verdict can follow from it."""
        return self.field in ("verdict", "score", "scores", "scores_a", "scores_b", "claims")


TARGETS = {
    "id": ColumnTarget("Case id", "case", "id", "name", "case_id"),
    "input": ColumnTarget("Input", "case", "input", "turns", "question prompt instruction query user_input"),
    "context": ColumnTarget("Context", "case", "context", "sources", "contexts sources passage retrieved_contexts"),
    "answer": ColumnTarget("Answer", "case", "answer", "turns", "response output completion actual_output"),
    "messages": ColumnTarget("Conversation", "case", "messages", "turns", "conversation"),
    "reference": ColumnTarget("Reference answer", "case", "reference", "text", "reference_answer expected_output"),
    "tool_definitions": ColumnTarget("Tool definitions (JSON)", "case", "tools", "json"),
    "release": ColumnTarget("Release", "case", "release", "name"),
    "suite": ColumnTarget("Suite (a test, not traffic)", "case", "suite", "name"),
    "model": ColumnTarget("Generator", "case", "model", "name", "generator"),
    "answer_a": ColumnTarget(
        "Answer A", "case", "answer_a", "turns", "response_a output_a answer_1 output_1 response_1"
    ),
    "answer_b": ColumnTarget(
        "Answer B", "case", "answer_b", "turns", "response_b output_b answer_2 output_2 response_2"
    ),
    "model_a": ColumnTarget("Generator of A", "case", "model_a", "name", "model_1 generator_1"),
    "model_b": ColumnTarget("Generator of B", "case", "model_b", "name", "model_2 generator_2"),
    "domain": ColumnTarget("Domain", "case", "domain", "name"),
    "impact": ColumnTarget("Impact", "case", "impact", "name"),
    "hard_types": ColumnTarget("Hard types", "case", "hard_types", "names", "hard_type"),
    "failed_at_source": ColumnTarget("Whether a check of your own failed it", "case", "failed_at_source", "flag"),
    "test_result": ColumnTarget("Whether your own test passed it", "case", "failed_at_source", "failure"),
    "run_status": ColumnTarget("How its run ended", "case", "failed_at_source", "status"),
    "checked_by": ColumnTarget("Judges that can't be overruled", "case", "checked_by", "names"),
    "rights": ColumnTarget("Rights", "case", "rights", "names"),
    "rights_until": ColumnTarget("Rights until", "case", "rights_until", "json"),
    "created_at": ColumnTarget("Created at", "case", "created_at", "time", "created"),
    "retain_until": ColumnTarget("Retain until", "case", "retain_until", "time"),
    "judgments": ColumnTarget("Judgments (JSON)", "case", "judgments", "json"),
    "labels": ColumnTarget("Labels (JSON)", "case", "labels", "json"),
    "judge": ColumnTarget("Judge's name", "judgment", "judge", "name", "judge_name"),
    "judge_model": ColumnTarget("Judge's model", "judgment", "model", "name"),
    "order": ColumnTarget("Order shown", "judgment", "order", "name"),
    "repeat": ColumnTarget("Repeat", "judgment", "repeat", "number"),
    "verdict": ColumnTarget("Judge's verdict", "judgment", "verdict", "verdict", "judge_verdict"),
    "verdict_inverted": ColumnTarget("Judge's verdict, where yes means fail", "judgment", "verdict", "inverted"),
    "score": ColumnTarget("Judge's score, on its own scale", "judgment", "score", "score", "judge_score"),
    "confidence": ColumnTarget("Judge's confidence", "judgment", "confidence", "number", "judge_confidence"),
    "criteria": ColumnTarget("Judge's deciding criteria", "judgment", "criteria", "names"),
    "reason": ColumnTarget("Judge's reason", "judgment", "reason", "text", "judge_reason"),
    "evidence": ColumnTarget("Judge's evidence", "judgment", "evidence", "json"),
    "claims": ColumnTarget("Judge's claims", "judgment", "claims", "json"),
    "error": ColumnTarget("Judge's error", "judgment", "error", "text"),
    "rater": ColumnTarget("Rater's name", "label", "rater", "name", "annotator"),
    "label": ColumnTarget("Human label", "label", "verdict", "verdict", "human_label human_verdict"),
    "label_inverted": ColumnTarget("Human label, where yes means fail", "label", "verdict", "inverted"),
    "label_criteria": ColumnTarget("Rater's deciding criteria", "label", "criteria", "names"),
    "label_reason": ColumnTarget("Rater's reason", "label", "reason", "text"),
    "label_evidence": ColumnTarget("Rater's evidence", "label", "evidence", "json"),
    "label_claims": ColumnTarget("Rater's claims", "label", "claims", "json"),
    "failed_a": ColumnTarget("Critical criteria that A failed", "label", "failed_a", "names"),
    "failed_b": ColumnTarget("Critical criteria that B failed", "label", "failed_b", "names"),
    "is_adjudication": ColumnTarget("Whether the label is an adjudication", "label", "is_adjudication", "flag"),
    "review.round": ColumnTarget("Round of review", "label", "review", "number", key="round"),
    "review.rated_at": ColumnTarget("When an exported label was given", "label", "review", "name", key="rated_at"),
}
# `verdict_from:0.5` makes a verdict of a number, and `label_if:polite` a label of a category.
RULES = {"from": "passes from", "up_to": "passes up to", "if": "passes only if", "either": "passes / fails as"}

# A score's column is one of these prefixes, a colon and the criterion's key.
SCORE_PREFIXES: dict[str, tuple[str, Part, str]] = {
    "score": ("Judge's score", "judgment", "scores"),
    "score_a": ("Judge's score of A", "judgment", "scores_a"),
    "score_b": ("Judge's score of B", "judgment", "scores_b"),
    "label": ("Rater's score", "label", "scores"),
    "label_a": ("Rater's score of A", "label", "scores_a"),
    "label_b": ("Rater's score of B", "label", "scores_b"),
}

# What exports add about a case's fate, as columns such as `decision.outcome`. Imports pass over them.
REPORTS = {
    "decision": ("status", "outcome", "decided_by", "decided_at", "reasons"),
    "gold": ("set", "version", "difficulty", "major"),
    "review": ("kind", "seconds"),
}

_ALIASES = {alias: name for name, target in TARGETS.items() for alias in target.aliases.split()}


def plain_name(column: str) -> str:
    """`Created At `, `created-at` and `createdAt` are all `created_at`."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", column.strip()[:300])
    if words.replace("_", "").lower() in TARGETS:
        words = words.replace("_", "")
    return ":".join(re.sub(r"[\s_-]+", "_", part.strip()) for part in words.lower().split(":", 1))


def target_named(name: str) -> ColumnTarget | None:
    prefix, _, criterion = name.partition(":")
    if criterion and prefix in SCORE_PREFIXES:
        title, part, field = SCORE_PREFIXES[prefix]
        key, _, how = criterion.partition(":")
        if not how:
            return ColumnTarget(f"{title}: {criterion}", part, field, "number", key=key)
        # `label:tone:from:3` gives a criterion that is pass or fail its 1 or 0.
        ruled = target_named(f"label_{how}") if prefix == "label" else None
        if not (ruled and ruled.rule):
            return None
        return replace(ruled, title=f"{title}: {key}, {ruled.title.partition(': ')[2]}", field=field, key=key)
    if criterion and prefix == "score_by":
        return replace(TARGETS["score"], title=f"Judge's score: by {criterion}", by=criterion)
    whose, _, rule = prefix.partition("_")
    if not criterion or whose not in ("verdict", "label"):
        return TARGETS.get(name)
    plain = TARGETS[whose]
    if rule in ("by", "inverted_by"):
        plain = plain if rule == "by" else TARGETS[f"{whose}_inverted"]
        return replace(plain, title=f"{plain.title}: by {criterion}", by=criterion)
    if prefix == "label_on":
        return replace(plain, title=f"Rater's pass or fail on {criterion}", criterion=criterion)
    if rule in RULES and {"if": True, "either": "/" in criterion}.get(rule, is_number(criterion)):
        return replace(plain, title=f"{plain.title}: {RULES[rule]} {criterion}", rule=(rule, criterion))
    return None


def has_opinion_columns(names: Iterable[str]) -> bool:
    targets = (target_named(own_name(name) or alias_of(name) or "") for name in names)
    return any(target and (target.part != "case" or target.field in ("judgments", "labels")) for target in targets)


def own_name(column: str) -> str | None:
    """The target that a column is named after."""
    name = plain_name(column)
    report, _, detail = name.partition(".")
    if detail in REPORTS.get(report, ()):
        return IGNORE
    if ":" in name:  # a criterion's key keeps its hyphens
        name = f"{name.partition(':')[0]}:{'_'.join(column.partition(':')[2].lower().split())}"
    return name if name == KEEP or target_named(name) else None


def alias_of(column: str) -> str | None:
    return _ALIASES.get(plain_name(column))


def resembles(column: str) -> str | None:
    return next(iter(difflib.get_close_matches(plain_name(column)[:40], TARGETS, n=1, cutoff=0.82)), None)


def record_columns(kind: str, criteria: Sequence[str], parts: Sequence[str] = ("judgment", "label")) -> list[str]:
    """The columns that hold every field of a workspace's records."""
    left_out = _NEVER_WRITTEN | (_ONLY_POINTWISE if kind == "pairwise" else _ONLY_PAIRWISE)
    columns = []
    for part in ("case", *parts):
        columns += [name for name, target in TARGETS.items() if target.part == part and name not in left_out]
        columns += [KEEP] if part == "case" else []
        for prefix, (_, scored_part, field) in SCORE_PREFIXES.items():
            if scored_part == part and (field == "scores") == (kind == "pointwise"):
                columns += [f"{prefix}:{key}" for key in criteria]
    return columns
