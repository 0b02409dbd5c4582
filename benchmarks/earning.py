"""What a judge comes to decide alone in a new workspace, and how many labels that takes, on public data.

uv run python -m benchmarks.earning DATA llmbar --limit 0.05

An owner sets the limit and names the advisers, and does nothing else. The published labels answer the queue in its
own order until it is empty.
"""

import os
import random
import tempfile
from pathlib import Path
from statistics import fmean, median, mode
from typing import Any, NamedTuple

import click
import django

from judgegov.runtime.postgres import Cluster

Record = dict[str, Any]
# The files of each data set, and its live judge. The files' other judges are the advisers.
DATA_SETS = {
    "llmbar": (("llmbar-natural.jsonl", "llmbar-adversarial.jsonl"), "gpt-4-rules"),
    "arena": (("arena.jsonl",), "gpt-4-turbo"),
    "summeval": (("summeval.jsonl",), "gpt-4o"),
}
# The product reads the audits after each review. Here it does so after this many, to save time.
LABELS_AT_ONCE, WHILE_NOTHING_IS_TESTED = 25, 150
# PostgreSQL's statistics are renewed at so many labels. Doing so every time would double the run.
ANALYSED_AT = (0, 175)
# Real traffic does not come with its hard cases marked.
HIDDEN = ("domain", "hard_types")


class Result(NamedTuple):
    cases: int
    labels: int
    decided: int  # By the judge, also where an audit then confirmed it.
    alone: int  # And seen by nobody.
    wrong: int
    labels_at_first_decision: int | None


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("name", type=click.Choice(list(DATA_SETS)))
@click.option("--limit", default=0.05, show_default=True, help="The error limit.")
@click.option("--cases", default=3000, show_default=True, help="Drawn with replacement. 0 takes each case once.")
@click.option("--batch", default=0, help="Cases arrive so many at a time. Left out: all at once.")
@click.option("--seeds", default=5, show_default=True)
@click.option("--advisers/--no-advisers", default=True)
@click.option(
    "--stage",
    "stages",
    multiple=True,
    metavar="JUDGE=PRICE",
    help="Fit a cascade of these on half of the cases. It is then the judge, and the other half is the traffic.",
)
def main(
    data: Path, name: str, limit: float, cases: int, batch: int, seeds: int, advisers: bool, stages: tuple[str, ...]
) -> None:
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
        criteria = data / f"{name}-criteria.yaml"
        with Cluster(Path(folder)).in_use(), database.ready():
            for seed in range(seeds):
                actions.draws = random.Random(f"draws {seed}")  # Not the stream that picks the cases.
                if stages:
                    shuffled, half = resampled(records, 0, seed), len(records) // 2
                    traffic = resampled(shuffled[half:], cases, seed)
                    workspace = set_up(traffic, "", limit, criteria, advisers=False)
                    if not seat_cascade(workspace, shuffled[:half], stages):
                        click.echo(f"Seed {seed}: no set-up keeps the limit, so people review every case")
                        results.append(Result(len(traffic), len(traffic), 0, 0, 0, None))
                        continue
                else:
                    traffic = resampled(records, cases, seed)
                    workspace = set_up(traffic, judge, limit, criteria, advisers=advisers)
                results.append(found := run(workspace, traffic, batch or len(traffic)))
                click.echo(
                    f"Seed {seed}: {found.alone / found.cases:.0%} decided alone, {found.wrong} of {found.alone} wrong;"
                    f" {found.labels} labels, {found.labels_at_first_decision or 'all'} before the first decision"
                )
    total, alone = sum(each.cases for each in results), sum(each.alone for each in results)
    click.echo(
        f"Mean: {alone / total:.1%} decided alone, {sum(each.wrong for each in results) / max(alone, 1):.1%} of those"
        f" wrong; {sum(each.decided for each in results) / total:.1%} with the audited ones;"
        f" {fmean(each.labels for each in results):.0f} labels; median before the first decision"
        f" {median(each.labels_at_first_decision or each.labels for each in results):.0f}"
    )


def resampled(records: list[Record], cases: int, seed: int) -> list[Record]:
    chance = random.Random(seed)
    drawn = chance.choices(records, k=cases) if cases else chance.sample(records, len(records))
    return [
        {key: value for key, value in record.items() if key not in HIDDEN} | {"id": f"case-{number}"}
        for number, record in enumerate(drawn)
    ]


def set_up(traffic: list[Record], judge: str, limit: float, criteria: Path, *, advisers: bool) -> Any:
    from calibration.trust.policy import TrustPolicy
    from review.criteria.table import parse_table
    from review.routing.policy import RoutingPolicy
    from tests import builders as b

    others = sorted({each["judge"] for each in traffic[0]["judgments"]} - {judge}) if advisers else []
    routing = {"raters": 1, "audit_rate": RoutingPolicy().audit_rate, "advisers": others}
    kind, table = ("pointwise", {"table": parse_table(criteria.read_text())}) if criteria.exists() else ("pairwise", {})
    workspace = b.workspace(kind, judge=judge, provisional=False, **table, **routing)
    b.set_policy(workspace, TrustPolicy, error_limit=limit)
    return workspace


def seat_cascade(workspace: Any, labelled: list[Record], stages: tuple[str, ...]) -> bool:
    from review.judges.queries import find_judge
    from review.teams.actions import make_first_judge
    from tests import builders as b
    from tests.calibration.cascades.scenes import GOLD, fit

    b.send(workspace, [each | {"id": f"gold-{each['id']}"} for each in labelled], gold="set", **GOLD)
    fitted = fit(workspace, stages=stages)
    if not fitted["proposed"]:
        return False
    click.echo(f"The fit promises {fitted['proposed']['share']:.0%}, {fitted['proposed']['error']:.1%} wrong")
    make_first_judge(actor=b.OPERATOR, judge=find_judge(workspace, fitted["judge"]))
    return True


def peoples_verdicts(workspace: Any, traffic: list[Record]) -> dict[str, str | None]:
    """The majority's, under the workspace's criteria."""
    from review.criteria.queries import current_criteria
    from review.criteria.rules import derive_verdict

    table = current_criteria(workspace).table
    return {
        record["id"]: mode(
            each.get("verdict") or derive_verdict(table, None, each["scores"]) for each in record["labels"]
        )
        for record in traffic
    }


def run(workspace: Any, traffic: list[Record], batch: int) -> Result:
    from calibration.trust.summary import act_on_audits
    from review.routing.models import Routing
    from tests import builders as b
    from tests.calibration.trust import scenes

    truth = peoples_verdicts(workspace, traffic)
    decided = Routing.objects.filter(workspace=workspace, decision__grant__isnull=False)
    labelled, first = workspace.reviews.filter(state="resolved"), None
    for start in range(0, len(traffic), batch):
        b.send(workspace, traffic[start : start + batch], skip_labels=True)
        while True:
            act_on_audits(workspace)
            if first is None and decided.exists():
                first = labelled.count()
            is_quiet = workspace.ladders.exists() and not workspace.ladders.exclude(aims={}).exists()
            most = WHILE_NOTHING_IS_TESTED if is_quiet else LABELS_AT_ONCE
            if not scenes.answer(workspace, truth.__getitem__, most=most, analyse=labelled.count() in ANALYSED_AT):
                break
    unseen = decided.exclude(case__in=labelled.values("case")).values_list("case__external_id", "decision__outcome")
    wrong = sum(truth[case] != said for case, said in unseen)
    return Result(len(traffic), labelled.count(), decided.count(), len(unseen), wrong, first)


if __name__ == "__main__":
    main()
