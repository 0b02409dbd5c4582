from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import digest_of
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Conflict, Refused
from review.criteria.queries import current_criteria
from review.judges.authority_models import Fallback
from review.judges.models import Judge, JudgeState, LearnedPrompt
from review.judges.queries import get_judge
from review.judges.storing import catch_up

ENDPOINT_FIELDS = ("provider", "base_url", "key_variable", "external")


@transaction.atomic
def register_judge(
    *,
    actor: Actor,
    workspace: Workspace,
    name: str,
    pk: int | None = None,
    assigned: Mapping[str, Any] | None = None,
    catches_up: bool = True,
    **identity: Any,
) -> Judge:
    """A new judge in shadow. `identity` holds `Judge` fields; without any it is a recorded judge.

    `pk` is an id that was reserved for it. `assigned` is its criterion and pass mark, by default its parent's.
    Without `catches_up`, the caller sees to it that a judge made of others reads what they have said so far.
    """
    require(actor, Ability.MANAGE if identity else Ability.SEND_CASES, workspace)
    if not 0 < len(name.strip()) <= 200 or not name.isprintable():
        raise Refused("A judge's name is one line of up to 200 characters.", field="name")
    if is_new_endpoint(workspace, identity):
        require(actor, Ability.ADMINISTER, workspace)
    identity.setdefault("criteria", current_criteria(workspace))
    is_called = identity.get("provider", Judge.Provider.RECORDED) != Judge.Provider.RECORDED
    identity.setdefault("kind", Judge.CALLED if is_called else Judge.RECORDED)
    _inherit_homework(workspace, identity)
    try:
        judge = Judge.objects.create(pk=pk, workspace=workspace, name=name.strip(), created_by=actor.user, **identity)
    except IntegrityError as error:
        raise Conflict(f"A judge “{name}” already exists. A changed judge needs a new name.", field="name") from error
    pinned = judge.speaker.state.pinned_model if judge.speaker != judge else ""
    if assigned is None and (parent := judge.parent):
        assigned = {"criterion": parent.criterion, "pass_mark": parent.state.pass_mark}
    state = JudgeState(judge=judge, workspace=workspace, pinned_model=pinned, **(assigned or {}))
    if state.criterion and state.criterion not in judge.criteria.table.by_key:
        raise Refused(f"Version {judge.criteria.number} of the criteria has no {state.criterion}.", field="criterion")
    state.save(force_insert=True)
    if catches_up:
        catch_up([judge])
    attest = {Judge: [judge.pk]}
    record(actor, "judge.registered", workspace, judge, attest=attest, provider=judge.provider, parent=judge.parent_id)
    return judge


def _inherit_homework(workspace: Workspace, identity: dict[str, Any]) -> None:
    """An edit of learned instructions may still quote their cases, so it is kept where erasure finds it."""
    parent: Judge | None = identity.get("parent")
    identity["shaped_by"] = sorted({*identity.get("shaped_by", ()), *(parent.shaped_by if parent else ())})
    earlier = parent.speaker.learned if parent and not identity.get("parts") else None
    if earlier and earlier.text and "learned" not in identity and identity.get("prompt"):
        identity["learned"] = LearnedPrompt.objects.create(
            workspace=workspace, text=identity["prompt"], case_ids=earlier.case_ids
        )
    if learned := identity.get("learned"):
        identity["prompt"] = f"Learned instructions with the digest {digest_of(learned.text)}"


def is_new_endpoint(workspace: Workspace, identity: dict[str, Any]) -> bool:
    """Only an admin says where text and keys go. Owners may reuse an endpoint exactly as an admin set it."""
    if identity.get("provider", Judge.Provider.RECORDED) == Judge.Provider.RECORDED:
        return False
    endpoint = {name: identity.get(name, getattr(Judge(), name)) for name in ENDPOINT_FIELDS}
    return not Judge.objects.filter(workspace=workspace, **endpoint).exists()


@transaction.atomic
def set_mode(*, actor: Actor, judge: Judge, mode: str) -> None:
    """Move a judge between panel, shadow and retired. Only a cutover changes which judge is live."""
    require(actor, Ability.MANAGE, judge.workspace)
    if mode not in JudgeState.Mode.values:
        raise Refused("A judge's mode is panel, shadow or retired.", field="mode")
    lock(Lock.AUTHORITY, judge.workspace_id)
    before = JudgeState.objects.get(judge=judge).mode
    if {JudgeState.Mode.LIVE, JudgeState.Mode.MEMBER} & {before, mode}:
        raise Refused("The live judge, or a judge of the live team, changes only through a switch of judges.")
    if mode == JudgeState.Mode.PANEL and judge.criterion:
        raise Refused(f"{judge.name} answers for {judge.criterion} alone, so it can't check a verdict on the case.")
    if mode == JudgeState.Mode.RETIRED and Fallback.objects.filter(judge=judge).exists():
        raise Refused(f"{judge.name} is the fallback judge. Withdraw that approval first.")
    change_mode(actor, judge, mode)


def change_mode(actor: Actor, judge: Judge, mode: str) -> None:
    """Callers hold the authority lock, and have checked that the judge may take this role."""
    state = JudgeState.objects.filter(judge=judge)
    if (before := state.get().mode) == mode:
        return
    moved = {"panel_changed_at": timezone.now()} if JudgeState.Mode.PANEL in (before, mode) else {}
    state.update(mode=JudgeState.Mode(mode), **moved)
    record(actor, "judge.mode_set", judge.workspace, judge, mode=mode, before=before)
    if before == JudgeState.Mode.RETIRED:
        catch_up([get_judge(judge.workspace, judge.pk)])  # With the pass mark that it has now.


def seat(actor: Actor, judge: Judge, previous: Judge | None) -> None:
    """Make a judge or a team live in another's place. Callers hold the authority lock, and see to the grant."""
    if previous:
        leaving = [each for each in previous.members.values() if each not in judge.members.values()]
        # Two teams that differ in a member are no rivals: it is that member which goes on in shadow.
        outdated = previous.members and judge.members
        change_mode(actor, previous, JudgeState.Mode.RETIRED if outdated else JudgeState.Mode.SHADOW)
        for each in leaving:
            change_mode(actor, each, JudgeState.Mode.SHADOW)
    for each in judge.members.values():
        change_mode(actor, each, JudgeState.Mode.MEMBER)
    change_mode(actor, judge, JudgeState.Mode.LIVE)


@transaction.atomic
def require_repeats(*, actor: Actor, judge: Judge, repeats: int) -> None:
    """Accept no fewer agreeing verdicts than this from a noisy judge. It is never lowered."""
    require(actor, Ability.MANAGE, judge.workspace)
    if JudgeState.objects.filter(judge=judge, min_repeats__lt=repeats).update(min_repeats=repeats):
        record(actor, "judge.repeats_required", judge.workspace, judge, repeats=repeats)
