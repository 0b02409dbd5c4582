import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from judgegov.base.errors import Refused
from judgegov.cli import explanation_of
from judgegov.cli.output import json_option, progress, show
from judgegov.cli.remote import fields, local_workspace, request, url_option

OPENS_DATABASE_ITSELF = True
EXIT_CODES = {"pass": 0, "fail": 1, "insufficient_evidence": 3}
LONGEST_PAUSE_SECONDS = 5

workspace_option = click.option("--workspace", required=True, metavar="W")


class NoCheck(click.ClickException):
    exit_code = 2  # 1 would say that the release is worse.


@click.group("suite")
def command() -> None:
    """Keep lists of inputs, and check a release of your app on them."""


@command.command()
@click.argument("suite")
@click.argument("a")
@click.argument("b")
@workspace_option
@click.option("--allow", type=click.IntRange(0), default=0, metavar="N", help="Tolerate N regressions, if not major.")
@click.option("--wait", type=click.FloatRange(0), default=0, metavar="SECONDS", help="While it is too early to tell.")
@click.option("--markdown", type=click.File("a", "utf-8", lazy=False), help="Add a summary to this file.")
@url_option
@json_option
def check(suite: str, workspace: str, wait: float, markdown: Any, url: str, as_json: bool, **asked: Any) -> None:
    """Did release B break what A passed? Exit 0 if not, 1 if it did, and 3 if it is too early to tell."""
    try:
        with _checker(url, workspace, suite, asked) as run:
            report = _once_settled(run, wait)
    except Exception as error:
        if not (message := explanation_of(error)):
            raise
        raise NoCheck(message) from error
    text, summary = report.pop("text"), report.pop("markdown")
    if markdown:
        markdown.write(summary)
    show(report, as_json=as_json, text=text)
    click.get_current_context().exit(EXIT_CODES[report["result"]])


@contextmanager
def _checker(url: str, workspace: str, suite: str, asked: dict[str, Any]) -> Iterator[Callable[[], dict[str, Any]]]:
    if url:
        route, shape = f"suites/{quote(suite, safe='')}/check/", fields("result", "conclusion", "text", "markdown")
        yield lambda: request(url, workspace, "POST", route, shape, json=asked)
        return
    with local_workspace(workspace) as found:
        from pydantic import ValidationError

        from judgegov.base.access.roles import OPERATOR
        from review.cases.parsing import problems_in
        from review.suites.checking import SuiteCheckRequest, run_check
        from review.suites.queries import find_suite

        try:
            pair = SuiteCheckRequest(**asked)
        except ValidationError as error:
            raise Refused(str(problems_in("", error)[0])) from None
        yield lambda: run_check(actor=OPERATOR, suite=find_suite(found, suite), request=pair).model_dump(mode="json")


def _once_settled(run: Callable[[], dict[str, Any]], wait: float) -> dict[str, Any]:
    deadline, pause, said = time.monotonic() + wait, 0.25, ""
    while (report := run())["result"] == "insufficient_evidence" and (left := deadline - time.monotonic()) > 0:
        if report["conclusion"] != said:
            progress(said := report["conclusion"])
        time.sleep(min(pause := min(pause * 2, LONGEST_PAUSE_SECONDS), left))
    return report


@command.command()
@click.argument("suite")
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@workspace_option
@click.option("--case", "names", multiple=True, metavar="ID", help="In place of FILE: a case's input. Repeat it.")
@click.option("--map", "mapping", multiple=True, metavar="COLUMN=FIELD", help="Say what a column holds.")
@click.option("--encoding", default="", help="Of a text file. Default: UTF-8.")
@json_option
def add(
    suite: str,
    file: Path | None,
    workspace: str,
    names: tuple[str, ...],
    mapping: tuple[str, ...],
    encoding: str,
    as_json: bool,
) -> None:
    """Add the inputs in FILE to a suite, which is made if it is new. You attest that they may be exported."""
    if bool(file) == bool(names):
        raise click.UsageError("Give either FILE or --case.")
    with local_workspace(workspace) as found:
        from pydantic import ValidationError

        from judgegov.base.access.roles import OPERATOR
        from review.cases.models import Case
        from review.cases.parsing import problems_in
        from review.cases.queries import find_case
        from review.imports.formats.sources import Options, Source
        from review.suites.actions import add_cases, add_file

        if file:
            columns = {column.strip(): field.strip() for column, _, field in (each.rpartition("=") for each in mapping)}
            try:
                options = Options(mapping=columns, encoding=encoding)
            except ValidationError as error:
                raise Refused(str(problems_in("", error)[0])) from None
            source = Source.from_path(file, encoding=options.encoding)
            added = add_file(actor=OPERATOR, workspace=found, name=suite, source=source, options=options)
        else:
            cases = Case.objects.filter(pk__in=[find_case(found, name).pk for name in names])
            added = add_cases(actor=OPERATOR, workspace=found, name=suite, cases=cases)
    for note in added.notes:
        progress(note)
    text = f"Inputs added to {added.suite}: {added.count:,}. Its version is {added.suite.version}."
    show({"added": added.count, "version": added.suite.version}, as_json=as_json, text=text)


@command.command("list")
@workspace_option
def list_(workspace: str) -> None:
    """Print each suite's name, version and number of inputs."""
    with local_workspace(workspace) as found:
        from review.suites.queries import suites_of

        for suite in suites_of(found).order_by("name"):
            click.echo(f"{suite.name}\t{suite.version}\t{suite.size}")
