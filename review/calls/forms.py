"""These forms name and lay out the fields. What is valid is for `JudgeDefinition` and `CallLimits` to say."""

from typing import Any

from django import forms

from judgegov.base.access.models import Workspace
from judgegov.base.ui.inputs import InputForm, fields_of
from review.calls.definitions import CallLimits, JudgeDefinition
from review.calls.keys import ALLOW_LIST, allowed_key_variables
from review.calls.settings import JudgeSettings
from review.criteria.queries import published_versions
from review.judges.actions import ENDPOINT_FIELDS
from review.judges.models import Judge

PRICES = {"input_price", "output_price"}
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class JudgeForm(InputForm):
    model = JudgeDefinition
    omitted = ["settings"]
    provider = forms.ChoiceField(
        choices=[
            (Judge.Provider.OPENAI, "OpenAI-compatible (OpenAI, Azure, vLLM, Ollama, llama.cpp)"),
            (Judge.Provider.ANTHROPIC, "Anthropic"),
            (Judge.Provider.RECORDED, "Recorded: its verdicts arrive with the cases"),
        ]
    )
    key_variable = forms.ChoiceField(
        required=False,
        help_text=f"One of the environment variables that the operator lists, with its hosts, in {ALLOW_LIST}.",
    )
    external = forms.TypedChoiceField(
        label="Where the text goes",
        required=False,
        coerce=lambda value: value == "True",
        empty_value=None,
        choices=[
            ("", "External, unless it is on this machine"),
            (True, "External: it leaves our organisation"),
            (False, "Internal: it stays with us"),
        ],
        help_text="An external judge gets only cases with the external right and no uncleared personal data.",
    )
    criteria_version = forms.TypedChoiceField(coerce=int)
    prompt = forms.CharField(
        label="Instructions",
        required=False,
        widget=forms.Textarea(attrs={"rows": 7}),
        help_text="The criteria with their examples, the reply's format and the fenced case follow by themselves.",
    )
    reasoning_effort = forms.ChoiceField(required=False, choices=[("", "Not sent"), *((e, e) for e in EFFORTS)])
    output = forms.ChoiceField(
        label="Structured output",
        choices=[("json_schema", "JSON Schema"), ("json_object", "JSON mode"), ("text", "By the prompt alone")],
    )
    extra_hidden_names = forms.CharField(
        label="Your own product names to hide", required=False, help_text="Separated by commas."
    )
    cases = forms.CharField(
        label="Cases to try it on", required=False, help_text="Up to five ids, separated by commas. Empty: the newest."
    )

    def __init__(
        self, *args: Any, workspace: Workspace, sets_endpoints: bool, limits: CallLimits, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self._limits = limits
        prices = {name: field for name, field in fields_of(CallLimits).items() if name in PRICES}
        self.fields = fields_of(JudgeSettings) | prices | self.fields
        fields: dict[str, Any] = self.fields
        keys = dict.fromkeys(filter(None, [*allowed_key_variables(), self.initial.get("key_variable")]))
        fields["key_variable"].choices = [("", "No key"), *((name, name) for name in keys)]
        numbers = published_versions(workspace).values_list("number", flat=True)
        fields["criteria_version"].choices = [(number, f"Version {number}") for number in numbers]
        for name in ENDPOINT_FIELDS:
            fields[name].disabled = not sets_endpoints
        if not workspace.is_pairwise:
            del fields["both_orders"]
            fields["repeats"].label = "Calls on each case"

    def clean(self) -> None:
        settings = self.build(JudgeSettings, extra_hidden_names=self.listed("extra_hidden_names"))
        # Only a trial may lack a name, and it stores no judge.
        self.definition = self.build(JudgeDefinition, settings=settings, name=self.cleaned_data.get("name") or "trial")
        self.limits = self.build(CallLimits, **self._limits.model_dump(exclude=PRICES))

    def listed(self, name: str) -> list[str]:
        return [part.strip() for part in self.cleaned_data.get(name, "").split(",") if part.strip()]


class LimitsForm(InputForm):
    model = CallLimits
