"""What a judge comes to decide alone in a new workspace, and how many labels that takes, on public data.

uv run python -m benchmarks.earning DATA llmbar --limit 0.05

Cases arrive in batches, and the published labels empty the queue after each batch.
"""

import os
import random
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import click
import django

from judgegov.runtime.postgres import Cluster

Record = dict[str, Any]
# The files of each data set, and its live judge. The files' other judges are the advisers.
DATA_SETS = {
    "llmbar": (("llmbar-natural.jsonl", "llmbar-adversarial.jsonl"), "gpt-4-rules"),
    "arena": (("arena.jsonl",), "gpt-4-turbo"),
}
FIRST_CASES, BATCH = 150, 75
# Real traffic does not come with its hard cases marked.
HIDDEN = ("domain", "hard_types")


class Result(NamedTuple):
    labels: int
    alone: int
    wrong: int
    labels_at_first_decision: int | None


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("name", type=click.Choice(list(DATA_SETS)))
@click.option("--limit", default=0.05, show_default=True, help="The error limit.")
@click.option("--cases", default=3000, show_default=True)
@click.option("--seeds", default=5, show_default=True)
@click.option("--fit/--no-fit", default=True, help=f"An owner fits and adopts a risk rule after {FIRST_CASES} cases.")
def main(data: Path, name: str, limit: float, cases: int, seeds: int, fit: bool) -> None:
    files, judge = DATA_SETS[name]
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(JUDGEGOV_HOME=folder, DJANGO_SETTINGS_MODULE="judgegov.settings")
        django.setup()
        from django.conf import settings

        from judgegov.runtime import database
        from review.routing import actions
        from tests.builders import read_jsonl

        settings.JOBS_WAKE = "ignore"
        records, results = read_jsonl(*(data / each for each in files)), []
        with Cluster(Path(folder)).in_use(), database.ready():
            for seed in range(seeds):
                actions.draws = random.Random(seed)
                results.append(found := run(resampled(records, cases, seed), judge, limit, fit=fit))
                click.echo(
                    f"Seed {seed}: {found.alone / cases:.0%} decided alone, {found.wrong} of {found.alone} wrong;"
                    f" {found.labels} labels, {found.labels_at_first_decision or 'all'} before the first decision"
                )
    alone, labels = sum(each.alone for each in results), fmean(each.labels for each in results)
    wrong = sum(each.wrong for each in results) / max(alone, 1)
    click.echo(f"Mean: {alone / seeds / cases:.0%} decided alone, {wrong:.1%} of those wrong; {labels:.0f} labels")


def resampled(records: list[Record], cases: int, seed: int) -> list[Record]:
    """The first cases never come again, so a rule that is fitted on them is not measured on their copies."""
    chance = random.Random(seed)
    shuffled = chance.sample(records, len(records))
    drawn = shuffled[:FIRST_CASES] + chance.choices(shuffled[FIRST_CASES:], k=cases - FIRST_CASES)
    return [
        {key: value for key, value in record.items() if key not in HIDDEN} | {"id": f"case-{number}"}
        for number, record in enumerate(drawn)
    ]


def run(traffic: list[Record], judge: str, limit: float, *, fit: bool) -> Result:
    from calibration.risk.actions import adopt_risk_rule, fit_risk_rule
    from calibration.risk.report import RiskRequest
    from calibration.trust.policy import TrustPolicy
    from calibration.trust.summary import act_on_audits
    from judgegov.base.access.roles import OPERATOR
    from review.routing.models import Routing
    from review.routing.policy import RoutingPolicy
    from tests import builders as b
    from tests.calibration.trust import scenes

    workspace = b.workspace("pairwise", judge=judge, provisional=False, raters=1, audit_rate=RoutingPolicy().audit_rate)
    b.set_policy(workspace, TrustPolicy, error_limit=limit)
    truth = {record["id"]: record["labels"][0]["verdict"] for record in traffic}
    alone = Routing.objects.filter(workspace=workspace, decision__grant__isnull=False, audit_review=None)
    labelled, first = workspace.reviews.filter(state="resolved"), None
    for start in range(0, len(traffic), BATCH):
        if fit and start == FIRST_CASES:
            rule = fit_risk_rule(actor=OPERATOR, workspace=workspace, request=RiskRequest())
            if rule.numbers:
                adopt_risk_rule(actor=OPERATOR, rule=rule, replace_optional_rules=True)
        b.send(workspace, traffic[start : start + BATCH], skip_labels=True)
        if first is None and alone.exists():
            first = labelled.count()
        scenes.answer(workspace, truth.__getitem__)
        act_on_audits(workspace)
    decisions = alone.values_list("case__external_id", "decision__outcome")
    return Result(labelled.count(), len(decisions), sum(truth[case] != said for case, said in decisions), first)


if __name__ == "__main__":
    main()
