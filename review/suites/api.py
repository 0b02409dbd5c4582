from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Shown
from judgegov.base.api.views import WorkspaceView
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_name
from judgegov.base.errors import NotFound
from review.cases.models import Case, Impact, Purpose
from review.cases.parsing import RawRow
from review.cases.queries import find_case
from review.cases.records import CaseId, Names, OptionalName, Sources, Tools, Turns
from review.cases.suites.models import MAX_INPUTS
from review.privacy.release import Release, remedy
from review.suites.actions import add_cases, add_records, remove_input
from review.suites.asking import ask_people_to_look
from review.suites.checking import SuiteCheck, SuiteCheckRequest, read_check, run_check
from review.suites.queries import find_suite, inputs_of, released, releases_of, sources_of, suites_of


class StoredSuite(Shown):
    name: str
    version: int
    size: int = Field(description="How many inputs it has.")
    changed_at: datetime


class SuiteRelease(Shown):
    name: str
    inputs: int = Field(description="How many of them it has answered.")
    sent_at: datetime


class SuiteWithReleases(StoredSuite):
    releases: list[SuiteRelease] = Field(description="The latest 100, newest first.")


class NewSuiteInput(BaseModel):
    input: Turns
    context: Sources | None = None
    reference: Turns | None = None
    tools: Tools | None = None
    domain: OptionalName = ""
    impact: Impact = Impact.MEDIUM
    hard_types: Names = []
    metadata: dict[str, Any] = {}


class SuiteAddition(BaseModel):
    inputs: list[NewSuiteInput] = Field([], max_length=MAX_INPUTS, description="You attest that they may be exported.")
    cases: list[CaseId] = Field([], max_length=MAX_INPUTS, description="Ids of cases whose inputs to add.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.inputs) == bool(self.cases):
            raise ValueError("Give either inputs or cases.")
        return self


class SuiteGrowth(BaseModel):
    added: int
    version: int
    notes: list[str]


class SuiteInput(BaseModel):
    id: int
    record: dict[str, Any] | None = Field(description="Send it back with `suite`, `release` and your `answer`.")
    withheld: str | None = Field(description="Why there is no record: no_rights, personal_data, unread_media, expired.")
    remedy: str | None


class SuiteAnswer(BaseModel):
    case: CaseId


class Suites(WorkspaceView):
    def get(self) -> Page[StoredSuite]:
        """The workspace's suites."""
        return self.page(suites_of(self.workspace))


class OneSuite(WorkspaceView):
    def get(self, name: str) -> SuiteWithReleases:
        """A suite, and the releases that have answered it."""
        suite = find_suite(self.workspace, name)
        releases = [SuiteRelease.model_validate(each._asdict()) for each in releases_of(suite)]
        return SuiteWithReleases(**dict(StoredSuite.model_validate(suite)), releases=releases)


class Inputs(WorkspaceView):
    ordering = "id"

    def get(self, name: str, *, version: Annotated[int, Field(ge=1)] | None = None) -> Page[SuiteInput]:
        """The inputs of the latest version, or of an earlier one. Text leaves only as an export would let it."""
        suite = find_suite(self.workspace, name)
        inputs = self.paginate(inputs_of(suite, version))
        copies, sources = released(self.workspace, inputs), sources_of(inputs)
        cases = Case.objects.in_bulk([case for pk, case in sources.items() if copies[pk].allowed])
        if cases:
            record(self.actor, "cases.exported", self.workspace, suite, what="inputs", case_ids=to_ranges(cases))
        return self.linked(_shown(each.pk, copies[each.pk], cases.get(sources.get(each.pk))) for each in inputs)

    def post(self, name: str, body: SuiteAddition) -> SuiteGrowth:
        """Add inputs, or those of stored cases. The suite is made if it is new."""
        if body.inputs:
            given = (each.model_dump(mode="json", exclude_defaults=True) for each in body.inputs)
            rows = (RawRow(f"input {number}", data) for number, data in enumerate(given, 1))
            added = add_records(actor=self.actor, workspace=self.workspace, name=name, rows=rows)
        else:
            cases = Case.objects.filter(any_name("external_id", body.cases), workspace=self.workspace)
            if unknown := set(body.cases).difference(cases.values_list("external_id", flat=True)):
                raise NotFound(f"There is no case “{min(unknown)}”.")
            added = add_cases(actor=self.actor, workspace=self.workspace, name=name, cases=cases)
        return SuiteGrowth(added=added.count, version=added.suite.version, notes=added.notes)


def _shown(input_id: int, copy: Release, case: Case | None) -> SuiteInput:
    if case is None:
        cause = copy.cause or "expired"
        return SuiteInput(id=input_id, record=None, withheld=cause, remedy=remedy(cause, Purpose.EXPORT))
    text = {name: part for name, part in copy.content.parts().items() if name != "answer"}
    labels = {"domain": copy.redact(case.domain), "impact": case.impact, "hard_types": copy.redact(case.hard_types)}
    return SuiteInput(id=input_id, record=copy.whole(case.pk, text) | labels, withheld=None, remedy=None)


class OneInput(WorkspaceView):
    def delete(self, name: str, id: int) -> None:
        """Take an input out of the suite."""
        remove_input(actor=self.actor, suite=find_suite(self.workspace, name), input_id=id)


class Check(WorkspaceView):
    def get(self, name: str, query: SuiteCheckRequest) -> SuiteCheck:
        """Release B against release A, as things stand."""
        return read_check(actor=self.actor, suite=find_suite(self.workspace, name), request=query)

    def post(self, name: str, body: SuiteCheckRequest) -> SuiteCheck:
        """The same, after putting to people the changed answers that no judge may decide. It is safe to repeat."""
        return run_check(actor=self.actor, suite=find_suite(self.workspace, name), request=body)


class Reviews(WorkspaceView):
    def post(self, name: str, body: SuiteAnswer) -> None:
        """Ask people to look at one answer. Its decision stands until they have."""
        suite, case = find_suite(self.workspace, name), find_case(self.workspace, body.case)
        ask_people_to_look(actor=self.actor, suite=suite, case_id=case.pk)
