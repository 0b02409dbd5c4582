"""The check of one release against another, and its report for a terminal and a pull request."""

from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import urlencode

from django.conf import settings
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.text import Truncator
from pydantic import BaseModel, Field

from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.db import any_of
from review.cases.content import request_in
from review.cases.parsing import printable
from review.cases.records import Name
from review.cases.suites.models import Suite
from review.suites.asking import settle_waiting
from review.suites.comparing import compare
from review.suites.queries import exported, released
from review.suites.rules import Result, Row, State, result_of

EXCERPT = 100
MOST_LISTED = 200  # A comment on a pull request holds about 65,000 characters.


class SuiteCheckRequest(BaseModel):
    a: Name = Field(title="Against", description="The release to compare with.")
    b: Name = Field(title="Release", description="The release that is checked.")
    allow: int = Field(0, ge=0, le=1_000_000, description="Regressions to tolerate. A major failure never is.")


class Regression(BaseModel):
    id: str = Field(description="Of B's case.")
    input: str | None = Field(description="Its beginning. Null where an export would withhold it.")
    major: bool


class SuiteCheck(BaseModel):
    suite: str
    version: int
    a: str
    b: str
    result: Result
    conclusion: str
    url: str = Field(description="The two releases side by side.")
    regressed: list[str] = Field(description="Ids of B's cases, as in the other lists. A passed these, and B fails.")
    fixed: list[str]
    waiting: list[str] = Field(description="Changed answers that lack a decision, or fail where A has none.")
    failing: list[str] = Field(description="Changed answers that fail, where A failed too.")
    passing: int = Field(description="Changed answers that pass, and are no fix.")
    unchanged: int
    missing: int = Field(description="Inputs that B has not answered.")
    regressions: list[Regression]
    text: str = Field("", description="The report, for a terminal.")
    markdown: str = Field("", description="The report, for a pull request.")


def run_check(*, actor: Actor, suite: Suite, request: SuiteCheckRequest) -> SuiteCheck:
    """Ask for the decisions that are lacking, and then report."""
    settle_waiting(actor=actor, suite=suite, rows=compare(actor, suite, request.a, request.b))
    return read_check(actor=actor, suite=suite, request=request)


def read_check(*, actor: Actor, suite: Suite, request: SuiteCheckRequest) -> SuiteCheck:
    require(actor, Ability.READ_DECISIONS, suite.workspace)
    rows = compare(actor, suite, request.a, request.b)
    counts = Counter(row.state for row in rows)

    def names(state: State) -> list[str]:
        return [row.b.name for row in rows if row.b and row.state == state]

    check = SuiteCheck(
        suite=suite.name,
        version=suite.version,
        a=request.a,
        b=request.b,
        result=result_of(rows, request.allow),
        conclusion=conclusion_of(rows, request),
        url=settings.SITE_URL + address_of(suite, request),
        regressed=names(State.REGRESSED),
        fixed=names(State.FIXED),
        waiting=names(State.WAITING),
        failing=names(State.FAILING),
        passing=counts[State.PASSING],
        unchanged=counts[State.UNCHANGED],
        missing=counts[State.MISSING],
        regressions=_regressions(suite, [row for row in rows if row.state == State.REGRESSED]),
    )
    tally = ", ".join(f"{counts[state]:,} {state}" for state in State if counts[state])
    check.text, check.markdown = "\n".join(_text(check, tally)), "\n".join(_markdown(check, tally))
    return check


def address_of(suite: Suite, request: SuiteCheckRequest) -> str:
    query = urlencode(request.model_dump(exclude_defaults=True))
    return f"{reverse('suite-check', args=[suite.workspace.slug, suite.pk])}?{query}"


def conclusion_of(rows: Sequence[Row], request: SuiteCheckRequest) -> str:
    """It names no release, so it holds nobody's text."""
    counts, major = Counter(row.state for row in rows), sum(row.is_major for row in rows)
    regressed, missing = counts[State.REGRESSED], counts[State.MISSING]
    unmatched = sum(row.lacks_baseline for row in rows)
    waiting = counts[State.WAITING] - unmatched
    lost = f"{regressed:,} of {len(rows):,} input{pluralize(len(rows))} regressed"
    failing = counts[State.FAILING]
    others = f" {failing:,} that had failed before still fail{pluralize(failing, 's,')}." if failing else ""
    match result_of(rows, request.allow):
        case "fail" if major:
            return f"The release is worse: {lost}, {major:,} with a major failure."
        case "fail":
            return f"The release is worse: {lost}."
        case "pass" if regressed:
            return f"The release passes: {lost}, and {request.allow:,} may.{others}"
        case "pass":
            return f"The release passes: no input regressed.{others}"
    causes = {
        f"{waiting:,} changed answer{pluralize(waiting, ' waits,s wait')} for a decision": waiting,
        f"the release has not answered {missing:,} input{pluralize(missing)}": missing,
        f"it fails {unmatched:,} input{pluralize(unmatched)} on which the earlier release has yet to be run": unmatched,
        "the suite has no inputs": not rows,
    }
    return f"It is too early to tell: {', and '.join(cause for cause, holds in causes.items() if holds)}."


def _regressions(suite: Suite, rows: Sequence[Row]) -> list[Regression]:
    answers = [(row.input_id, row.b) for row in rows if row.b]
    inputs = released(suite.workspace, list(suite.inputs.filter(any_of("id", (row.input_id for row in rows)))))
    own = exported(suite.workspace, [b.case_id for input_id, b in answers if not inputs[input_id].allowed])
    found = []
    for input_id, b in answers:
        copy = own.get(b.case_id, inputs[input_id])
        text = " ".join(request_in(copy.content.input).split(None, EXCERPT)[:EXCERPT]) if copy.allowed else None
        found.append(Regression(id=b.name, input=text and Truncator(text[: 2 * EXCERPT]).chars(EXCERPT), major=b.major))
    return found


def _text(check: SuiteCheck, tally: str) -> Iterator[str]:
    yield printable(f"{check.suite} (version {check.version}): {check.b} against {check.a}")
    yield f"{check.conclusion} ({tally})" if tally else check.conclusion
    for each in check.regressions:
        yield printable(f"  {'major' if each.major else 'regressed'}  {each.id}  {each.input or ''}".rstrip())
    if any(each.input is None for each in check.regressions):
        yield "An input is printed only if it may be exported. The page shows them all."
    yield check.url


def _markdown(check: SuiteCheck, tally: str) -> Iterator[str]:
    yield f"### Suite {_code(check.suite)} (version {check.version}): {_code(check.b)} against {_code(check.a)}\n"
    yield f"**{check.conclusion}**\n"
    if tally:
        yield f"Inputs: {tally}.\n"
    for each in check.regressions[:MOST_LISTED]:
        asked = f": {_code(each.input)}" if each.input else ""
        yield f"- {_code(each.id)}{asked}{' (**major**)' if each.major else ''}"
    if (more := len(check.regressions) - MOST_LISTED) > 0:
        yield f"- and {more:,} more"
    yield f"\n[See both releases side by side]({check.url})\n"


def _code(text: str) -> str:
    """Inside a code span, nothing can become a link, an image or a mention."""
    return "`" + printable(text).replace("`", "'") + "`"
