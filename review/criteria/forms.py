from typing import Any

from django import forms

from review.criteria.table import MAX_EXAMPLES, MAX_FILE_CHARACTERS, MAX_TEXT, Criterion

KINDS = [(kind, kind.capitalize()) for kind in ("borderline", "passing", "failing")]


class Prose(forms.CharField):
    def __init__(self, rows: int = 2, *, required: bool = False, max_length: int = MAX_TEXT, **kwargs: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), required=required, max_length=max_length, **kwargs)

    def to_python(self, value: Any) -> str:
        # Browsers send every line break as CRLF, which would show as a change to untouched text.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class CriterionForm(forms.Form):
    key = forms.CharField(
        max_length=64, help_text="Names its scores in files and the API. A new key starts a new history."
    )
    label = forms.CharField(max_length=100, required=False, help_text="What raters see. Left empty, the key is used.")
    description = Prose(
        3, help_text="What is scored, and what the scores mean. Raters and the judge read the same words."
    )
    low = forms.IntegerField(initial=1, label="Lowest score")
    high = forms.IntegerField(initial=5, label="Highest score")
    pass_mark = forms.FloatField(initial=3, help_text="The lowest score that passes.")
    critical = forms.BooleanField(
        required=False, label="Critical: failing it fails the case, whatever the other scores"
    )
    claims = forms.BooleanField(
        required=False,
        label="Check it claim by claim",
        help_text="Raters and called judges mark each sentence of a single answer. One bad claim fails this criterion.",
    )

    @staticmethod
    def initial_of(criterion: Criterion) -> dict[str, Any]:
        return {**criterion.model_dump(), "low": criterion.scale[0], "high": criterion.scale[1]}

    def criterion(self, examples: list[dict[str, Any]]) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        scale = (values.pop("low"), values.pop("high"))
        return {**values, "scale": scale, "examples": examples}


class ExampleForm(forms.Form):
    kind = forms.ChoiceField(choices=KINDS, initial="borderline")
    score = forms.FloatField(required=False)
    input = Prose()
    context = Prose(label="Sources")
    answer = Prose(3)
    why = Prose(3, label="Why it gets that score")
    case_example = forms.IntegerField(required=False, widget=forms.HiddenInput)


ExampleForms = forms.formset_factory(
    ExampleForm, extra=1, can_delete=True, can_delete_extra=False, max_num=MAX_EXAMPLES
)


class FileForm(forms.Form):
    file = forms.FileField(
        required=False, label="A YAML or JSON file", help_text="It is used instead of the text below."
    )
    text = Prose(26, max_length=MAX_FILE_CHARACTERS, label="The table as YAML")
    text.widget.attrs["class"] = "mono"

    def clean_file(self) -> str:
        upload = self.cleaned_data["file"]
        if upload and upload.size > 4 * MAX_FILE_CHARACTERS:
            raise forms.ValidationError(f"A criteria file may hold at most {MAX_FILE_CHARACTERS:,} characters.")
        try:
            return upload.read().decode() if upload else ""
        except UnicodeDecodeError as error:
            raise forms.ValidationError("The file is not UTF-8 text. Save it as UTF-8 and try again.") from error
