from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from review.calls.asking import CallOutcome
from review.calls.batches import slots_for
from review.calls.definitions import CallLimits, JudgeDefinition
from review.calls.failures import NoVerdict
from review.calls.materials import asker_for, materials_for
from review.calls.models import Call, Limits
from review.calls.prompts import PromptMaterial
from review.cases.models import Case, readable
from review.judges.actions import is_new_endpoint, register_judge
from review.judges.judgments import evidence_found
from review.judges.models import Judge
from review.labels.blindness import masked

TRIAL_CASES = 5


class Trial(NamedTuple):
    case: Case
    order: str
    answer: CallOutcome
    cost: float
    evidence_found: bool | None


@transaction.atomic
def create_judge(
    *,
    actor: Actor,
    workspace: Workspace,
    definition: JudgeDefinition,
    parent: Judge | None = None,
    limits: CallLimits | None = None,
    **origins: Any,
) -> Judge:
    """A new judge in shadow. Editing a judge is this, with that judge as the parent.

    `origins` are `learned` and `shaped_by`, for a judge that was tuned on cases.
    """
    require(actor, Ability.MANAGE, workspace)
    identity = definition.identity(workspace) | origins
    judge = register_judge(actor=actor, workspace=workspace, name=definition.name, parent=parent, **identity)
    if limits and not judge.is_recorded:
        set_limits(actor=actor, judge=judge, limits=limits.priced(judge))
    return judge


@transaction.atomic
def set_limits(*, actor: Actor, judge: Judge, limits: CallLimits) -> None:
    require(actor, Ability.MANAGE, judge.workspace)
    if judge.is_recorded:
        raise Refused(f"{judge.name} is a recorded judge: it is never called.")
    if limits.daily_spend and not (limits.input_price or limits.output_price):
        raise Refused("A spend limit needs the model's prices.", field="daily_spend")
    Limits.objects.update_or_create(judge=judge, defaults=limits.model_dump())
    record(actor, "judge.limits_set", judge.workspace, judge, **limits.model_dump())


def try_draft(
    *,
    actor: Actor,
    workspace: Workspace,
    definition: JudgeDefinition,
    limits: CallLimits,
    parent: Judge | None = None,
    case_ids: Sequence[int] = (),
) -> list[Trial]:
    """Call a judge that is not saved, once in each order, on a few cases: by default the three newest.

    Nothing is kept but the event that says which cases were sent.
    """
    require(actor, Ability.MANAGE, workspace)
    identity = definition.identity(workspace)
    if is_new_endpoint(workspace, identity):
        require(actor, Ability.ADMINISTER, workspace)
    draft = Judge(workspace=workspace, **identity)
    if draft.is_recorded:
        raise Refused("A recorded judge has no endpoint to try.")
    cases = _cases_to_try(actor, workspace, case_ids)
    prices = limits.priced(draft).for_judge(draft)
    calls = [Call(case_id=case_id, order=order) for case_id, order, _ in slots_for(draft, cases, repeats=1)]
    askers = {call.case_id: asker_for(draft, prices, call) for call in calls}
    if parent and parent.criterion in draft.table.by_key:
        askers = {case: replace(asker, table=asker.table.only(parent.criterion)) for case, asker in askers.items()}
    record(actor, "judge.tried", workspace, case_ids=list(cases), provider=draft.provider, external=draft.external)

    def trial(call: Call, material: PromptMaterial | NoVerdict) -> Trial:
        if isinstance(material, NoVerdict):
            return Trial(cases[call.case_id], call.order, CallOutcome(failure=material), 0, None)
        answer = askers[call.case_id].judge(material, call.order)
        found = evidence_found(answer.opinion, material.content) if answer.opinion else None
        cost = prices.cost(answer.completion.input_tokens, answer.completion.output_tokens)
        return Trial(cases[call.case_id], call.order, answer, cost, found)

    with ThreadPoolExecutor(limits.concurrency) as pool:
        return list(pool.map(trial, calls, materials_for(draft, calls)))


def _cases_to_try(actor: Actor, workspace: Workspace, case_ids: Sequence[int]) -> dict[int, Case]:
    if len(case_ids) > TRIAL_CASES:
        raise Refused(f"Try a draft on at most {TRIAL_CASES} cases.", field="cases")
    visible = Case.objects.filter(readable(timezone.now()), workspace=workspace, sealed=False)
    visible = visible.exclude(masked(actor, workspace))
    cases = list(visible.filter(any_of("id", case_ids)) if case_ids else visible.order_by("-id")[:3])
    if len(cases) < max(len(set(case_ids)), 1):
        message = "There is no case to try it on: import some, or name cases that you are not due to rate."
        raise Refused(message, field="cases")
    return {case.pk: case for case in cases}
