"""Sums on the quality of a gold set: duplicates, overlap with a prompt, and the size that an FPR needs."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from typing import TypeVar

from calibration.stats.rates import upper_bound

Key = TypeVar("Key", bound=Hashable)

SHINGLE_WORDS = 4
NEAR_DUPLICATE = 0.8
SEEN_IN_PROMPT = 0.6
# A phrase in more cases than this is boilerplate. Ignoring it when looking for candidates keeps the search linear.
COMMON_PHRASE_CASES = 25
# Each Chinese or Japanese character counts as a word, since no spaces mark them.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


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
