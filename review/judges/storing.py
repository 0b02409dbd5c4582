"""Store judgments, and with them those of every judge that is made of theirs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pgtrigger
from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from judgegov.base.composed import composed_once
from judgegov.base.db import Lock, any_of, giving_way, holder_waits_for_us, lock
from judgegov.base.errors import Conflict
from judgegov.base.rows import copy_rows, reserve_ids
from review.judges.judgments import Judged, reassess
from review.judges.kinds import COMPOSITES
from review.judges.models import Judge, JudgeState, Judgment, JudgmentText

AT_ONCE = 5000
_FIELDS = [field.attname for field in Judgment._meta.concrete_fields if field.name not in ("id", "created_at")]


class HeldJudges:
    """Judges whose judgments may be stored. Until the transaction ends, their criteria and pass marks stay as they are.

    Assess with these, since a judge that was loaded earlier may have another mark by now. Lock the cases first.
    """

    def __init__(self, judge_ids: Iterable[int]) -> None:
        ids = sorted(set(judge_ids))
        for judge_id in ids:
            lock(Lock.JUDGMENTS, judge_id, shared=True)
        self.by_id = {judge.pk: judge for judge in _with_composites(ids)} if ids else {}
        self.composites = [judge for judge in self.by_id.values() if judge.kind in COMPOSITES]
        for judge in self.composites:
            if self.by_id.keys() >= set(judge.parts):  # It saves each post a query.
                judge.part_judges = [self.by_id[pk] for pk in sorted(set(judge.parts))]

    def __getitem__(self, judge: Judge) -> Judge:
        """An import's new judge has no row yet."""
        return self.by_id.get(judge.pk, judge)

    def store(self, judged: Sequence[Judged]) -> list[int]:
        """Returns their ids."""
        if not self.composites:
            return _insert(judged)
        kinds = {each.pk: COMPOSITES[each.kind](each) for each in self.composites}
        accepted = (kinds[pk].accept(each) if (pk := each[0]["judge_id"]) in kinds else each for each in judged)
        ids = _insert(heard := list(filter(None, accepted)))
        for judge in self.composites:
            if judge.state.mode != JudgeState.Mode.RETIRED:
                heard += _derive(judge, [each for each in heard if each[0]["judge_id"] in judge.parts])
        return ids


@composed_once
def _with_composites(judge_ids: list[int]) -> QuerySet[Judge]:
    """These, and all in their workspace that are made of others. Each comes after its parts."""
    workspaces = Judge.objects.filter(any_of("id", judge_ids)).values("workspace")
    wanted = Judge.objects.composite() | Judge.objects.filter(any_of("id", judge_ids))
    return wanted.filter(workspace__in=workspaces).select_related("state", "criteria").order_by("id")


def _derive(judge: Judge, heard: Sequence[Judged]) -> list[Judged]:
    derived = COMPOSITES[judge.kind](judge).derive(heard) if heard else []
    _insert(derived)
    return derived


def _insert(judged: Sequence[Judged]) -> list[int]:
    ids, rows, texts = reserve_ids(Judgment, len(judged)), [], []
    for number, (fields, said) in zip(ids, judged, strict=True):
        rows.append({"id": number, **fields})
        if said and (said.error or said.has_words):
            texts.append({"judgment_id": number, "case_id": fields["case_id"], "error": said.error, **said.words})
    copy_rows(Judgment, rows, created_at=timezone.now())
    copy_rows(JudgmentText, texts)
    return ids


def catch_up(judges: Sequence[Judge], *, also_holding_off: Sequence[Judge] = ()) -> None:
    """Have judges that are new, or back from retirement, judge what their parts have. Their words stay with them.

    Call it once, late in the transaction that makes them: from then on, posts for their sources wait for its end.
    """
    seen = {judge: _derive_earlier(judge) for judge in judges if judge.parts}
    if seen:
        connection.check_constraints()  # Otherwise the commit checks each new row, while posts wait.
    # Whoever stores a judgment meanwhile can't see these judges yet. Wait for them, and hold off the next.
    if sources := [*(source for judge in seen for source in judge.sources), *also_holding_off]:
        hold_off(sources)
    for judge, judgment_ids in seen.items():
        _derive_from(judge, sorted(set(_of_parts(judge).values_list("id", flat=True)) - judgment_ids))


def _of_parts(judge: Judge) -> QuerySet[Judgment]:
    return Judgment.objects.filter(judge__in=judge.parts, run=None)


def _derive_earlier(judge: Judge) -> set[int]:
    """Returns the judgments of its parts that it has dealt with."""
    own = Judgment.objects.filter(case=OuterRef("case"), judge=judge, run=None, verdict__isnull=False)
    earlier = _of_parts(judge)
    derived = list(earlier.filter(~Exists(own)).order_by("case_id").values_list("id", flat=True))
    seen = {*derived, *earlier.filter(Exists(own)).values_list("id", flat=True)}
    _derive_from(judge, derived)
    return seen


def settle(judge: Judge, case_ids: Collection[int]) -> None:
    """Have a judge that waits for its parts make do with those that have spoken. Callers hold the cases' locks."""
    if judge.parts and case_ids:
        _insert(COMPOSITES[judge.kind](judge).settle(case_ids))


def catch_up_on(judge: Judge, case_ids: Collection[int], again: Collection[int]) -> None:
    """Like `catch_up`, for a judge that is committed and held, and cases whose locks the caller holds.

    `again` names those whose parts have said more since it gave its verdict.
    """
    own = Judgment.objects.filter(any_of("case_id", case_ids), judge__unindexed=judge.pk, run=None)
    judged = set(own.filter(verdict__isnull=False).values_list("case_id", flat=True)) - set(again)
    earlier = Judgment.objects.filter(
        any_of("case_id", set(case_ids) - judged), any_of("judge__unindexed", judge.parts)
    )
    _derive(judge, [(fields, None) for fields in earlier.filter(run=None).order_by("id").values(*_FIELDS)])


def read_again(judge: Judge, case_ids: Collection[int]) -> set[int]:
    """Give verdicts to the judgments whose scores nobody could read before, now that the judge is assigned.

    Returns their cases. Callers hold the cases' locks, and the judge.
    """
    own = Judgment.objects.filter(any_of("case_id", case_ids), judge__unindexed=judge.pk)
    return _reassess_stored(own.filter(failure__in=Judgment.UNREAD), judge)


def hand_over(reserved_id: int, judge: Judge) -> None:
    """Give a judge that was added meanwhile what this transaction has stored under the id that it reserved for it."""
    judge, own = HeldJudges([judge.pk])[judge], Judgment.objects.filter(judge_id=reserved_id)
    with pgtrigger.ignore("judges.Judgment:append_only"):  # These rows are not committed.
        if judge.criterion or judge.pass_mark:
            _reassess_stored(own, judge)
        own.update(judge=judge)


def _reassess_stored(judgments: QuerySet[Judgment], judge: Judge) -> set[int]:
    """Returns the cases on which a verdict has changed."""
    changed = set()
    alike: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for fields in judgments.values("id", *_FIELDS):
        if (anew := reassess(fields, judge))["verdict"] != fields["verdict"]:
            alike[anew["verdict"], anew["failure"], tuple(anew["failed_critical"])].append(fields["id"])
            changed.add(fields["case_id"])
    for (verdict, failure, failed), ids in alike.items():
        judgments.filter(any_of("id", ids)).update(verdict=verdict, failure=failure, failed_critical=list(failed))
    return changed


class InTheWay(Conflict):
    """An import of these judges' judgments waits for this transaction, as when both add a judge of one name."""


def hold_off(judges: Sequence[Judge]) -> None:
    """Wait for whoever is storing their judgments, and keep the next waiting until this transaction ends."""

    def take_locks() -> None:
        if holder_waits_for_us(Lock.JUDGMENTS, [judge.pk for judge in judges]):
            raise InTheWay("An import for the same judges is under way. Try again.")
        for judge in judges:
            lock(Lock.JUDGMENTS, judge.pk)

    giving_way(take_locks)


def _derive_from(judge: Judge, judgment_ids: Sequence[int]) -> None:
    for start in range(0, len(judgment_ids), AT_ONCE):
        rows = Judgment.objects.filter(any_of("id", judgment_ids[start : start + AT_ONCE])).order_by("id")
        _derive(judge, [(fields, None) for fields in rows.values(*_FIELDS)])
