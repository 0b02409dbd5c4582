"""Cited chats and agent runs of real size, to be rated claim by claim. One already awaits an adjudicator."""

from judgegov.base.access.actions import find_user, set_roles
from judgegov.base.access.models import Role
from judgegov.base.access.roles import OPERATOR
from judgegov.demo.cases import records_in
from judgegov.demo.stage import Clock, account_name
from judgegov.workspaces.actions import create_workspace
from review.cases.parsing import RawRow
from review.criteria.starters import starter_table
from review.criteria.table import Table
from review.imports.actions import import_records
from review.imports.options import ImportOptions
from review.routing.policy import RoutingPolicy

JUDGE = "claims-v1"


def play(clock: Clock) -> None:
    clock.set(days_ago=0)
    grounded, agent = (starter_table(key, "pointwise") for key in ("grounded", "agent"))
    workspace = create_workspace(
        actor=OPERATOR,
        slug="demo-conversations",
        name="Chats and agent runs",
        kind="pointwise",
        judge=JUDGE,
        table=Table(criteria=(*grounded.criteria, agent.by_key["rules"])),
        policy=RoutingPolicy(raters=1),
        is_demo=True,
    )
    for role in Role:
        set_roles(actor=OPERATOR, workspace=workspace, user=find_user(account_name(role)), roles=[role])
    rows = [RawRow(record["id"], record) for record in records_in("conversations")]
    options = ImportOptions(rights=["gold", "export"], basis="Written for the demo")
    import_records(rows, actor=OPERATOR, workspace=workspace, options=options)
