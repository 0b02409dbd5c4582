from typing import Any, TextIO

import click
from pydantic import ValidationError

from calibration.cascades.fitting import fit_cascade, judge_the_gold_set
from calibration.cascades.report import CascadeRequest
from calibration.tuning import improving
from calibration.tuning.cutting import CutRequest, choose_cut
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from judgegov.cli.options import workspace_option
from judgegov.cli.output import json_option, progress, show
from review.calls.actions import create_judge
from review.calls.definitions import CallLimits, JudgeDefinition
from review.calls.runner import see_through
from review.calls.settings import JudgeSettings
from review.judges.queries import find_judge
from review.teams.actions import Assignment, assign
from review.teams.queries import role_of


@click.group()
def command() -> None:
    """Add judges that judgegov calls, and make better ones from people's labels."""


@command.command()
@click.argument("name")
@workspace_option
@click.option("--model", required=True, help="The model to ask for.")
@click.option("--base-url", required=True, help="Such as http://localhost:11434/v1.")
@click.option("--provider", type=click.Choice(["openai", "anthropic"]), default="openai", help="The protocol.")
@click.option("--key-variable", default="", help="The environment variable that holds the key.")
@click.option(
    "--external/--internal", default=None, help="Whether text leaves your organisation. Default: unless on loopback."
)
@click.option("--lineage", default="", help="Default: looked up from the model's name.")
@click.option("--prompt", type=click.File(encoding="utf-8-sig"), help="A file with instructions of your own.")
@click.option("--temperature", type=float, help="Sent only when set.")
@click.option("--max-tokens", type=int, help="The longest reply.")
@click.option("--repeats", type=int, default=1, help="Calls in each order.")
@click.option("--concurrency", type=int, help="Calls in flight at most. Default: 8.")
@click.option("--timeout", "timeout_seconds", type=float, help="Seconds to wait for a reply. Default: 60.")
@json_option
def add(*, workspace: Workspace, prompt: TextIO | None, as_json: bool, **options: Any) -> None:
    """Add a judge in shadow."""

    def take(*names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := options.pop(name)) is not None}

    try:
        settings = JudgeSettings(**take("temperature", "max_tokens"))
        limits = CallLimits(**take("concurrency", "timeout_seconds"))
        definition = JudgeDefinition(**options, prompt=prompt.read() if prompt else "", settings=settings)
    except ValidationError as error:
        raise _refusal(error) from None
    except UnicodeDecodeError:
        raise Refused("The prompt file is not UTF-8 text.") from None
    judge = create_judge(actor=OPERATOR, workspace=workspace, definition=definition, limits=limits)
    text = f"Added {judge.name} in shadow. It grades {limits.shadow_rate:.0%} of new traffic and decides nothing."
    if judge.external:
        text += " It is external, so it gets only cases with the external right."
    show({"id": judge.pk, "name": judge.name, "mode": "shadow", "external": judge.external}, as_json=as_json, text=text)


@command.command("assign")
@click.argument("name", metavar="J")
@workspace_option
@click.option("--criterion", metavar="KEY", help="The criterion that it answers for. '' is the whole case.")
@click.option("--passes-from", type=float, metavar="X", help="A score of X or more passes. True is 1.")
@click.option("--passes-up-to", type=float, metavar="X", help="A score of X or less passes. False is 0.")
@click.option("--passes", "passing", multiple=True, metavar="WORD", help="A category that passes. Repeat it.")
@click.option("--fails", "failing", multiple=True, metavar="WORD", help="A category that fails. Repeat it.")
@json_option
def assign_(*, name: str, workspace: Workspace, as_json: bool, **options: Any) -> None:
    """Say which criterion a judge answers for, and which of its scores pass."""
    try:
        asked = Assignment(judge=name, **options)
    except ValidationError as error:
        raise _refusal(error) from None
    [judge] = assign(actor=OPERATOR, workspace=workspace, assignments=[asked])
    role = role_of(judge)
    show(role.model_dump(), as_json=as_json, text=role.in_words(name))


@command.command()
@click.argument("judge", metavar="J")
@workspace_option
@click.option("--gold", required=True, metavar="SET", help="An unsealed gold set.")
@click.option("--criterion", default="", metavar="KEY", help="Whose score to cut. Default: the judge's own.")
@click.option("--max-fpr", type=float, metavar="P", help="The most false passes. Default: the threshold in force.")
@click.option("--name", default="", metavar="NEW", help="Save the cut as a new judge.")
@json_option
def cut(*, judge: str, workspace: Workspace, as_json: bool, **options: Any) -> None:
    """Choose where a judge's score turns from fail to pass. Nothing is sent to any model."""
    try:
        request = CutRequest(**options)
    except ValidationError as error:
        raise _refusal(error) from None
    result = choose_cut(actor=OPERATOR, judge=find_judge(workspace, judge), request=request)
    saved = f" Saved as {result.judge}, in shadow." if result.judge else ""
    show(result.model_dump(mode="json"), as_json=as_json, text=f"{result.conclusion} AUROC {result.auroc:.3f}.{saved}")


@command.command()
@click.argument("judge", metavar="J")
@workspace_option
@click.option("--gold", required=True, metavar="SET", help="An unsealed gold set.")
@click.option("--with", "writer", default="", metavar="JUDGE", help="Its model writes the instructions. Default: J.")
@click.option("--max-calls", type=int, metavar="N", help="The budget, with the held-out test.")
@click.option("--name", default="", metavar="NEW", help="Of the new judge.")
@click.option("--dry-run", is_flag=True, help="Only estimate the cost.")
@json_option
def improve(*, judge: str, workspace: Workspace, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Search for better instructions, and test them on held-out cases. Run it again to resume."""
    try:
        request = improving.ImproveRequest(**options)
    except ValidationError as error:
        raise _refusal(error) from None
    parent = find_judge(workspace, judge)
    improvement = None if dry_run else improving.take_up_unfinished(actor=OPERATOR, judge=parent, request=request)
    if improvement is None:
        planned, plan = improving.plan_improvement(actor=OPERATOR, judge=parent, request=request)
        if dry_run:
            return show(plan.model_dump(mode="json"), as_json=as_json, text=plan.sentence)
        progress(plan.sentence)
        improvement = improving.start_improvement(actor=OPERATOR, improvement=planned)
    see_through(improvement.job, progress)
    improvement.refresh_from_db()
    status = improving.status_of(improvement)
    return show(status.model_dump(mode="json"), as_json=as_json, text=status.conclusion)


@command.command()
@click.argument("name")
@workspace_option
@click.option("--gold", required=True, metavar="SET", help="An unsealed gold set.")
@click.option(
    "--stage",
    "stages",
    required=True,
    multiple=True,
    metavar="JUDGE[=PRICE]",
    help="A judge and the price of one call. Repeat it in the order of asking.",
)
@click.option("--review-cost", type=float, metavar="X", help="Of one case. Leaves out judges that don't pay their way.")
@json_option
def cascade(*, workspace: Workspace, stages: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Make a judge that asks others in turn, until one is sure. Judges are called for the gold cases that they lack."""
    try:
        request = CascadeRequest(stages=[_stage(workspace, each) for each in stages], **options)
    except ValidationError as error:
        raise _refusal(error) from None
    judge_the_gold_set(actor=OPERATOR, workspace=workspace, request=request, report=progress)
    found = fit_cascade(actor=OPERATOR, workspace=workspace, request=request)
    unpriced = f" Without a price, {' and '.join(found.unpriced)} counted as free." if found.unpriced else ""
    saved = f" Saved as {found.judge}, in shadow." if found.judge else " Nothing was saved."
    show(found.model_dump(mode="json"), as_json=as_json, text=f"{found.conclusion}{unpriced}{saved}")


def _stage(workspace: Workspace, given: str) -> Any:
    """A judge's own name may hold an equals sign."""
    name, has_price, price = given.rpartition("=")
    is_a_name = not has_price or workspace.judges.filter(name=given).exists()
    return {"judge": given} if is_a_name else {"judge": name, "price": price}


def _refusal(error: ValidationError) -> Refused:
    problem = error.errors()[0]
    return Refused(f"{problem['loc'][0]}: {problem['msg']}.")
