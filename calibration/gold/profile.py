"""What a gold version covers, and where it is weak."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import TypeVar

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel, Field

from calibration.gold.models import GoldCase, GoldVersion
from calibration.gold.queries import lost_cases, usable_cases
from calibration.stats.rates import upper_bound
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current
from review.cases.content import plain
from review.cases.models import CaseText
from review.cases.tagging import HardTypePolicy
from review.criteria.models import CaseExample
from review.criteria.queries import case_example_ids, current_criteria
from review.judges.models import Judge
from review.privacy.retention import SOON

Key = TypeVar("Key", bound=Hashable)
SHINGLE_WORDS = 4
NEAR_DUPLICATE = 0.8
SEEN_IN_PROMPT = 0.6
# A phrase in more cases than this is boilerplate. Ignoring it when looking for candidates keeps the search linear.
COMMON_PHRASE_CASES = 25
# Each Chinese or Japanese character counts as a word, since no spaces mark them.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
MAX_COMPARED = 3000
Verdicts = dict[str, int]


# Sums on the quality of a gold set: duplicates, overlap with a prompt, and the size that an FPR needs.


def _phrases(text: str) -> frozenset[int]:
    words = _WORD.findall(text.casefold())
    phrases = zip(*(words[start:] for start in range(SHINGLE_WORDS)), strict=False)
    return frozenset(map(hash, phrases)) or frozenset([hash(tuple(words))])


def _alike(one: frozenset[int], other: frozenset[int]) -> bool:
    return len(one & other) >= NEAR_DUPLICATE * len(one | other)


def duplicate_groups(cases: Mapping[Key, tuple[str, str]]) -> list[list[Key]]:
    """Groups of cases, each given as (question and sources, answers), that are alike in both parts.

    The parts are compared apart: two different summaries of one long source are not duplicates.
    """
    groups: dict[Key, list[Key]] = {}
    kept: dict[Key, tuple[frozenset[int], frozenset[int]]] = {}
    identical: dict[tuple[frozenset[int], frozenset[int]], Key] = {}
    holders: defaultdict[tuple[int, int], list[Key]] = defaultdict(list)
    for key, (asked, answered) in cases.items():
        parts = _phrases(asked), _phrases(answered)
        marks = [(side, phrase) for side in (0, 1) for phrase in parts[side]]
        rare = (holders[mark] for mark in marks if len(holders[mark]) <= COMMON_PHRASE_CASES)
        candidates = Counter(other for others in rare for other in others).most_common(COMMON_PHRASE_CASES)
        near = (other for other, _ in candidates if all(map(_alike, parts, kept[other])))
        first = identical[parts] if parts in identical else next(near, key)
        identical[parts] = first
        groups.setdefault(first, []).append(key)
        if first == key:
            kept[key] = parts
            for mark in marks:
                holders[mark].append(key)
    return [group for group in groups.values() if len(group) > 1]


def seen_in_prompt(answers: Mapping[Key, list[str]], prompt: str) -> list[Key]:
    """Cases with an answer that mostly appears in the prompt. A judge's result on those proves little.

    Answers of a few words ("Yes, you can.") turn up in any prompt, and are passed over.
    """
    shown = _phrases(prompt)

    def is_shown(answer: str) -> bool:
        phrases = _phrases(answer)
        return len(phrases) > 2 and len(phrases & shown) >= SEEN_IN_PROMPT * len(phrases)

    return [key for key, texts in answers.items() if any(map(is_shown, texts))]


def failed_cases_needed(fpr_limit: float, false_passes: int = 0) -> int:
    """The fewest human-failed cases on which that many false passes still show an FPR within the limit.

    "Show" is what the gates mean by it: the exact one-sided 95% upper bound is at most the limit.
    """
    if not 0 < fpr_limit < 1:
        raise ValueError("The FPR to show must lie between 0 and 1.")
    too_few, enough = false_passes, false_passes + 1
    while upper_bound(false_passes, enough) > fpr_limit:
        too_few, enough = enough, enough * 2
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if upper_bound(false_passes, middle) <= fpr_limit:
            enough = middle
        else:
            too_few = middle
    return enough


class FprNeed(BaseModel):
    false_passes: int = Field(description="That the judge is supposed to make.")
    failed_cases: int
    more: int


class GoldCaseRef(BaseModel):
    id: str
    case_id: int


class PromptOverlap(BaseModel):
    case: GoldCaseRef
    judges: list[str]


class GoldProfile(BaseModel):
    """Counts are of the survivors, by verdict. A sealed set names no case."""

    usable: int
    lost: dict[str, int]
    expiring: int = Field(description="Whose retention or gold right ends within 30 days.")
    verdicts: Verdicts
    difficulties: dict[str, Verdicts]
    domains: dict[str, Verdicts]
    criteria: dict[str, Verdicts]
    hard_types: dict[str, Verdicts]
    fpr_limit: float
    fpr_needs: list[FprNeed] = Field(description="Empty for pairs.")
    compared: int = Field(description="The newest cases, searched for duplicates and overlap.")
    duplicate_count: int
    duplicates: list[list[GoldCaseRef]]
    overlap_count: int
    overlaps: list[PromptOverlap]


def expiring(version: GoldVersion) -> QuerySet[GoldCase]:
    soon = timezone.now() + SOON
    return usable_cases(version).filter(Q(case__retain_until__lte=soon) | Q(case__gold_right__expires_at__lte=soon))


def profile_of(version: GoldVersion, fpr_limit: float) -> GoldProfile:
    workspace = version.gold_set.workspace
    fields = ("case_id", "verdict", "difficulty", "case__domain", "criteria", "hard_types", "case__external_id")
    rows = list(usable_cases(version).order_by("-case").values_list(*fields, "case__sealed", named=True))
    verdicts = Counter(row.verdict for row in rows)

    def tally(pairs: Iterable[tuple[str, str]], always: Iterable[str] = ()) -> dict[str, Verdicts]:
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter, {key: Counter() for key in always})
        for key, verdict in pairs:
            counts[key][verdict] += 1
        return {key: dict(each) for key, each in sorted(counts.items(), key=lambda item: -item[1].total())}

    compared = rows[:MAX_COMPARED]
    refs = {
        row.case_id: GoldCaseRef(id=row.case__external_id, case_id=row.case_id)
        for row in compared
        if not row.case__sealed
    }
    case_ids = tuple(row.case_id for row in compared)
    groups, overlaps = _duplicates(version.created_at, case_ids), _overlaps(version, case_ids)
    needs = (
        [] if workspace.is_pairwise else [(misses, failed_cases_needed(fpr_limit, misses)) for misses in (0, 1, 2, 5)]
    )
    return GoldProfile(
        usable=len(rows),
        lost=lost_cases(version),
        expiring=expiring(version).count(),
        verdicts=verdicts,
        difficulties=tally(((row.difficulty, row.verdict) for row in rows), GoldCase.Difficulty.values),
        domains=tally((row.case__domain, row.verdict) for row in rows),
        criteria=tally(
            ((key, row.verdict) for row in rows for key in row.criteria), current_criteria(workspace).table.by_key
        ),
        hard_types=tally(
            ((key, row.verdict) for row in rows for key in row.hard_types),
            (each.key for each in current(workspace, HardTypePolicy).types),
        ),
        fpr_limit=fpr_limit,
        fpr_needs=[FprNeed(false_passes=k, failed_cases=n, more=max(n - verdicts["fail"], 0)) for k, n in needs],
        compared=len(compared),
        duplicate_count=sum(len(group) - 1 for group in groups),
        duplicates=[[refs[key] for key in group] for group in groups if refs.keys() >= set(group)],
        overlap_count=len(overlaps),
        overlaps=[PromptOverlap(case=refs[key], judges=names) for key, names in overlaps.items() if key in refs],
    )


def _texts(case_ids: Iterable[int]) -> QuerySet[CaseText]:
    return CaseText.objects.filter(any_of("case_id", case_ids)).order_by("pk")


@lru_cache(maxsize=16)
def _duplicates(_frozen_at: datetime, case_ids: tuple[int, ...]) -> list[list[int]]:
    """A case's text never changes, so the search need not be repeated while the survivors are the same."""
    return duplicate_groups({text.pk: _sides(text) for text in _texts(case_ids)})


def _sides(text: CaseText) -> tuple[str, str]:
    """A pair with its answers the other way round is the same pair."""
    return f"{plain(text.input)} {plain(text.context)}", " ".join(sorted(map(plain, text.content.answers)))


def _overlaps(version: GoldVersion, case_ids: Iterable[int]) -> dict[int, list[str]]:
    """The judges whose own prompt, or whose criteria table's examples, show each case."""
    answers = {text.pk: list(map(plain, text.content.answers)) for text in _texts(case_ids)}
    judges = Judge.objects.filter(workspace=version.gold_set.workspace_id).exclude(state__mode="retired")
    sharing = defaultdict(list)
    for judge in judges.select_related("criteria").order_by("name"):
        sharing[judge.instructions, judge.criteria].append(judge.name)
    overlaps: defaultdict[int, list[str]] = defaultdict(list)
    for (prompt, criteria), names in sharing.items():
        written = [example.answer for criterion in criteria.table.criteria for example in criterion.examples]
        taken = dict(CaseExample.objects.filter(pk__in=case_example_ids(criteria.table)).values_list("case", "answer"))
        shown = seen_in_prompt(answers, "\n".join([prompt, *written, *taken.values()]))
        for case_id in sorted({*shown, *(taken.keys() & answers.keys())}):
            overlaps[case_id] += names
    return overlaps
