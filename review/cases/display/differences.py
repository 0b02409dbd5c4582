"""Where two texts differ. The cost is bounded whatever they hold, which difflib's is not."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

# Longer texts are compared in larger units, so the table of matches stays under 8 MB.
MAX_UNITS = 8_000
# Chinese and Japanese put no spaces between words, so they are compared by character.
CJK = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"(?:[{CJK}]|[^\W{CJK}]+|\S)\s*|\s+")
SENTENCE = re.compile(r"[^.!?。\n]+[.!?。\s]*|[.!?。\n]+")
Change = tuple[bool, str, str]


def changes(before: str, after: str) -> Iterator[Change]:
    """Runs of text, as whether they are the same in both and what each side has."""
    old, new = WORD.findall(before), WORD.findall(after)
    if max(len(old), len(new)) > MAX_UNITS:
        old, new = SENTENCE.findall(before), SENTENCE.findall(after)
    if (size := max(len(old), len(new)) // MAX_UNITS + 1) > 1:
        old, new = (["".join(units[at : at + size]) for at in range(0, len(units), size)] for units in (old, new))
    runs = list(_merged(_aligned(old, new)))
    # A comma or an "a" that two different passages happen to share is no likeness.
    inner = range(1, len(runs) - 1)
    return _merged([(same and (at not in inner or not _is_slight(a)), a, b) for at, (same, a, b) in enumerate(runs)])


def _is_slight(text: str) -> bool:
    return text.isascii() and len(text.strip()) <= 3


def _merged(steps: Sequence[Change]) -> Iterator[Change]:
    for same, group in groupby(steps, key=lambda step: step[0]):
        _, old, new = zip(*group, strict=True)
        yield same, "".join(old), "".join(new)


def _aligned(old: Sequence[str], new: Sequence[str]) -> list[Change]:
    """A longest common subsequence, with each row of its table held as the bits of one integer (Hyyrö, 2004)."""
    places: dict[str, int] = defaultdict(int)
    for at, unit in enumerate(old):
        places[unit.strip()] |= 1 << at
    rows = [ones := (1 << len(old)) - 1]
    for unit in new:
        matched = rows[-1] & places.get(unit.strip(), 0)
        rows.append(((rows[-1] + matched) | (rows[-1] - matched)) & ones)
    steps, left, right = [], len(old), len(new)
    while left or right:
        if left and right and old[left - 1].strip() == new[right - 1].strip():
            left, right = left - 1, right - 1
            steps.append((True, old[left], new[right]))
        elif left and rows[right] >> (left - 1) & 1:
            left -= 1
            steps.append((False, old[left], ""))
        else:
            right -= 1
            steps.append((False, "", new[right]))
    return steps[::-1]
