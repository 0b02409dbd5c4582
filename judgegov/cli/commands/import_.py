import codecs
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from judgegov.access.roles import OPERATOR, get_workspace
from judgegov.cli.output import json_option, progress, show
from judgegov.errors import Refused
from review.cases.models import Purpose
from review.cases.records import printable
from review.formats.cells import DATE_ORDERS
from review.formats.format import Options, Rows
from review.formats.reading import FORMAT_NAMES, Reading
from review.formats.sources import Source
from review.intake.actions import import_records
from review.intake.options import BadRecords, ImportOptions, ImportResult


def _rights(context: click.Context, option: click.Parameter, listed: str) -> list[str]:
    rights = listed.lower().replace(",", " ").split()
    if unknown := [right for right in rights if right not in Purpose.values]:
        raise click.BadParameter(f"{unknown[0]} is not one of {', '.join(Purpose.values)}")
    return rights


def _mapping(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as COLUMN=FIELD")
    return {column.strip(): field.strip() for column, _, field in (pair.rpartition("=") for pair in pairs)}


def _encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        b" ".decode(name or "utf-8", errors="ignore")
    except LookupError:
        raise click.BadParameter(f"{name} is not a text encoding") from None
    return "" if not name or codecs.lookup(name).name == "utf-8" else name


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False, path_type=Path))
@click.option("--workspace", required=True, metavar="W")
@click.option("--skip-labels", is_flag=True, help="Leave out the human labels in the files.")
@click.option(
    "--rights", default="", metavar="LIST", callback=_rights, help="Attest uses: gold,external,export,training."
)
@click.option("--basis", default="", metavar="TEXT", help="Why you hold those rights.")
@click.option("--public", default="", metavar="SOURCE", help="Attest that the data is published there: all rights.")
@click.option("--gold", default="", metavar="SET", help="Freeze the labelled cases in a new version of this gold set.")
@click.option("--purpose", type=click.Choice(["representative", "stress"]), help="The gold set's purpose.")
@click.option("--judge", default="", metavar="J", help="The judge of the verdicts in another tool's file.")
@click.option("--format", "file_format", type=click.Choice(FORMAT_NAMES), help="Default: recognised from the content.")
@click.option(
    "--map", "mapping", multiple=True, metavar="COLUMN=FIELD", callback=_mapping, help="Say what a column holds."
)
@click.option("--dates", type=click.Choice(DATE_ORDERS), help="How to read a date such as 01/02/2026.")
@click.option("--encoding", default="", callback=_encoding, help="Of text files. Default: UTF-8.")
@click.option("--dry-run", is_flag=True, help="Check everything and store nothing.")
@json_option
def command(files: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """Import cases, with any verdicts and labels, from FILES (- for standard input). It is all or nothing."""
    if given["public"] and (given["rights"] or given["basis"]):
        raise click.UsageError("Give either --rights with --basis, or --public, which grants every right.")
    if given["purpose"] and not given["gold"]:
        raise click.UsageError("--purpose goes with --gold.")
    if given["gold"] and given["skip_labels"]:
        raise click.UsageError("A gold set is made of labels, so --gold can't go with --skip-labels.")
    workspace = get_workspace(OPERATOR, given["workspace"])
    options = ImportOptions(**{name: given[name] for name in ("skip_labels", "rights", "basis", "public", "dry_run")})
    with ExitStack() as stack:
        reading = Reading(
            [_source(path, given["encoding"], stack) for path in files],
            Options(given["file_format"] or "", given["judge"], given["mapping"], given["dates"] or ""),
        )
        if reading.problems:
            raise BadRecords(reading.problems, len(reading.problems))
        result = import_records(_with_progress(reading), actor=OPERATOR, workspace=workspace, options=options)
    for note in reading.notes:
        progress(printable(note))
    show(_counts(result) | {"dry_run": options.dry_run}, as_json=as_json, text=_sentence(result, options))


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
        for number, row in enumerate(reading.rows()):
            if number % 250 == 0:
                bar.update(max(0, reading.position - bar.pos))
            yield row
        bar.update(reading.size - bar.pos)


def _counts(result: ImportResult) -> dict[str, Any]:
    return {name: getattr(result, name) for name in ("records", "new_cases", "new_judgments", "new_labels", "erased")}


def _sentence(result: ImportResult, options: ImportOptions) -> str:
    added = f"{result.new_cases:,} cases, {result.new_judgments:,} judgments and {result.new_labels:,} labels"
    outcome = "Nothing was stored; it would add" if options.dry_run else "Added"
    return f"Read {result.records:,} records. {outcome} {added}."
