"""Forms made from the pydantic model that the API takes. Its titles and descriptions word them, and it validates."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, ClassVar, TypeVar

from django import forms
from django.contrib.postgres.forms import SimpleArrayField
from pydantic import BaseModel, ValidationError

from judgegov.base.ui.forms import DayInput

Schema = dict[str, Any]
Input = TypeVar("Input", bound=BaseModel)
LONG_TEXT = 2000


class InputForm(forms.Form):
    """A field for each of `model`'s, less `omitted`. One that the form declares takes the place of the model's.

    Once the form is valid, `input` is the model.
    """

    model: ClassVar[type[BaseModel]]
    omitted: ClassVar[Iterable[str]] = ()
    input: Any = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        made = {name: field for name, field in fields_of(self.model).items() if name not in self.omitted}
        self.fields = made | self.fields
        self.order_fields(self.field_order)

    def offer(self, **choices: Iterable[tuple[Any, str]]) -> None:
        """Make these fields a choice among values that only the workspace knows."""
        for name, options in choices.items():
            old, several = self.fields[name], properties_of(self.model).get(name, {}).get("type") == "array"
            about: dict[str, Any] = {"label": old.label, "required": old.required, "choices": list(options)}
            self.fields[name] = _several(**about) if several else forms.ChoiceField(**about)

    def clean(self) -> None:
        if not self.errors:
            self.input = self.build(self.model, **self.adjusted())

    def adjusted(self) -> dict[str, Any]:
        """The values that the page asks for in another way than the model."""
        return {}

    def build(self, model: type[Input], **more: Any) -> Input | None:
        """The model from the fields of the same names. Empty ones take its defaults."""
        given = {name: self.cleaned_data.get(name) for name in model.model_fields} | more
        try:
            return model(**{name: value for name, value in given.items() if value not in (None, "")})
        except ValidationError as error:
            for problem in error.errors():
                add_problem(self, problem["loc"], problem["msg"])
            return None


class Percent(forms.FloatField):
    """Typed as a percentage, and read as a share."""

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value)
        return percent and percent / 100


def form_of(model: type[BaseModel]) -> type[InputForm]:
    return type(f"{model.__name__}Form", (InputForm,), {"model": model})


def add_problem(form: forms.BaseForm, place: Any, message: str) -> None:
    field = place[0] if place and place[0] in form.fields else None
    if field not in form.errors:
        message = message.removeprefix("Value error, ").removesuffix(".")
        form.add_error(field, f"{message[0].upper()}{message[1:]}.")


def fields_of(model: type[BaseModel]) -> dict[str, forms.Field]:
    return {name: field_for(spec, required=spec["needed"]) for name, spec in properties_of(model).items()}


@cache
def properties_of(model: type[BaseModel]) -> dict[str, Schema]:
    """Each field's JSON schema, whole in itself. "This or null" becomes `nullable`."""
    schema = model.model_json_schema()

    def resolve(name: str, spec: Schema, *, needed: bool = False) -> Schema:
        options = [option for option in spec.get("anyOf", [spec]) if option.get("type") != "null"]
        inner = schema.get("$defs", {}).get(options[0].get("$ref", "").rpartition("/")[2], options[0])
        words, title = name.replace("_", " "), spec.get("title", "")
        resolved = {**inner, **spec, "nullable": "anyOf" in spec, "needed": needed and "anyOf" not in spec}
        resolved["title"] = words.capitalize() if title in ("", words.title()) else title
        resolved["description"] = spec.get("description", "").replace("Left out:", "Empty:")
        if "items" in resolved:
            resolved["items"] = resolve(name, resolved["items"])
        if "properties" in resolved:
            resolved["properties"] = {key: resolve(key, each) for key, each in resolved["properties"].items()}
        return resolved

    required = schema.get("required", ())
    return {name: resolve(name, spec, needed=name in required) for name, spec in schema["properties"].items()}


def field_for(spec: Schema, *, required: bool) -> forms.Field:
    about: dict[str, Any] = {"label": spec["title"], "help_text": spec["description"], "required": required}
    if "enum" in spec:
        return forms.TypedChoiceField(choices=[("", "–"), *_choices(spec)], empty_value=None, **about)
    match spec.get("format") or spec.get("type"), spec.get("items", {}):
        case "boolean", _:
            return forms.BooleanField(label=spec["title"], help_text=spec["description"], required=False)
        case "integer", _:
            return forms.IntegerField(**about)
        case "number", _:
            return forms.FloatField(**about)
        case "date", _:
            return forms.DateField(widget=DayInput(format="%Y-%m-%d"), **about)
        case "string", _:
            is_long = spec.get("maxLength", 0) >= LONG_TEXT
            return forms.CharField(widget=forms.Textarea({"rows": 4}) if is_long else None, **about)
        case "array", {"enum": _} as item:
            return _several(choices=_choices(item), **about)
        case "array", {"type": "string" | "number" | "integer"}:
            about["help_text"] = f"{spec['description']} Separate them with commas.".strip()
            return SimpleArrayField(forms.CharField(), **about)
    return _JsonField(widget=forms.Textarea({"rows": 2, "class": "mono"}), **about)


class _JsonField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        """Django would show an empty one as `null`."""
        return "" if value is None else super().prepare_value(value)


def _several(**about: Any) -> forms.Field:
    return forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, **about)


def _choices(spec: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(value, str(value).replace("_", " ").capitalize()) for value in spec["enum"]]
