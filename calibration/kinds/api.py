from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from calibration.kinds.actions import KindJudgeRequest, calibrate_on_answers, claim_next_to_ask, make_judge
from calibration.stats.rates import Rate
from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import NamedJudge
from judgegov.base.api.signature import Accepted, Created
from judgegov.base.api.views import WorkspaceView
from judgegov.base.jobs.status import JobProgress, progress_of_job
from review.cases.models import Purpose
from review.judges.queries import find_judge
from review.notes import actions, suggesting
from review.notes.actions import KindName
from review.notes.counting import Counted, Tally
from review.notes.models import FailureKind
from review.notes.queries import find_kind, in_kind, notes_of, unsorted
from review.notes.reading import claim_next_to_read
from review.privacy.release import release
from review.rating.api import Assignment, RaterView

Id = Annotated[int, Field(ge=1, lt=2**63)]
NoteIds = Annotated[list[Id], Field(max_length=10_000)]


class CaseNote(BaseModel):
    id: int
    case: str
    verdict: str
    text: str
    evidence: list[dict[str, Any]] = Field(description="The turns and passages that it is pinned to.")
    kinds: list[int]
    withheld: str | None = Field(description="Why its text is left out. That needs the export right.")


class CountedKind(BaseModel):
    id: int
    name: str
    cases: int
    share: Rate | None = Field(description="Among the cases read in random order. What is unsorted widens it.")
    judge: str | None
    criterion: str | None

    @classmethod
    def of(cls, counted: Counted) -> "CountedKind":
        kind, judge = counted.kind, counted.kind.judge
        made = {"judge": judge and judge.name, "criterion": judge and judge.criterion}
        return cls.model_validate(
            {"id": kind.pk, "name": kind.name, "cases": counted.cases, "share": counted.share} | made
        )


class CountedKinds(BaseModel):
    conclusion: str
    read: int = Field(description="Cases read in random order.")
    unsorted: int = Field(description="Notes on failures that are in no kind.")
    since_new_kind: int = Field(description="How many of the cases last read brought no new kind.")
    saturated: bool = Field(description="New cases have stopped bringing new kinds.")
    kinds: list[CountedKind]


class NotesForKind(BaseModel):
    name: KindName = Field(description="A new kind, or one to add to.")
    notes: NoteIds = []
    out_of: Id | None = Field(None, description="A kind that the notes leave, which splits it.")


class NewKindName(BaseModel):
    name: KindName


class NotesToTakeOut(BaseModel):
    notes: NoteIds


class KindToMergeInto(BaseModel):
    into: Id


class SuggestedGroup(BaseModel):
    name: str
    notes: list[int]
    by: Literal["words", "model"]


class SuggestedGroups(BaseModel):
    groups: list[SuggestedGroup] = Field(description="To accept one, post its name and notes to `kinds/`.")


class KindCalibration(BaseModel):
    request: int = Field(description="Follow it at `calibration-requests/{id}/`.")
    gold: str
    advice: list[str] = Field(description="What kept any answered cases out of the gold set.")


class Notes(WorkspaceView):
    ordering = "-pk"

    def get(self, *, kind: Id | None = None, to_sort: bool = False) -> Page[CaseNote]:
        """People's notes and reasons, less those on cases that you may still rate."""
        notes = notes_of(self.actor, self.workspace).select_related("case")
        notes = in_kind(notes, find_kind(self.workspace, kind)) if kind else notes
        return self.linked(self._shown(self.paginate(unsorted(notes) if to_sort else notes)))

    def _shown(self, notes: Sequence[Any]) -> list[CaseNote]:
        releases = release(self.workspace, {note.case_id for note in notes}, Purpose.EXPORT)
        return [
            CaseNote(
                id=note.pk,
                case=(cleared := releases[note.case_id]).redact(note.case.external_id),
                verdict=note.verdict,
                text=cleared.redact(note.reason) if cleared.allowed else "",
                evidence=cleared.redact(note.evidence) if cleared.allowed else [],
                kinds=note.kinds,
                withheld=cleared.cause or None,
            )
            for note in notes
        ]


class CaseToRead(RaterView):
    def post(self) -> Annotated[dict[str, Any] | None, Assignment]:
        """Claim the next case in random order. Rate it like any assignment, with the note as its `reason`."""
        seat = claim_next_to_read(actor=self.actor, workspace=self.workspace)
        return self.show(seat) if seat else None


class Suggestions(WorkspaceView):
    def get(self) -> SuggestedGroups:
        """Groups of unsorted notes: by their words, and from the model that was last asked."""
        found: dict[Literal["words", "model"], list[suggesting.Suggestion]] = {
            "model": suggesting.suggested_by_model(self.actor, self.workspace),
            "words": suggesting.suggest_by_words(self.actor, self.workspace),
        }
        return SuggestedGroups(
            groups=[
                SuggestedGroup(name=group.name, notes=[note.pk for note in group.notes], by=by)
                for by, groups in found.items()
                for group in groups
            ]
        )

    def post(self, body: NamedJudge) -> Accepted[JobProgress]:
        """Have a called judge's model group the newest unsorted notes."""
        return progress_of_job(suggesting.ask_model(actor=self.actor, judge=find_judge(self.workspace, body.judge)))


class KindView(WorkspaceView):
    def counted(self, kind: FailureKind) -> CountedKind:
        return CountedKind.of(Tally(self.actor, self.workspace).of(kind))


class Kinds(KindView):
    def get(self) -> CountedKinds:
        """The kinds of failure, counted."""
        tally = Tally(self.actor, self.workspace)
        figures = {name: getattr(tally, name) for name in CountedKinds.model_fields}
        return CountedKinds(**figures | {"kinds": [CountedKind.of(each) for each in tally.kinds]})

    def post(self, body: NotesForKind) -> CountedKind:
        """Put notes in a kind, which is made if its name is new."""
        workspace = self.workspace
        out_of = find_kind(workspace, body.out_of) if body.out_of else None
        return self.counted(
            actions.sort_notes(
                actor=self.actor, workspace=workspace, note_ids=body.notes, name=body.name, out_of=out_of
            )
        )


class OneKind(KindView):
    def patch(self, id: int, body: NewKindName) -> CountedKind:
        """Rename a kind."""
        return self.counted(actions.rename_kind(actor=self.actor, kind=find_kind(self.workspace, id), name=body.name))

    def delete(self, id: int) -> None:
        """Delete a kind. Its notes stay."""
        actions.delete_kind(actor=self.actor, kind=find_kind(self.workspace, id))


class Removals(KindView):
    def post(self, id: int, body: NotesToTakeOut) -> CountedKind:
        """Take notes out of a kind."""
        actions.take_out(actor=self.actor, kind=(kind := find_kind(self.workspace, id)), note_ids=body.notes)
        return self.counted(kind)


class Merge(KindView):
    def post(self, id: int, body: KindToMergeInto) -> CountedKind:
        """Merge a kind into another."""
        into = find_kind(self.workspace, body.into)
        actions.merge_kinds(actor=self.actor, kind=find_kind(self.workspace, id), into=into)
        return self.counted(into)


class JudgeForKind(KindView):
    def post(self, id: int, body: KindJudgeRequest) -> Created[CountedKind]:
        """Publish a criterion for the kind, with its cases as examples, and add a called judge for it."""
        make_judge(actor=self.actor, kind=(kind := find_kind(self.workspace, id)), request=body)
        return self.counted(kind)


class CaseToAnswer(RaterView):
    def post(self, id: int) -> Annotated[dict[str, Any] | None, Assignment]:
        """Claim a case for the kind's first gold. Score its criterion 0 if the case shows the failure, and else 1."""
        seat = claim_next_to_ask(actor=self.actor, kind=find_kind(self.workspace, id))
        return self.show(seat) if seat else None


class CalibrationOfKind(WorkspaceView):
    def post(self, id: int) -> Accepted[KindCalibration]:
        """Freeze the answers as a gold set, and calibrate the kind's judge on it."""
        made, admission = calibrate_on_answers(actor=self.actor, kind=find_kind(self.workspace, id))
        return KindCalibration(request=made.pk, gold=admission.gold_set.name, advice=admission.advice())
