from dataclasses import dataclass, replace
from itertools import islice

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR, Actor
from judgegov.base.errors import Forbidden, NotFound, without_flags
from review.cases.parsing import Problem
from review.cases.records import CaseRecord, content_id
from review.imports.checking import Checker
from review.imports.formats.columns import plain_name
from review.imports.formats.mapping import Column, takes_for_a_persons
from review.imports.formats.reading import SAMPLED_ROWS, Reading, RecognisedFile
from review.imports.formats.statements import UNCLEAR
from review.imports.models import UNFINISHED, RememberedMapping, Upload
from review.imports.options import ImportOptions
from review.imports.storage import sources_of
from review.judges.models import JudgeState
from review.judges.queries import judges_of

PREVIEWED_CASES = 5
_PREVIEWED_BYTES = 16 * 2**20


def find_upload(actor: Actor, workspace: Workspace, upload_id: int) -> Upload:
    upload = Upload.objects.filter(workspace=workspace, pk=upload_id).first()
    if upload is None:
        raise NotFound("There is no such upload.")
    # A file shows verdicts on cases that a colleague may yet have to rate blind.
    if upload.state in UNFINISHED and upload.created_by_id != actor.user_id:
        raise Forbidden("Until it is imported, only the person who uploaded a file can open it.")
    return upload


def open_upload(upload: Upload) -> Reading:
    options = ImportOptions.model_validate(upload.choices)
    return Reading(sources_of(upload, options.encoding), options, judge_names(upload.workspace))


def judge_names(workspace: Workspace) -> set[str]:
    return set(judges_of(workspace).exclude(state__mode=JudgeState.Mode.RETIRED).values_list("name", flat=True))


def columns_digest(file: RecognisedFile) -> str:
    return content_id(file.format.key, ascii(file.sampled_columns))


def remembered_mapping(workspace: Workspace, reading: Reading) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for file in reading.files:
        if found := RememberedMapping.objects.filter(workspace=workspace, columns_digest=columns_digest(file)).first():
            mapping |= zip(file.sampled_columns, found.targets, strict=True)
    # Whose a `label` is, each file must say for itself: a grader's file has the same columns as a person's.
    return {name: target for name, target in mapping.items() if target and not takes_for_a_persons(name, target)}


def for_pages(problem: Problem) -> Problem:
    return replace(problem, message=without_flags(problem.message))


@dataclass
class UploadPreview:
    files: list[RecognisedFile]
    columns: list[Column]
    cases: list[CaseRecord]
    sampled: list[CaseRecord]  # A record for each of the first rows, without its text.
    questions: list[Problem]  # What must be settled before any row can be read.
    problems: list[Problem]  # In the first rows.
    notes: list[str]
    live_judge_absent: str  # Its name, if the first cases have verdicts but none of them is its own.

    @property
    def needs_mapping(self) -> bool:
        return any(file.needs_mapping for file in self.files)

    @property
    def needs_judge(self) -> bool:
        return any(file.needs_judge for file in self.files)


def preview(upload: Upload) -> UploadPreview:
    """How the start of each file reads under the present choices."""
    reading, judges = open_upload(upload), judges_of(upload.workspace)
    checker = Checker(OPERATOR, upload.workspace, ImportOptions.model_validate(upload.choices))
    cases: dict[str, CaseRecord] = {}
    sampled_records, blank = [], CaseRecord.model_construct()  # Copying is far quicker than constructing.
    for file in (file for file in reading.files if not file.needs_mapping and (file.needs_judge or not file.problems)):
        for row in islice(reading.rows_of(file), SAMPLED_ROWS):
            if (case := checker.check(row, keep_misfit=True)) is None:
                continue
            sampled_records.append(blank.model_copy(update={"judgments": case.judgments, "labels": list(case.labels)}))
            if known := cases.get(case.id):
                known.judgments = [*(known.judgments or ()), *(case.judgments or ())]
                known.labels += case.labels
            elif len(cases) < PREVIEWED_CASES:
                cases[case.id] = case
            if file.source.position > _PREVIEWED_BYTES and cases:
                break
    columns = {name: column for file in reading.files for name, column in file.all_columns.items()}
    # A value that first appears after the rows sampled here must be open to mapping too.
    sampled = {plain_name(name) for name in columns}
    later = {each["field"]: "" for each in upload.problems if each["message"].endswith(UNCLEAR)}
    for name, target in (later | reading.options.mapping if columns else {}).items():
        if name != "*" and (name in later or plain_name(name) not in sampled):
            columns[name] = replace(columns.get(name) or Column(name, ""), target=target)
    named = {judgment.judge for case in cases.values() for judgment in case.judgments or ()}
    live = next((judge for judge in judges if judge.state.mode == JudgeState.Mode.LIVE), None)
    heard = {each.name for each in (live, *live.sources)} if live else set()
    return UploadPreview(
        files=reading.files,
        columns=list(columns.values()),
        cases=list(cases.values()),
        sampled=sampled_records,
        questions=[for_pages(problem) for problem in reading.problems],
        problems=[for_pages(problem) for problem in checker.problems if not reading.problems],
        notes=[without_flags(note) for note in (*reading.notes, *checker.notes)],
        live_judge_absent=live.name if live and named and not heard & named else "",
    )
