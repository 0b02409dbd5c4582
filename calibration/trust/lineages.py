"""The list of model families comes with a release, and evidence that was gathered under another reading is void."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Q

from calibration.trust.basis import current_basis
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability
from judgegov.base.inbox.actions import notify
from judgegov.base.policies.actions import revise
from review.judges.authority_models import ScopeEntry
from review.judges.catalogue import bare_name
from review.judges.lineage import Lineage, LineageTable
from review.routing.facts import lineage_of, model_of


@transaction.atomic
def adopt_changed_lineages(workspace: Workspace) -> None:
    """Where a model in the evidence now has another lineage, make that a change of the rules, and say so."""
    basis = current_basis(workspace)
    judge, table = basis.lineup.judge, LineageTable(basis.policy.lineages)
    if not (judge and ScopeEntry.objects.filter(judge__workspace=workspace, withdrawn_at=None).exists()):
        return
    own, changed = model_of(judge), set()
    routed = basis.routings().annotate(shared=Q(reasons__contains=["same_lineage"]))
    for *models, was, shared in routed.values_list("case__model_a", "case__model_b", "lineages", "shared").distinct():
        now = {table.of(model) for model in models} - {""}
        if now != set(was):
            changed.update(models)
        elif shared and not judge.lineage and lineage_of(judge, table) not in now:
            changed.add(own)
    names = defaultdict(set)
    for model in changed:
        if table.of(model) not in ("", table.row_for(model)):
            names[table.of(model)].add(bare_name(model)[:100])
    if not names:
        return
    rows = [Lineage(lineage=lineage, names=tuple(sorted(words))) for lineage, words in sorted(names.items())]
    policy = basis.policy.model_copy(update={"lineages": (*rows, *basis.policy.lineages)})
    version = revise(actor=SYSTEM, workspace=workspace, policy=policy)
    read = "; ".join(f"{', '.join(row.names[:3])} as {row.lineage}" for row in rows)
    text = (
        f"This release reads model families differently ({read}), which changes the routing rules. "
        "Certificates must be earned again. Check any slice that is closed by model family."
    )
    notify(workspace, to=Ability.GOVERN, kind="lineages_changed", key=str(version), text=text, path="policies/routing/")
