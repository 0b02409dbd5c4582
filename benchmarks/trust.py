"""What a risk rule adds to an import, and what the trust figures and the closing of a slice cost as cases grow.

uv run python -m benchmarks.trust
"""

import gc
import os
import random
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import click
import django

from benchmarks.timing import seconds
from benchmarks.work import JUDGE, Work
from judgegov.runtime import COLLECT_AFTER_OBJECTS
from judgegov.runtime.postgres import Cluster

SEED_CASES, STRIDE, REPEATS = 10_000, 1_000_000, 3
ID_COLUMNS = ("id", "case_id", "review_id", "audit_review_id", "decision_id", "resolution_id")


@click.command()
@click.option("--cases", multiple=True, default=(100_000, 1_000_000), show_default=True, help="A size; 0 skips them.")
@click.option("--audit-rate", default=0.05, show_default=True)
@click.option("--rounds", default=15, show_default=True, help="Imports with and without a rule; 0 skips them.")
def main(cases: tuple[int, ...], audit_rate: float, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(JUDGEGOV_HOME=folder, DJANGO_SETTINGS_MODULE="judgegov.settings")
        django.setup()
        from django.conf import settings

        from judgegov.runtime import database

        settings.JOBS_WAKE = "ignore"
        with Cluster(Path(folder)).in_use(), database.ready():
            if rounds:
                time_risk_rule(rounds)
            if any(cases):
                time_sizes(sorted(cases), audit_rate)


def time_risk_rule(rounds: int) -> None:
    """Both workspaces get the benchmark's pairs with two advisers, and send the same share of them to people."""
    from calibration.risk.actions import adopt_risk_rule, fit_risk_rule
    from calibration.risk.report import RiskRequest
    from judgegov.base.access.roles import OPERATOR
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

    # As under `serve`. Python's default would put a full collection into some imports and not others.
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    gc.freeze()
    times: dict[Any, list[float]] = {plain: [], ruled: []}
    for turn in range(1, rounds + 1):
        for workspace in (plain, ruled) if turn % 2 else (ruled, plain):
            records = next(Work(pairs).batches(turn * 4000, (turn + 1) * 4000))
            times[workspace].append(seconds(partial(b.send, workspace, records, skip_labels=True)))
    without, with_rule = median(times[plain]), median(times[ruled])
    click.echo(f"4,000 cases: {without:.2f} s, and {with_rule:.2f} s with a rule ({with_rule / without - 1:+.0%})")


def time_sizes(sizes: list[int], audit_rate: float) -> None:
    """One workspace grows through the sizes. It has 20 domains."""
    from calibration.trust import summary
    from calibration.trust.models import Total
    from tests import builders as b
    from tests.calibration.trust import scenes

    workspace, copies = b.workspace(raters=1, audit_rate=audit_rate), 1
    for domain in range(20):
        scenes.traffic(workspace, SEED_CASES // 20, domain=f"domain-{domain}")
    scenes.answer(workspace)
    for cases in sizes:
        _multiply(cases // SEED_CASES - copies)
        copies = cases // SEED_CASES
        Total.objects.all().delete()
        click.echo(f"{cases:,} cases, {workspace.reviews.filter(kind='audit').count():,} audits")
        click.echo(f"  A refresh from nothing: {seconds(partial(summary.refresh, workspace)):.1f} s")
        _time_steps(workspace, f"new-at-{cases}")


def _time_steps(workspace: Any, label: str) -> None:
    from calibration.trust import summary
    from calibration.trust.models import ClosedSlice
    from tests.calibration.trust import scenes

    def refresh(_: int) -> float:
        scenes.traffic(workspace, 2000, domain="domain-0")
        scenes.answer(workspace)
        return seconds(partial(summary.refresh, workspace))

    def close(turn: int) -> float:
        before = ClosedSlice.objects.count()
        scenes.traffic(workspace, wrong=600, domain=f"{label}-{turn}")
        scenes.answer(workspace)
        took = seconds(partial(summary.close_at_once, workspace))
        assert ClosedSlice.objects.count() == before + 1
        summary.refresh(workspace)
        return took

    for title, step in (("A refresh after 2,000 more cases", refresh), ("Closing a failing slice", close)):
        click.echo(f"  {title}: {median(map(step, range(REPEATS))):.2f} s")


def _multiply(copies: int) -> None:
    """Copy the first cases' rows that trust reads. Importing a million would take minutes."""
    from django.db import connection, transaction

    from review.cases.models import Case
    from review.labels.models import Rating, Resolution, Review
    from review.routing.models import Decision, Routing

    first = Case.objects.latest("id").pk // STRIDE + 1
    reviewed = f"review_id IN (SELECT id FROM {Review._meta.db_table} WHERE case_id < {STRIDE})"
    originals = {Rating: reviewed, Resolution: reviewed, Case: f"id < {STRIDE}"}
    changed = {name: f"{name} + n * {STRIDE}::bigint" for name in ID_COLUMNS} | {
        "external_id": "external_id || ' ' || n"
    }
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        for model in (Rating, Resolution, Case, Review, Decision, Routing):
            names = [str(field.column) for field in model._meta.concrete_fields]
            table, copied = model._meta.db_table, ", ".join(changed.get(name, name) for name in names)
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(names)}) SELECT {copied}"
                f" FROM generate_series({first}, {first + copies - 1}) n, {table}"
                f" WHERE {originals.get(model, f'case_id < {STRIDE}')} ORDER BY n"
            )
            if "id" in names:
                cursor.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), {(first + copies) * STRIDE})")
    connection.cursor().execute("VACUUM ANALYZE")


if __name__ == "__main__":
    main()
