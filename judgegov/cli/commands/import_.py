import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import pydantic

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from judgegov.cli.options import column_mapping, workspace_option
from judgegov.cli.output import json_option, progress, show
from review.calls.runner import finish_traffic
from review.cases.parsing import problems_in
from review.imports.actions import import_records
from review.imports.formats.cells import DATE_ORDERS
from review.imports.formats.reading import FORMAT_NAMES, Reading
from review.imports.formats.sources import Rows, Source
from review.imports.options import ImportOptions, ImportOutcome
from review.imports.queries import judge_names


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False, path_type=Path))
@workspace_option
@click.option("--skip-labels", is_flag=True, help="Leave out the human labels in the files.")
@click.option("--rights", default="", metavar="LIST", help="Attest uses: gold,external,export,training.")
@click.option("--basis", default="", metavar="TEXT", help="Why you hold those rights.")
@click.option("--public", default="", metavar="SOURCE", help="Attest that the data is published there: all rights.")
@click.option("--gold", default="", metavar="SET", help="Freeze the labelled cases in a new version of this gold set.")
@click.option("--purpose", type=click.Choice(["representative", "stress"]), help="The gold set's purpose.")
@click.option(
    "--judge", default="", metavar="J", help="Merge another tool's verdicts into this judge, or name a table's judge."
)
@click.option("--format", type=click.Choice(FORMAT_NAMES), help="Default: recognised from the content.")
@click.option(
    "--map",
    "mapping",
    multiple=True,
    metavar="COLUMN=FIELD",
    callback=column_mapping,
    help="Say what a column holds. Repeat it.",
)
@click.option("--dates", type=click.Choice(DATE_ORDERS), help="How to read a date such as 01/02/2026.")
@click.option("--encoding", default="", help="Of text files. Default: UTF-8.")
@click.option("--dry-run", is_flag=True, help="Check everything and store nothing.")
@json_option
def command(files: tuple[Path, ...], workspace: Workspace, dry_run: bool, as_json: bool, **given: Any) -> None:
    """Import cases, with any verdicts and labels, from FILES (- for standard input). It is all or nothing."""
    options = _options(given)
    with ExitStack() as stack:
        reading = Reading([_source(path, options.encoding, stack) for path in files], options, judge_names(workspace))
        rows = _with_progress(reading)
        outcome = import_records(rows, actor=OPERATOR, workspace=workspace, options=options, dry_run=dry_run)
    outcome.notes[:0] = reading.notes
    for note in outcome.notes:
        progress(note)
    if outcome.to_assign and not dry_run:
        progress(
            f"Say what {', '.join(outcome.to_assign)} answer for, and which scores pass: under Judges, Assign judges,"
            f" or with judgegov judge assign JUDGE --workspace {workspace.slug} --criterion KEY --passes-from X."
        )
    if not (dry_run or options.gold):
        finish_traffic(workspace, list(outcome.case_ids), report=progress)
    show(outcome.model_dump() | {"dry_run": dry_run}, as_json=as_json, text="\n".join(_lines(outcome, dry_run)))


def _options(given: dict[str, Any]) -> ImportOptions:
    given["rights"] = given["rights"].replace(",", " ").split()
    try:
        return ImportOptions(**{name: value for name, value in given.items() if value})
    except pydantic.ValidationError as error:
        problem = problems_in("", error)[0]
        flag = problem.field.partition("[")[0].partition(".")[0].replace("mapping", "map")
        raise click.UsageError(f"--{flag}: {problem.message}" if flag else problem.message) from error


def _source(path: Path, encoding: str, stack: ExitStack) -> Source:
    try:
        if str(path) != "-" and path.is_file():
            path.open("rb").close()
            return Source.from_path(path, encoding=encoding)
        # A pipe can be read only once, and recognising a file reads its start several times.
        copy = Path(
            stack.enter_context(tempfile.TemporaryDirectory()), "stdin" if str(path) == "-" else path.name or "_"
        )
        with click.open_file(path, "rb") as pipe, copy.open("wb") as kept:
            shutil.copyfileobj(pipe, kept)
        return Source.from_path(copy, encoding=encoding)
    except OSError as error:
        raise Refused(f"{path} can't be read: {error.strerror}.") from error


def _with_progress(reading: Reading) -> Rows:
    hidden = not sys.stderr.isatty()
    with click.progressbar(length=reading.size, label="Importing", file=sys.stderr, hidden=hidden) as bar:
        for number, row in enumerate(reading):
            if number % 250 == 0:
                bar.update(max(0, reading.position - bar.pos))
            yield row
        bar.update(reading.size - bar.pos)


def _lines(outcome: ImportOutcome, dry_run: bool) -> Iterator[str]:
    added = f"cases: {outcome.new_cases:,}, judgments: {outcome.new_judgments:,}, labels: {outcome.new_labels:,}"
    yield f"Records read: {outcome.records:,}. {'Dry run, nothing stored. Would add' if dry_run else 'Added'} {added}."
    if outcome.updated_cases:
        yield f"Known cases with new metadata: {outcome.updated_cases:,}."
    if outcome.erased:
        yield f"Left out, because they were erased earlier: {outcome.erased:,}."
    if gold := outcome.gold:
        version = f" Its latest version is {gold.version}." if gold.version and not dry_run else ""
        yield f"{'Would admit' if dry_run else 'Admitted'} to the gold set {gold.name}: {gold.admitted:,}.{version}"
        yield from gold.advice
