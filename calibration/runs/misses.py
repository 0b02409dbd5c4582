"""Where a judge goes wrong: a calibration's misses with both sides' reasons, and the groups that hold too many.

It sees only the working half, so whatever somebody learns here can still be tested on the other.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db import transaction
from django.urls import reverse
from django.utils.http import urlencode

from calibration.gold.admission import admit_cases, ensure_set
from calibration.gold.models import GoldCase, GoldSet
from calibration.gold.queries import expert_reasons, require_unsealed, usable_cases, working_half
from calibration.runs.models import Calibration
from calibration.runs.wording import plural
from calibration.stats.blind_spots import GroupTest, rank_groups
from calibration.stats.grouping import group_notes
from calibration.stats.rates import Rate, rate
from calibration.stats.scoring import CASES_BEHIND, Observation
from judgegov.base.access.roles import Actor, Channel
from judgegov.base.audit.digests import digest_of
from judgegov.base.db import any_of
from judgegov.base.errors import NotFound, Refused
from review.cases.models import Case, CaseText, Purpose
from review.judges.models import JudgmentText
from review.labels.blindness import masked_among
from review.notes.queries import kinds_by_case
from review.notes.suggesting import MOST_NOTES, words_of_cases
from review.privacy.release import Release, release

STRESS_SET = "misses"
# Numbers with more values than this are grouped by thirds.
FEW_VALUES = 6
LONGEST_VALUE = 80
KIND, REASON = "kind of failure", "people's reason"
Key = tuple[str, str]


@dataclass(frozen=True)
class Group(GroupTest[Key]):
    id: str  # Stands for the group in an address, since metadata is case text.
    url: str

    @property
    def title(self) -> str:
        return _title(self.key)


@dataclass(frozen=True)
class Theme:
    """Misses that went wrong in the same way. It is worth reading whether or not the judge is worse there."""

    key: Key
    missed: Rate
    id: str
    url: str

    @property
    def title(self) -> str:
        return _title(self.key)


def _title(key: Key) -> str:
    return f"{key[0][0].upper()}{key[0][1:]}: {key[1]}"


@dataclass(frozen=True)
class Miss:
    case: Case
    seen: Observation
    criteria: list[str]
    human_reason: str
    judge_reason: str
    name: str
    withheld: str


class Misses:
    """As one reader may see them. Cases that they may still rate are left out, and a program needs the export right."""

    def __init__(self, actor: Actor, calibration: Calibration) -> None:
        require_unsealed(calibration.gold_version.gold_set)
        self.calibration, workspace = calibration, calibration.workspace
        scored = {seen.case: seen for seen in calibration.observations() if not seen.lost}
        working = working_half(scored)
        hidden = masked_among(actor, workspace, working)
        usable = usable_cases(calibration.gold_version).filter(any_of("case_id", working - hidden), case__sealed=False)
        self.entries: dict[int, GoldCase] = {entry.case_id: entry for entry in usable.select_related("case")}
        self.seen = {case: seen for case, seen in scored.items() if case in self.entries}
        self.hidden = len(hidden)
        self.wrong = {case for case, seen in self.seen.items() if CASES_BEHIND["disagreement"](seen)}
        self._exported = release(workspace, self.seen, Purpose.EXPORT) if actor.channel == Channel.TOKEN else None

    def _cleared(self, case_id: int) -> Release:
        return Release() if self._exported is None else self._exported[case_id]

    @cached_property
    def _members(self) -> dict[Key, set[int]]:
        titles = {each.key: each.title for each in self.calibration.judge.whole_table.criteria}
        metadata = dict(CaseText.objects.filter(any_of("case_id", self.seen)).values_list("case_id", "metadata"))
        members: dict[Key, set[int]] = defaultdict(set)
        numbers: dict[str, dict[int, float]] = defaultdict(dict)
        for case_id, entry in self.entries.items():
            cleared = self._cleared(case_id)
            own = cleared.redact(metadata.get(case_id, {})) if cleared.allowed else {}
            for dimension, value in (*_traits(entry, titles), *_flattened(own, "metadata")):
                if type(value) in (int, float):
                    numbers[dimension][case_id] = value
                elif value not in ("", None) and len(str(value)) <= LONGEST_VALUE:
                    members[dimension, cleared.redact(str(value))].add(case_id)
        for dimension, values in numbers.items():
            for case_id, band in _bands(values).items():
                members[dimension, band].add(case_id)
        return dict(sorted((members | self._by_what_went_wrong()).items()))

    def _by_what_went_wrong(self) -> dict[Key, set[int]]:
        """The groups are formed from all the cases, missed or not, or each would seem worse than it is."""
        members: dict[Key, set[int]] = defaultdict(set)
        allowed = [case_id for case_id in sorted(self.entries) if self._cleared(case_id).allowed]
        for case_id, name in kinds_by_case(allowed):
            members[KIND, name].add(case_id)
        faulted = (self.entries[case_id] for case_id in allowed if self.seen[case_id].truth != "pass")
        said = expert_reasons(faulted, self.calibration.judge.criterion, as_written=True)
        with_reason = [case_id for case_id in sorted(said) if said[case_id]["reason"]][-MOST_NOTES:]
        reasons = {case_id: self._cleared(case_id).redact(said[case_id]["reason"]) for case_id in with_reason}
        for group in group_notes(reasons, words_of_cases(reasons)):
            if (KIND, group.name) not in members:
                members[REASON, group.name].update(group.members)
        return members

    def _address(self, key: Key) -> dict[str, Any]:
        page = reverse("calibration-misses", args=[self.calibration.workspace.slug, self.calibration.pk])
        group_id = digest_of(list(key))[:12]
        return {"id": group_id, "url": f"{page}?{urlencode({'group': group_id})}"}

    @cached_property
    def themes(self) -> list[Theme]:
        """People's own kinds first, and then the one with the most misses."""
        themes = [
            Theme(key, rate(len(cases & self.wrong), len(cases)), **self._address(key))
            for key, cases in self._members.items()
            if key[0] in (KIND, REASON) and cases & self.wrong
        ]
        return sorted(themes, key=lambda theme: (theme.key[0] != KIND, -theme.missed.count))

    @cached_property
    def groups(self) -> list[Group]:
        truths = {case: seen.truth for case, seen in self.seen.items()}
        tests = rank_groups(self._members, truths, self.wrong)
        return [Group(**vars(test), **self._address(test.key)) for test in tests]

    @property
    def worse(self) -> list[Group]:
        return [group for group in self.groups if group.is_worse]

    @property
    def finding(self) -> str:
        if not self.seen:
            return "The working half has no case to look at yet."
        silent = sum(self.seen[case].unanswered for case in self.wrong)
        counted = (
            f"It is wrong on {len(self.wrong) - silent:,} of the {plural(len(self.seen), 'case')} in the working half"
        )
        counted += f", and gave no usable verdict on {silent:,}." if silent else "."
        if not self.wrong:
            return counted
        if commonest := max(self.themes, key=lambda theme: theme.missed.count, default=None):
            counted += f" What it misses most is “{commonest.key[1]}”, in {plural(commonest.missed.count, 'case')}."
        if not self.groups:
            return f"{counted} They are too few to compare groups."
        tested, worse = plural(len(self.groups), "group"), len(self.worse)
        if not worse:
            return f"{counted} Of {tested}, none is worse than chance would explain."
        return f"{counted} Of {tested}, {worse:,} {'is' if worse == 1 else 'are'} really worse than the rest."

    def group(self, group_id: str) -> Group | Theme:
        known: list[Group | Theme] = [*self.groups, *self.themes]
        if found := next((group for group in known if group.id == group_id), None):
            return found
        raise NotFound("This calibration has no such group.")

    def in_order(self, group: Group | Theme | None = None) -> list[int]:
        """Missed major failures first, then other missed failures."""
        chosen = self.wrong & self._members[group.key] if group else self.wrong
        return sorted(chosen, key=lambda case: (not self.seen[case].missed_major, not self.seen[case].missed, case))

    def explained(self, case_ids: Sequence[int]) -> list[Miss]:
        theirs = expert_reasons((self.entries[case] for case in case_ids), self.calibration.judge.criterion)
        ours = defaultdict(list)
        texts = JudgmentText.objects.filter(
            any_of("case_id", case_ids), judgment__judge__in=self.calibration.judge.sources, judgment__run=None
        )
        for case_id, reason in texts.exclude(reason="").order_by("pk").values_list("case_id", "reason"):
            ours[case_id].append(reason)
        misses = []
        for case_id in case_ids:
            entry, cleared = self.entries[case_id], self._cleared(case_id)
            said = [theirs.get(case_id, {}).get("reason", ""), "\n\n".join(dict.fromkeys(ours[case_id]))]
            human, judge = cleared.redact(said) if cleared.allowed else ("", "")
            name = cleared.redact(entry.case.external_id)
            misses.append(Miss(entry.case, self.seen[case_id], entry.criteria, human, judge, name, cleared.cause))
        return misses


def _traits(entry: GoldCase, titles: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    case = entry.case
    yield from (("criterion", titles.get(key, key)) for key in entry.criteria)
    yield from (("hard type", name) for name in entry.hard_types)
    yield from (("generator", model) for model in (case.model_a, case.model_b))
    yield from (("domain", case.domain), ("release", case.release))
    yield "length in characters", max(case.length_a, case.length_b)


def _flattened(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(inner, f"{path}.{name}")
    elif isinstance(value, list):
        yield from ((path, str(each)) for each in value if not isinstance(each, dict | list))
    else:
        yield path, value


def _bands(values: Mapping[int, float]) -> dict[int, str]:
    ordered = sorted(values.values())
    if len(set(ordered)) <= FEW_VALUES:
        return {case: f"{value:,}" for case, value in values.items()}
    cuts = [ordered[len(ordered) // 3], ordered[2 * len(ordered) // 3]]
    names = [f"under {cuts[0]:,}", f"{cuts[0]:,} to under {cuts[1]:,}", f"{cuts[1]:,} or more"]
    return {case: names[bisect_right(cuts, value)] for case, value in values.items()}


@transaction.atomic
def add_to_stress_set(*, actor: Actor, calibration: Calibration, case: Case, name: str = STRESS_SET) -> GoldSet:
    if case.pk not in Misses(actor, calibration).wrong:
        raise NotFound("That case is not among these misses.")
    gold_set = ensure_set(actor=actor, workspace=calibration.workspace, name=name, purpose=GoldSet.Purpose.STRESS)
    admission = admit_cases(actor=actor, gold_set=gold_set, case_ids=[case.pk])
    if admission.refusals:
        raise Refused(" ".join(admission.advice()))
    if not (admission.version and admission.version.cases.filter(case=case).exists()):
        raise Refused(f"This case was taken out of “{gold_set}”, so it is not admitted again.")
    return gold_set
