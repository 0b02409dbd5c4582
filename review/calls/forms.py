"""These forms name and lay out the fields. What is valid is for `JudgeDefinition` and `CallLimits` to say."""

from typing import Any, TypeVar

from django import forms
from pydantic import BaseModel, ValidationError

from judgegov.base.access.models import Workspace
from review.calls.definitions import CallLimits, JudgeDefinition
from review.calls.keys import ALLOW_LIST, allowed_key_variables
from review.calls.settings import JudgeSettings
from review.criteria.queries import published_versions
from review.judges.actions import ENDPOINT_FIELDS
from review.judges.models import Judge

Value = TypeVar("Value", bound=BaseModel)
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class _Form(forms.Form):
    def build(self, model: type[Value], **more: Any) -> Value | None:
        """The model from the fields of the same names. Empty ones take its defaults."""
        given = {name: self.cleaned_data.get(name) for name in model.model_fields} | more
        try:
            return model(**{name: value for name, value in given.items() if value not in (None, "")})
        except ValidationError as error:
            for problem in error.errors():
                name = str(problem["loc"][0])
                if name not in self.errors:
                    self.add_error(name if name in self.fields else None, f"{problem['msg']}.")
            return None


class JudgeForm(_Form):
    name = forms.CharField(help_text="A changed judge is a new judge, with a name of its own.")
    provider = forms.ChoiceField(
        choices=[
            (Judge.Provider.OPENAI, "OpenAI-compatible (OpenAI, Azure, vLLM, Ollama, llama.cpp)"),
            (Judge.Provider.ANTHROPIC, "Anthropic"),
            (Judge.Provider.RECORDED, "Recorded: its verdicts arrive with the cases"),
        ]
    )
    base_url = forms.CharField(label="Base URL", required=False, help_text="Such as http://localhost:11434/v1")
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
    model = forms.CharField(required=False, help_text="A dated name, where the vendor has one, changes less.")
    lineage = forms.CharField(required=False, help_text="Left empty, it is looked up from the model's name.")
    criteria_version = forms.TypedChoiceField(coerce=int)
    repeats = forms.IntegerField(label="Calls in each order", help_text="They must all agree.")
    prompt = forms.CharField(
        label="Instructions",
        required=False,
        widget=forms.Textarea(attrs={"rows": 7}),
        help_text="The criteria with their examples, the reply's format and the fenced case follow by themselves.",
    )
    both_orders = forms.BooleanField(label="Judge each pair in both orders", required=False)
    temperature = forms.FloatField(required=False, help_text="Reasoning models reject it.")
    top_p = forms.FloatField(label="Top p", required=False)
    seed = forms.IntegerField(required=False, help_text="Each repeat adds one to it.")
    max_tokens = forms.IntegerField(label="Most tokens in a reply", required=False)
    reasoning_effort = forms.ChoiceField(required=False, choices=[("", "Not sent"), *((e, e) for e in EFFORTS)])
    output = forms.ChoiceField(
        label="Structured output",
        choices=[("json_schema", "JSON Schema"), ("json_object", "JSON mode"), ("text", "By the prompt alone")],
    )
    extra_hidden_names = forms.CharField(
        label="Your own product names to hide", required=False, help_text="Separated by commas."
    )
    hide_names = forms.BooleanField(label="Hide model names, product names and candidate marks", required=False)
    input_price = forms.FloatField(label="Price of a million input tokens", required=False)
    output_price = forms.FloatField(label="Price of a million output tokens", required=False)
    cases = forms.CharField(
        label="Cases to try it on", required=False, help_text="Up to five ids, separated by commas. Empty: the newest."
    )

    def __init__(
        self, *args: Any, workspace: Workspace, sets_endpoints: bool, limits: CallLimits, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self._limits = limits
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
        self.limits = self.build(CallLimits, **self._limits.model_dump(exclude={"input_price", "output_price"}))

    def listed(self, name: str) -> list[str]:
        return [part.strip() for part in self.cleaned_data.get(name, "").split(",") if part.strip()]


class LimitsForm(_Form):
    concurrency = forms.IntegerField(label="Calls in flight at most")
    calls_per_minute = forms.IntegerField(label="Calls a minute at most", required=False)
    timeout_seconds = forms.FloatField(label="Seconds to wait for a reply")
    attempts = forms.IntegerField(label="Attempts at a call", help_text="After a time-out, a 429 or a server error.")
    input_price = forms.FloatField(label="Price of a million input tokens", required=False)
    output_price = forms.FloatField(label="Price of a million output tokens", required=False)
    daily_spend = forms.FloatField(
        label="Spend a day at most",
        required=False,
        help_text="At the limit, batches pause and traffic goes to people until midnight UTC.",
    )
    shadow_rate = forms.FloatField(label="Share of traffic graded while in shadow", help_text="From 0 to 1.")

    def clean(self) -> None:
        self.limits = self.build(CallLimits)
