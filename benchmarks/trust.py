"""What a risk rule adds to an import, and how soon a slice closes after the audit that shows it failing.

uv run python -m benchmarks.trust
"""

import os
import random
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import click
import django

from benchmarks.timing import seconds
from benchmarks.work import JUDGE, Work
from judgegov.runtime.postgres import Cluster

SEED_CASES = 10_000
ID_COLUMNS = ("id", "case_id", "review_id", "audit_review_id", "decision_id", "resolution_id")


@click.command()
@click.option("--cases", default=1_000_000, show_default=True, help="In the workspace whose slice fails; 0 skips it.")
@click.option("--rounds", default=7, show_default=True, help="Imports with and without a rule, by turns; 0 skips them.")
def main(cases: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(JUDGEGOV_HOME=folder, DJANGO_SETTINGS_MODULE="judgegov.settings")
        django.setup()
        from django.conf import settings

        from judgegov.runtime import database

        settings.JOBS_WAKE = "ignore"
        with Cluster(Path(folder)).in_use(), database.ready():
            if rounds:
                time_risk_rule(rounds)
            if cases:
                time_closing(cases)


def time_risk_rule(rounds: int) -> None:
    """Both workspaces get the benchmark's pairs with two advisers, and send the same share of them to people."""
    from calibration.risk.actions import adopt_risk_rule, fit_risk_rule
    from calibration.risk.report import RiskRequest
    from judgegov.base.access.roles import OPERATOR
    from review.imports import actions
    from review.routing.actions import route_due
    from tests import builders as b

    chance, pairs = random.Random(0), Work.generated().pairs
    for pair in pairs:
        verdict, wrong = pair["judgments"][0]["verdict"], chance.random() < 0.2
        other = {"a": "b", "b": "a"}[verdict]
        pair["labels"] = [{"rater": "simulated", "verdict": other if wrong else verdict}]
        pair["hard_types"] = ["hard"] if wrong else []
        pair["judgments"] += [{"judge": name, "verdict": other if wrong else verdict} for name in ("second", "third")]
    plain, ruled = (b.workspace("pairwise", judge=JUDGE, audit_rate=0.05) for _ in range(2))
    b.send(ruled, next(Work(pairs).batches(0, len(pairs))))
    rule = fit_risk_rule(actor=OPERATOR, workspace=ruled, request=RiskRequest())
    adopt_risk_rule(actor=OPERATOR, rule=rule, replace_optional_rules=True)

    routing: dict[Any, list[float]] = {plain: [], ruled: []}
    whole: dict[Any, list[float]] = {plain: [], ruled: []}

    def timed_routing(workspace: Any, among: Any) -> int:
        start, routed = time.perf_counter(), route_due(workspace, among)
        routing[workspace].append(time.perf_counter() - start)
        return routed

    vars(actions)["route_due"] = timed_routing
    for turn in range(1, rounds + 1):
        for workspace in (plain, ruled) if turn % 2 else (ruled, plain):
            records, start = next(Work(pairs).batches(turn * 4000, (turn + 1) * 4000)), time.perf_counter()
            b.send(workspace, records, skip_labels=True)
            whole[workspace].append(time.perf_counter() - start)
    vars(actions)["route_due"] = route_due
    for title, times in {"Import with routing": whole, "Routing alone": routing}.items():
        without, with_rule = median(times[plain]), median(times[ruled])
        click.echo(
            f"{title}, 4,000 cases: {without:.2f} s, and {with_rule:.2f} s with a rule ({with_rule / without - 1:+.0%})"
        )


def time_closing(cases: int) -> None:
    from django.db import connection

    from calibration.trust import summary
    from calibration.trust.models import Block
    from tests import builders as b
    from tests.calibration.trust import scenes

    workspace = b.workspace(raters=1, audit_rate=0.05)
    for domain in range(20):
        scenes.traffic(workspace, SEED_CASES // 20, domain=f"domain-{domain}")
    scenes.answer(workspace)
    _multiply(workspace.pk, cases // SEED_CASES)
    click.echo(f"The first refresh of {cases:,} cases: {seconds(partial(summary.refresh, workspace)):.1f} s")
    scenes.traffic(workspace, 2000, domain="domain-0")
    scenes.answer(workspace)
    click.echo(f"The next, after 2,000 more: {seconds(partial(summary.refresh, workspace)):.1f} s")
    scenes.traffic(workspace, wrong=400, domain="domain-new")
    scenes.answer(workspace)
    connection.cursor().execute("ANALYZE")
    start = time.perf_counter()
    summary.close_at_once(workspace)
    click.echo(f"{Block.objects.count()} slice closed and recalled in {time.perf_counter() - start:.1f} s")


def _multiply(workspace_id: int, times: int) -> None:
    """Copy the rows that trust reads. Importing a million would take minutes."""
    from django.db import connection, transaction

    from review.cases.models import Case
    from review.labels.models import Resolution, Review
    from review.routing.models import Decision, Routing

    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        for model in (Resolution, Case, Review, Decision, Routing):
            names = [str(field.column) for field in model._meta.concrete_fields]
            changed = {name: f"{name} + n * 1000000" for name in ID_COLUMNS} | {
                "external_id": "external_id || ' ' || n"
            }
            own = f"workspace_id = {workspace_id}"
            if model is Resolution:
                own = f"review_id IN (SELECT id FROM {Review._meta.db_table} WHERE {own})"
            table, copied = model._meta.db_table, ", ".join(changed.get(name, name) for name in names)
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(names)}) SELECT {copied}"
                f" FROM generate_series(1, {times - 1}) n, {table} WHERE {own} ORDER BY n"
            )
            if "id" in names:
                cursor.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), {times} * 1000000)")
    connection.cursor().execute("VACUUM ANALYZE")


if __name__ == "__main__":
    main()
