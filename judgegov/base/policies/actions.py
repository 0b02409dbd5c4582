from django.db import transaction
from django.dispatch import Signal

from judgegov.base import journal
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.queries import current_version
from judgegov.base.policies.schema import Policy

# Sent by the policy's class, inside the transaction, with `actor`, `workspace` and `policy`.
policy_revised = Signal()


@transaction.atomic
def revise(*, actor: Actor, workspace: Workspace, policy: Policy) -> int:
    """Put a policy in force as a new version, unless it is the one in force. Returns its version."""
    require(actor, Ability(policy.edited_by), workspace)
    lock(Lock.CONFIGURATION, workspace.pk)
    before, version = current_version(workspace, type(policy))
    policy.check(workspace, before)
    return put_in_force(actor, workspace, policy, before, version)


def put_in_force(actor: Actor, workspace: Workspace, policy: Policy, before: Policy, version: int) -> int:
    """For a policy that has been checked, after the one of this version. Callers hold the configuration's lock."""
    old, new = before.model_dump(mode="json"), policy.model_dump(mode="json")
    if version and old == new:
        return version
    row = PolicyVersion.objects.create(
        workspace=workspace, area=policy.area, version=version + 1, values=new, created_by=actor.user
    )
    changed = [name for name in new if new[name] != old[name]]
    numbers = {name: [old[name], new[name]] for name in changed if isinstance(new[name], int | float)}
    facts = {"area": row.area, "version": row.version, "changed": changed, "numbers": numbers}
    record(actor, "policy.revised", workspace, row, attest={PolicyVersion: [row.pk]}, **facts)
    if entry := policy.journal_entry(workspace, before, row.created_at):
        journal.append([entry])
    policy_revised.send(type(policy), actor=actor, workspace=workspace, policy=policy)
    return row.version
