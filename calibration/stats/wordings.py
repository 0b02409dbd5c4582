"""A note as a set of terms, in which common ways to make one complaint are the same term."""

import re
from collections.abc import Iterator

MOST_WORDS = 80
LONGEST_PHRASE = 4
STEM_LETTERS = 6
_NEGATIONS = re.compile(r"n['’]t\b|\b(?:cannot|never|no|nowhere|without)\b")
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]+(?:['’][^\W\d_]+)?")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ing|ed|ly|es|s|e|y)$")
_FILLERS = frozenset(
    """a about actually after again all also although an and any anything are as at be because been before being both
    but by ca can clearly could did directly do does even exactly explicitly first for from had has have he her here his
    how however i if in into is it its just like make makes may me mean means might more my of on one only or other our
    really she should since so some still such than that the their them then there these they this those though to two
    us very was we were what when where whether which while who will with wo would you
    away back down gave get gets got off out over too tried tries up went""".split()  # noqa: SIM905
)
# What is judged, and what it is judged by: notes of any kind name them.
_SUBJECTS = frozenset(
    """agent answer article assistant bot claim claims context customer doc document material model original passage
    reply response said say says sentence source state stated states mention mentioned mentions summary text user
    word""".split()  # noqa: SIM905
)
_TOLD = r"mention|say|said|stat(?:e|ing)|specif|provid|indicat|appear|show|support|info|evidence|in the source"
COMPLAINTS = {
    name: re.compile(rf"\b(?:{pattern})")
    for name, pattern in {
        "Not in the source": rf"not (?:\w+ ){{0,2}}(?:{_TOLD})|unsupported|made up|makes up|invent(?:s|ed)|fabricat",
        "Inferred or assumed": r"infer|impl(?:y|ie)|assum|deduc|reasoned|extrapolat|not necessarily|guess",
        "Unclear or confusing": r"unclear|ambigu|vague|confusing|confusion|misleading|not clear\b",
        "The rater is unsure": r"not sure|unsure|uncertain|debatable|questionable",
        "The meaning is changed": r"vs\b|versus|different mean|different from|differs|not (?:\w+ ){0,2}(?:same|equ)",
        "Wrong": r"wrong|incorrect|inaccura|mistake|contradict|inconsisten|not (?:correct|accurate|true|consistent)",
        "Left out": r"omit|omission|missing|le(?:aves?|ft) out",
        "Cut off": r"incomplete|truncat|cut off|cuts off|unfinished|not finish",
    }.items()
}


def stems_in(text: str) -> set[str]:
    return set(map(_stem, set(_WORD.findall(text.lower()))))


def _stem(word: str) -> str:
    return _ENDING.sub("", word)[:STEM_LETTERS]


def terms_in(text: str) -> set[str]:
    """The names of the complaints that it makes, and the stems of its other words."""
    rest, terms = _NEGATIONS.sub(" not", text.lower()), set()
    rest = " ".join(rest.split()[:MOST_WORDS])
    for name, pattern in COMPLAINTS.items():
        if found := list(pattern.finditer(rest)):
            terms.add(name)
            for each in reversed(found):
                rest = rest[: each.start()] + rest[each.end() :].lstrip("abcdefghijklmnopqrstuvwxyz")
    words = (re.sub("['’].*", "", word) for word in _WORD.findall(rest))
    return terms | {_stem(word) for word in words if word not in _FILLERS and word not in _SUBJECTS} - {"not"}


def phrases_in(text: str) -> Iterator[str]:
    """Runs of a few words that could name a group."""
    for clause in re.split(r"[.,;:!?()\"“”\n\d]", text.lower()[:500]):
        words = _WORD.findall(clause)
        for start, first in enumerate(words):
            for end in range(start + 1, min(start + LONGEST_PHRASE, len(words)) + 1):
                if not {first, words[end - 1]} & (_FILLERS | _SUBJECTS):
                    yield " ".join(words[start:end])
