from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from django.db import transaction
from pydantic import Field

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Conflict, Refused
from judgegov.base.jobs.models import Job
from review.authority.gate import appoint_first_judge, may_appoint
from review.authority.state import Authority, overlooked
from review.authority.stops import revoke_grant
from review.authority.teams import new_team, start_afresh
from review.criteria.actions import add_criteria
from review.criteria.queries import current_criteria
from review.criteria.table import Criterion
from review.judges.actions import change_mode, register_judge
from review.judges.marks import PassMark
from review.judges.models import Judge, JudgeState
from review.judges.queries import find_judge, has_spoken, judges_of
from review.judges.storing import InTheWay, catch_up
from review.teams.changing import Change
from review.teams.earlier import carry_out, plan_for_earlier_cases
from review.teams.sent import sent_by

Mode = JudgeState.Mode
# What a called judge's copy keeps. Its learned instructions follow from its parent.
_DEFINITION = (
    *("provider", "base_url", "key_variable", "external", "model", "lineage", "settings", "both_orders", "repeats"),
)


class Assignment(PassMark):
    judge: str = Field(max_length=200, description="Its name. A recorded judge that has sent nothing yet is added.")
    criterion: str | None = Field(None, max_length=64, description="Empty: the whole case. Left out: as it is.")

    @property
    def mark(self) -> PassMark:
        return PassMark(**self.model_dump(include=set(PassMark.model_fields)))


def assign(
    *,
    actor: Actor,
    workspace: Workspace,
    assignments: Sequence[Assignment],
    new_criteria: Sequence[Criterion] = (),
    dropped_criteria: Sequence[str] = (),
    may_wait: bool = False,
) -> list[Judge]:
    """It takes effect for what has already come. Returns the judge that now answers in each one's name.

    That is a new judge where the change would alter verdicts that the named one has given.
    With `may_wait`, many earlier cases are left to a job.
    """
    require(actor, Ability.MANAGE, workspace)
    if workspace.is_pairwise:
        raise Refused("A pair has one judge, for its winner, so there is nothing to assign.")
    for retries_left in reversed(range(len(assignments) + 3)):  # Each assignment may be overtaken once.
        try:
            with transaction.atomic():
                if new_criteria or dropped_criteria:
                    add_criteria(actor=actor, workspace=workspace, criteria=new_criteria, without=dropped_criteria)
                lock(Lock.CONFIGURATION, workspace.pk)
                judges = _assign_all(actor, workspace, assignments)
                formed = _take_seats(actor, workspace, judges)
                job = plan_for_earlier_cases(actor, workspace, [*judges, *formed])
            break
        except (_Overtaken, InTheWay):
            if not retries_left:
                raise
    carry_out(job, may_wait=may_wait)
    return [find_judge(workspace, each.name) for each in judges]


class _Overtaken(Conflict):
    """A judgment that came during the save rules out a change in place. The next try sees it, and makes a new judge."""


def _assign_all(actor: Actor, workspace: Workspace, assignments: Sequence[Assignment]) -> list[Judge]:
    known = set(workspace.judges.values_list("pk", flat=True))
    changes: dict[Judge, Change] = {}
    judges = [_assign(actor, workspace, each, changes) for each in assignments]
    team = _forming_team(Authority(workspace))
    # Posts wait from the first lock to the commit, so the locks are taken together, after the long reading.
    new = judges_of(workspace).filter(pk__in={each.pk for each in judges} - known)
    sources = [source for each in filter(None, [*judges, team]) for source in each.sources]
    catch_up(list(new), also_holding_off=[*judges, *sources])
    for change in changes.values():
        if not change.is_possible():
            raise _Overtaken(f"{change.judge} got more judgments during the save. Try again.")
        change.save(actor)
    return [find_judge(workspace, each.name) for each in judges]


def follow_criteria(actor: Actor, workspace: Workspace) -> None:
    """Once another criterion is critical the team forms anew, so that it approves nothing without a judge for it."""
    authority = Authority(workspace)
    team = _forming_team(authority)
    if team is None or not overlooked(team):
        return
    if team.members.keys() & current_criteria(workspace).table.by_key.keys():
        job = plan_for_earlier_cases(actor, workspace, _take_seats(actor, workspace, []))
        transaction.on_commit(lambda: carry_out(job, may_wait=True))
    elif authority.held_by(team):
        revoke_grant(actor=actor, workspace=workspace, cause="team_changed")


def _assign(actor: Actor, workspace: Workspace, asked: Assignment, changes: dict[Judge, Change]) -> Judge:
    """A change in place is left in `changes`, to be saved."""
    name, criteria = asked.judge.strip(), current_criteria(workspace)
    if asked.criterion and asked.criterion not in criteria.table.by_key:
        keys = ", ".join(criteria.table.by_key)
        raise Refused(f"{asked.criterion} is not a criterion (the table has {keys}).", field="criterion")
    if not workspace.judges.filter(name=name).exists():
        with suppress(Conflict):  # An import has just registered it.
            register_judge(actor=actor, workspace=workspace, name=asked.judge)
    judge = find_judge(workspace, name)
    if judge.colleagues:
        raise Refused(f"{judge} is a {judge.kind}. Assign one of its judges.", field="judge")
    if asked.passes_up_to is not None and sent_by(judge).is_on_the_criteria:
        cause = f"{judge} sends “scores” on the criteria, where high scores pass."
        raise Refused(f"{cause} For low ones to pass, send each as its own “score”.", field="passes_up_to")
    present = {"criterion": judge.criterion, "pass_mark": judge.state.pass_mark}
    present = changes[judge].wanted if judge in changes else present
    wanted = {
        "criterion": present["criterion"] if asked.criterion is None else asked.criterion,
        "pass_mark": asked.mark.model_dump(exclude_defaults=True) or present["pass_mark"],
    }
    if wanted != present:
        if not (change := Change(judge, wanted)).is_possible():
            return _successor(actor, judge, wanted)
        changes[judge] = change
    return judge


def _successor(actor: Actor, judge: Judge, wanted: dict[str, Any]) -> Judge:
    workspace, source = judge.workspace, judge.part_judges[0] if judge.kind == "reading" else judge
    about = ", ".join(filter(None, [wanted["criterion"], str(PassMark(**wanted["pass_mark"]))])) or "the whole case"
    taken, stem = set(workspace.judges.values_list("name", flat=True)), f"{source.name[:100]} ({about[:90]})"
    name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem} {n}") not in taken)
    identity: dict[str, Any] = {"kind": "reading", "parts": [source.pk], "prompt": f"{source.name}, read for {about}."}
    if source.kind == Judge.CALLED and wanted["criterion"] != source.criterion:
        identity = {name: getattr(source, name) for name in _DEFINITION} | {"prompt": source.instructions}
    return register_judge(
        actor=actor, workspace=workspace, name=name, parent=judge, assigned=wanted, catches_up=False, **identity
    )


def _take_seats(actor: Actor, workspace: Workspace, judges: Sequence[Judge]) -> list[Judge]:
    """A judge takes an empty seat at once, and one that another holds only through a switch.

    The exception is the same judge read otherwise, while no authority rests on the earlier reading.
    Returns the team that this has formed, if any.
    """
    authority, criteria = Authority(workspace), current_criteria(workspace)
    team = _forming_team(authority)
    seated = team.members if team else {}
    members = {key: each for key, each in seated.items() if each.criterion == key and key in criteria.table.by_key}
    for judge in (each for each in judges if each.criterion):
        holder = members.get(judge.criterion)
        if holder is None or not has_spoken(holder) or (judge.parent == holder and not authority.grant):
            members[judge.criterion] = judge
    is_outdated = team and team.criteria != criteria and (not authority.grant or overlooked(team))
    if members and (members != seated or is_outdated):
        formed = new_team(actor, workspace, members)
        if authority.members or may_appoint(workspace):
            start_afresh(actor, formed)
        elif team:
            change_mode(actor, team, Mode.RETIRED)
        return [formed]
    if not members:
        _seat_one_for_all(actor, authority, judges)
        if team and team != authority.live:
            change_mode(actor, team, Mode.RETIRED)
    return []


def _seat_one_for_all(actor: Actor, authority: Authority, judges: Sequence[Judge]) -> None:
    live = authority.live
    is_vacant = live is None or live.members or not has_spoken(live)
    heirs = [each for each in judges if each != live and (is_vacant or each.parent == live)]
    if heirs and may_appoint(authority.workspace):
        appoint_first_judge(actor=actor, judge=heirs[0])
        if live and live.members:
            change_mode(actor, live, Mode.RETIRED)
    elif authority.members:
        raise Conflict("That would leave the live team without a judge. Switch to another judge first.")


def _forming_team(authority: Authority) -> Judge | None:
    """The live one. While a judge of the whole case is live it forms in shadow, and takes over through a switch."""
    if authority.members:
        return authority.live
    return judges_of(authority.workspace).filter(kind=Judge.TEAM, state__mode=Mode.SHADOW).last()


def make_first_judge(*, actor: Actor, judge: Judge) -> None:
    carry_out(seat_first_judge(actor=actor, judge=judge))


@transaction.atomic
def seat_first_judge(*, actor: Actor, judge: Judge) -> Job | None:
    """Without evidence, which is possible only while no authority rests on whoever sits there.

    Returns the job for the earlier cases. Carry it out after the commit, since posts wait for these locks.
    """
    workspace = judge.workspace
    require(actor, Ability.MANAGE, workspace)
    lock(Lock.CONFIGURATION, workspace.pk)
    authority = Authority(workspace)
    if not may_go_live(authority, judge):
        raise Conflict("This workspace has a live judge. Another takes its place through a switch of judges.")
    formed = []
    if judge.criterion:
        formed.append(new_team(actor, workspace, authority.members | {judge.criterion: judge}))
        start_afresh(actor, formed[0])
    elif judge.members:
        start_afresh(actor, judge)
    else:
        appoint_first_judge(actor=actor, judge=judge)
    return plan_for_earlier_cases(actor, workspace, formed)


def may_go_live(authority: Authority, judge: Judge) -> bool:
    if judge == authority.incumbent(judge):
        return False
    if judge.criterion and authority.members:
        return authority.grant is None or judge.criterion not in authority.members
    return may_appoint(authority.workspace)
