from typing import Any

from django import forms

from judgegov.checkup.survey import Survey
from review.cases.models import Purpose
from review.criteria.starters import STARTERS
from review.imports.assigning import AssigningForm, is_code
from review.imports.formats.columns import KEEP
from review.imports.options import ImportOptions
from review.imports.queries import UploadPreview
from review.imports.views import OptionsForm

USES = {
    "check": ("Only to check the judge", [Purpose.GOLD.value]),
    "improve": ("Also to improve it, which may send them to a model that I set up, and to export them", Purpose.values),
}
USES_FROM_NOTES = {
    "check": "Only to read them, and to test judges whose models run on this machine",
    "improve": "Also to send them to a model elsewhere that I set up, to train on them, and to export them",
}
NO_JUDGE = ":none"
BASIS = "Stated in “Check my judge”"


def judges_in(preview: UploadPreview) -> list[str]:
    """A tool's checks in code come last."""
    return sorted(dict.fromkeys(said.judge for case in preview.sampled for said in case.judgments or ()), key=is_code)


class BeginForm(forms.Form):
    starter = forms.TypedChoiceField(
        label="What should a good answer be judged on?",
        choices=[(each.key, f"{each.title}: {each.summary}") for each in STARTERS],
        coerce={each.key: each for each in STARTERS}.get,
        initial="general",
        widget=forms.RadioSelect,
        help_text="You label by these criteria, and can edit them later. If your file has a judge for each aspect of"
        " an answer, those aspects take their place.",
    )
    name = forms.CharField(label="A name for this job", max_length=60, initial="My judge")
    criteria = forms.CharField(
        label="A criteria table (YAML)",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 5}),
        help_text="It takes the place of the choice above. Without it, the file's own criteria are drafted for you.",
    )


class JudgesForm(AssigningForm):
    """A table's column may have been taken for a judge's by mistake."""

    def __init__(self, survey: Survey, data: Any) -> None:
        super().__init__(survey, data)
        self.doubtful = [row for row in self.judges.rows if row.judge.name in survey.own_columns]
        for row in self.doubtful:
            row.offer(NO_JUDGE, "Nothing: it is not a judge")

    @property
    def mapping(self) -> dict[str, str]:
        return {row.judge.name: KEEP for row in self.doubtful if row["criterion"].data == NO_JUDGE}


class FileForm(OptionsForm):
    """The import's own form, with its rights as one question and only what the file leaves open."""

    def __init__(
        self, data: Any, *, chosen: ImportOptions, preview: UploadPreview, from_notes: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(data, chosen=chosen, preview=preview, **kwargs)
        for name in ("rights", "basis", "rights_until", "public", "gold", "purpose"):
            del self.fields[name]
        self.judges = judges_in(preview)
        self.has_labels = chosen.skip_labels or any(case.labels for case in preview.cases)
        self.fields["skip_labels"].label = "Leave out the file's human labels: I will label the cases myself"
        self.fields["checked"] = forms.CharField(
            label="Which judge do you want to check?",
            required=False,
            initial=next(iter(self.judges), ""),
            widget=forms.RadioSelect(choices=[(name, name) for name in self.judges]),
        )
        self.fields["use"] = forms.ChoiceField(
            label="What may these cases be used for?",
            choices=[(key, USES_FROM_NOTES[key] if from_notes else label) for key, (label, _) in USES.items()],
            initial=next((key for key, (_, rights) in USES.items() if rights == chosen.rights), None),
            widget=forms.RadioSelect,
            help_text="Your answer is recorded under your name. A record that states its own rights keeps them.",
        )

    @property
    def has_reading_errors(self) -> bool:
        """They are in the part of the form that is folded away."""
        return bool(self.errors.keys() - {"use", "judge", "checked"})

    def adjusted(self) -> dict[str, Any]:
        return super().adjusted() | {"rights": USES[self.cleaned_data["use"]][1], "basis": BASIS}
