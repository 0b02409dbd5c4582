"""A form for any policy, with its nested settings and its tables."""

import json
from typing import Any

import pydantic
from django import forms

from judgegov.base.policies.schema import Policy
from judgegov.base.ui.inputs import Schema, add_problem, field_for, properties_of

NUMBERS = ("integer", "number")


class PolicyForm:
    """Plain settings are in `main`, nested ones in `groups`, and lists of rows in `tables`."""

    def __init__(self, policy: Policy, data: Any = None) -> None:
        self.kind, self.is_bound = type(policy), data is not None
        values = json.loads(policy.model_dump_json(), parse_float=_as_typed)
        self.groups: dict[str, tuple[Schema, forms.Form]] = {}
        self.tables: dict[str, tuple[Schema, Any]] = {}
        plain = {}
        for name, spec in properties_of(self.kind).items():
            row = spec.get("items", {})
            if "properties" in spec:
                self.groups[name] = spec, _form(spec["properties"])(data, initial=values[name], prefix=name)
            elif "properties" in row:
                rows = forms.formset_factory(_form(row["properties"]), extra=2, can_delete=True)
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
                add_problem(form, place, problem["msg"])
            return None


def _as_typed(text: str) -> float:
    """72, not 72.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _form(properties: dict[str, Schema]) -> type[forms.Form]:
    """Every setting has a default, but an emptied number or choice must not quietly become it."""
    fields = {
        name: field_for(spec, required=not spec["nullable"] and ("enum" in spec or spec.get("type") in NUMBERS))
        for name, spec in properties.items()
    }
    if "description" in fields:  # A box of one line would cut it off.
        fields["description"].widget = forms.Textarea({"rows": 2})
    return type("Form", (forms.Form,), fields)
