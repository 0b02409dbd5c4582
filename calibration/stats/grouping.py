"""Group short notes by their words, and say when more cases have stopped bringing new groups."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

from calibration.stats.wordings import COMPLAINTS, phrases_in, stems_in, terms_in

MOST_GROUPS = 12
# A word that fewer of the cases hold is the topic of those that do.
TOPIC_SHARE = 0.12
# Notes that share a single word belong together only if that word is this common among the notes.
LEAST_SHARE = 0.04
Terms = Mapping[int, set[str]]


@dataclass(frozen=True)
class WordGroup:
    name: str
    members: list[int]  # The most typical first.


def group_notes(notes: Mapping[int, str], about: Mapping[int, str]) -> list[WordGroup]:
    """The largest groups first. Each note is in at most one.

    `about` has the text of each note's case. Words that a note takes from it say what the case is about, and not what
    went wrong, so they are left out unless many cases have them.
    """
    topics = _topics({key: about.get(key, "") for key in notes})
    terms = {key: terms_in(text) - topics[key] for key, text in notes.items()}
    left, groups = dict(terms), list[WordGroup]()
    while len(groups) < MOST_GROUPS and (found := _next_group(left, len(notes))):
        term, members = found
        shared = Counter(each for key in members for each in terms[key])
        typical = {each for each, count in shared.items() if count > len(members) / 2}
        members += [key for key, own in left.items() if term not in own and len(own & typical) > 1]
        shared = Counter(each for key in members for each in terms[key])
        term = max(sorted(typical), key=lambda each: (shared[each], each == term))
        members.sort(key=lambda key: -sum(shared[each] for each in terms[key]) / len(terms[key]) ** 0.5)
        groups.append(WordGroup(_name(term, [notes[key] for key in members], shared), members))
        for key in members:
            del left[key]
    return sorted(groups, key=lambda group: -len(group.members))


def _topics(about: Mapping[int, str]) -> Terms:
    stems = {text: stems_in(text) for text in set(about.values())}
    cases = Counter(stem for own in stems.values() for stem in own)
    rare = {stem for stem, count in cases.items() if count < TOPIC_SHARE * len(stems)}
    return {key: stems[text] & rare for key, text in about.items()}


def _next_group(left: Terms, total: int) -> tuple[str, list[int]] | None:
    """The term whose notes are many and alike, with those notes."""
    holders = defaultdict(list)
    for key, own in left.items():
        for term in sorted(own):
            holders[term].append(key)

    def fewest(term: str) -> float:
        return max(2, total * LEAST_SHARE / (4 if term in COMPLAINTS else 1))

    def merit(term: str) -> float:
        """Their mean cosine counts for more than their number, so "baggage fee" comes before "wrong"."""
        sums: dict[str, float] = defaultdict(float)
        for key in (keys := holders[term]):
            for each in left[key]:
                sums[each] += len(left[key]) ** -0.5
        likeness = (sum(value**2 for value in sums.values()) - len(keys)) / (len(keys) * (len(keys) - 1))
        return likeness * len(keys) ** 0.5

    best = max((term for term, keys in holders.items() if len(keys) >= fewest(term)), key=merit, default=None)
    return (best, holders[best]) if best else None


def _name(term: str, notes: Sequence[str], shared: Counter[str]) -> str:
    """A phrase that several of the notes have, so that it is no one case's text."""
    typical = {each for each, count in shared.items() if count > max(1, len(notes) / 3)} | {term}
    phrases = Counter(phrase for note in notes for phrase in dict.fromkeys(phrases_in(note)))
    terms = {phrase: terms_in(phrase) for phrase, count in phrases.items() if count > 1}
    fitting = [phrase for phrase, own in terms.items() if term in own and own <= typical]
    if term in COMPLAINTS:  # It has a name already, unless its notes share more.
        fitting = [phrase for phrase in fitting if len(terms[phrase]) > 1]

    def merit(phrase: str) -> tuple[int, int, int]:
        return sum(shared[each] for each in terms[phrase]), phrases[phrase], len(phrase)

    return max(fitting, key=merit, default=term).capitalize()


def since_last_new(cases: Sequence[Collection[Hashable] | None]) -> tuple[int, int]:
    """How many cases at the end brought no new kind, and how many of those had a kind at all.

    Each is given as its kinds, in the order of reading. None is a case that is not sorted, so its kind may be new.
    """
    seen: set[Hashable] = set()
    quiet = with_kind = 0
    for kinds in cases:
        if kinds is None or not seen.issuperset(kinds):
            quiet = with_kind = 0
            seen.update(kinds or ())
        else:
            quiet, with_kind = quiet + 1, with_kind + bool(kinds)
    return quiet, with_kind
