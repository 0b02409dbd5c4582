"""A form for any policy, made from its JSON schema. Pydantic does the validating."""

from typing import Any

import pydantic
from django import forms
from django.contrib.postgres.forms import SimpleArrayField

from judgegov.base.policies.schema import Policy

Schema = dict[str, Any]


class PolicyForm:
    """Plain settings are in `main`, nested ones in `groups`, and lists of rows in `tables`."""

    def __init__(self, policy: Policy, data: Any = None) -> None:
        self.kind, self.is_bound = type(policy), data is not None
        schema, values = self.kind.model_json_schema(), policy.model_dump(mode="json")
        self._definitions = schema.get("$defs", {})
        self.groups: dict[str, tuple[Schema, forms.Form]] = {}
        self.tables: dict[str, tuple[Schema, Any]] = {}
        plain = {}
        for name, spec in self._properties(schema).items():
            row = self._resolve(name, spec.get("items", {}))
            if "properties" in spec:
                self.groups[name] = spec, _form(self._properties(spec))(data, initial=values[name], prefix=name)
            elif "properties" in row:
                rows = forms.formset_factory(_form(self._properties(row)), extra=2, can_delete=True)
                self.tables[name] = spec, rows(data, initial=values[name], prefix=name)
            else:
                plain[name] = spec
        self.main = _form(plain)(data, initial=values)

    def policy(self) -> Policy | None:
        """What was typed, or None with the errors put where they belong."""
        parts = [self.main, *(part for _, part in (*self.groups.values(), *self.tables.values()))]
        if not self.is_bound or not all([part.is_valid() for part in parts]):  # noqa: C419
            return None
        kept = {
            name: [row for row in rows if row.cleaned_data and not row.cleaned_data.pop("DELETE")]
            for name, (_, rows) in self.tables.items()
        }
        values = self.main.cleaned_data | {name: form.cleaned_data for name, (_, form) in self.groups.items()}
        values |= {name: [row.cleaned_data for row in rows] for name, rows in kept.items()}
        try:
            return self.kind.model_validate(values)
        except pydantic.ValidationError as error:
            for problem in error.errors():
                place: list[Any] = list(problem["loc"])
                form = self.main
                if len(place) > 1 and place[0] in kept:
                    form, place = kept[place[0]][place[1]], place[2:]
                elif place and place[0] in self.groups:
                    form, place = self.groups[place[0]][1], place[1:]
                field = place[0] if place and place[0] in form.fields else None
                form.add_error(field, problem["msg"].removeprefix("Value error, "))
            return None

    def _properties(self, schema: Schema) -> dict[str, Schema]:
        return {name: self._resolve(name, spec) for name, spec in schema["properties"].items()}

    def _resolve(self, name: str, spec: Schema) -> Schema:
        """Inline references, and turn "this or null" into `nullable`."""
        options = [option for option in spec.get("anyOf", [spec]) if option.get("type") != "null"]
        inner = self._definitions.get(options[0].get("$ref", "").rpartition("/")[2], options[0])
        title = spec.get("title", "")
        resolved = {**inner, **spec, "nullable": "anyOf" in spec, "description": spec.get("description", "")}
        resolved["title"] = (
            name.replace("_", " ").capitalize() if title in ("", name.replace("_", " ").title()) else title
        )
        if "items" in resolved:
            resolved["items"] = self._resolve(name, resolved["items"])
        return resolved


def _form(properties: dict[str, Schema]) -> type[forms.Form]:
    return type("Form", (forms.Form,), {name: _field(spec) for name, spec in properties.items()})


def _field(spec: Schema) -> forms.Field:
    about: dict[str, Any] = {"label": spec["title"], "help_text": spec["description"], "required": False}
    needed: dict[str, Any] = {**about, "required": not spec["nullable"]}
    if "enum" in spec:
        return forms.TypedChoiceField(choices=[("", "–"), *_choices(spec)], empty_value=None, **needed)
    match spec.get("type"), spec.get("items", {}):
        case "boolean", _:
            return forms.BooleanField(**about)
        case "integer", _:
            return forms.IntegerField(**needed)
        case "number", _:
            return forms.FloatField(**needed)
        case "string", _:
            return forms.CharField(**about)
        case "array", {"enum": _} as item:
            return forms.MultipleChoiceField(choices=_choices(item), widget=forms.CheckboxSelectMultiple, **about)
        case "array", {"type": "string" | "number" | "integer"}:
            about["help_text"] = f"{spec['description']} Separate them with commas.".strip()
            return SimpleArrayField(forms.CharField(), **about)
    return forms.JSONField(widget=forms.Textarea({"rows": 3}), **about)


def _choices(spec: Schema) -> list[tuple[str, str]]:
    return [(value, str(value).replace("_", " ").capitalize()) for value in spec["enum"]]
