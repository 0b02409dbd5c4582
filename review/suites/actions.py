"""Add inputs to a suite, and remove them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated

from django.db import transaction
from django.db.models import QuerySet
from pydantic import AfterValidator, TypeAdapter, ValidationError

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.digests import digest_of
from judgegov.base.db import any_of
from judgegov.base.errors import NotFound, Refused
from review.cases.models import Case, CaseText
from review.cases.parsing import Problem, RawRow, problems_in
from review.cases.queries import lock_cases
from review.cases.records import Name, suite_name
from review.cases.suites.models import MAX_INPUTS, Suite
from review.imports.actions import import_records
from review.imports.formats.reading import Reading
from review.imports.formats.sources import Options, Source
from review.imports.options import ImportOptions
from review.imports.suites import add_inputs, locked_suite, next_version

SuiteName = Annotated[Name, AfterValidator(suite_name)]
# What a record says of its input. Its answer and the verdicts on that belong to one release.
INPUT_FIELDS = ("input", "context", "reference", "tools", "domain", "impact", "hard_types", "metadata", "retain_until")
TOO_MANY = f"A suite holds at most {MAX_INPUTS:,} inputs."


@dataclass(frozen=True)
class Added:
    suite: Suite
    count: int
    notes: list[str]


def add_cases(*, actor: Actor, workspace: Workspace, name: str, cases: QuerySet[Case]) -> Added:
    """Put these cases' inputs in a suite, which is made if it is new. The cases stay what they were."""
    name = may_add(actor, workspace, name)
    chosen = Case.objects.filter(workspace=workspace, pk__in=cases.values("pk")).order_by("pk")
    case_ids = list(chosen.values_list("pk", flat=True)[: MAX_INPUTS + 1])
    if len(case_ids) > MAX_INPUTS:
        raise Refused(f"{TOO_MANY} Choose fewer cases.")
    with transaction.atomic():
        lock_cases(case_ids)
        texts = CaseText.objects.filter(any_of("case_id", case_ids), case__sealed=False).order_by("pk")
        if not (inputs := dict(texts.values_list("case", "input"))):
            raise Refused("None of these cases has text that can still be read.")
        suite, before = locked_suite(workspace, name), _size(workspace, name)
        add_inputs(actor, suite, inputs)
    gone = len(case_ids) - len(inputs)
    notes = [f"Left out, because their text is gone or sealed: {gone:,}."] if gone else []
    return Added(suite, _size(workspace, name) - before, notes)


def add_file(*, actor: Actor, workspace: Workspace, name: str, source: Source, options: Options) -> Added:
    reading = Reading([source], options, needs_answers=False)
    added = add_records(actor=actor, workspace=workspace, name=name, rows=reading)
    return replace(added, notes=[*reading.notes, *added.notes])


def add_records(*, actor: Actor, workspace: Workspace, name: str, rows: Iterable[RawRow | Problem]) -> Added:
    """Inputs are there to be run, so whoever adds them attests that they may be exported."""
    name = may_add(actor, workspace, name)
    before = _size(workspace, name)
    options = ImportOptions(rights=["export"], basis="Added to a suite, for a pipeline to run")
    outcome = import_records(_as_inputs(rows, name), actor=actor, workspace=workspace, options=options)
    if (suite := workspace.suites.filter(name=name).first()) is None:
        raise Refused("There are no inputs to add.")
    erased = [f"Left out, because they were erased earlier: {outcome.erased:,}."] if outcome.erased else []
    return Added(suite, _size(workspace, name) - before, [*outcome.notes, *erased])


def _as_inputs(rows: Iterable[RawRow | Problem], name: str) -> Iterator[RawRow | Problem]:
    seen: dict[str, tuple[str, str]] = {}
    for row in rows:
        if isinstance(row, Problem):
            yield row
            continue
        data = {field: row.data[field] for field in INPUT_FIELDS if row.data.get(field) is not None}
        if not data.get("input"):
            yield Problem(row.location, "input", "is required")
            continue
        sources = digest_of([data.get("context"), data.get("reference")])
        first, first_sources = seen.setdefault(digest_of(data["input"]), (row.location, sources))
        if len(seen) > MAX_INPUTS:
            raise Refused(f"{TOO_MANY} Split the file.")
        if sources != first_sources:
            yield Problem(row.location, "input", f"is the same as at {first}, with other sources; make them differ")
        elif first == row.location:
            yield RawRow(row.location, data | {"answer": "", "suite": name})


@transaction.atomic
def remove_input(*, actor: Actor, suite: Suite, input_id: int) -> None:
    """Its answers stay, and count again if it comes back."""
    require(actor, Ability.MANAGE, suite.workspace)
    suite = locked_suite(suite.workspace, suite.name)
    if (row := suite.inputs.filter(pk=input_id, is_removed=False).first()) is None:
        raise NotFound(f"{suite} has no such input.")
    row.is_removed, row.history = True, [*row.history, suite.version + 1]
    row.save()
    next_version(actor, suite, removed=[row])


def may_add(actor: Actor, workspace: Workspace, name: str) -> str:
    """Returns the name as it is stored."""
    require(actor, Ability.MANAGE, workspace)
    if workspace.is_pairwise:
        raise Refused("A suite tests one answer to each input, and this workspace holds pairs.")
    try:
        return TypeAdapter(SuiteName).validate_python(name)
    except ValidationError as error:
        raise Refused(f"Suite: {problems_in('', error)[0].message}.", field="name") from None


def _size(workspace: Workspace, name: str) -> int:
    return Suite.objects.filter(workspace=workspace, name=name, inputs__is_removed=False).count()
