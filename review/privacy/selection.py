"""Which cases a grant, a withdrawal, a hold or an erasure is about."""

from contextlib import suppress
from typing import Annotated, Any, Self

import orjson
from django.db.models import Q, QuerySet
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from review.cases.models import Case, CaseText, Purpose

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
MAX_KEY_DEPTH = 10


class Selection(BaseModel):
    """Exactly one way of naming cases."""

    model_config = ConfigDict(frozen=True, extra="forbid", title="CaseSelection")

    ids: list[Text] = Field([], max_length=10_000)
    metadata_key: Text = Field("", description="A key, or a dotted path of keys.")
    metadata_value: Text = Field("", description="Matched exactly, against the value or an item of a list.")
    domain: Text = ""
    attestation: int | None = Field(None, ge=1, lt=2**63, description="The cases that rely on it.")
    everything: bool = False

    @model_validator(mode="after")
    def _names_cases_one_way(self) -> Self:
        if bool(self.metadata_key) != bool(self.metadata_value):
            raise ValueError("give a metadata key together with its value")
        if self.metadata_key.count(".") >= MAX_KEY_DEPTH:
            raise ValueError(f"a metadata key goes at most {MAX_KEY_DEPTH} levels deep")
        if sum(map(bool, (self.ids, self.metadata_key, self.domain, self.attestation, self.everything))) != 1:
            raise ValueError("name the cases in one way: by id, by a metadata value, by domain, or all of them")
        return self


def select(workspace: Workspace, selection: Selection) -> QuerySet[Case]:
    cases = Case.objects.filter(workspace=workspace)
    if selection.ids:
        cases = cases.filter(external_id__in=selection.ids)
        if unknown := sorted(set(selection.ids) - set(cases.values_list("external_id", flat=True))):
            raise Refused(f"There is no case “{unknown[0]}” ({len(unknown):,} unknown in all).", field="ids")
    elif selection.metadata_key:
        # `stored` also searches expired text, which a hold must cover and an erasure must reach.
        matching = CaseText.stored.filter(_has_metadata(selection.metadata_key, selection.metadata_value))
        cases = cases.filter(pk__in=matching.values("case"))
    elif selection.domain:
        cases = cases.filter(domain=selection.domain)
    elif selection.attestation:
        relies = (Q(**{f"{purpose}_right": selection.attestation}) for purpose in Purpose.values)
        cases = cases.filter(Q(*relies, _connector=Q.OR))
    return cases


def _has_metadata(key: str, text: str) -> Q:
    """A form can't say whether 42 is a number or text, so both match."""
    values: list[Any] = [text]
    with suppress(orjson.JSONDecodeError):
        if isinstance(parsed := orjson.loads(text), int | float):
            values.append(parsed)
    wanted = Q()
    for path in ([key], key.split(".")):
        for value in (*values, *([each] for each in values)):
            for name in reversed(path):
                value = {name: value}
            wanted |= Q(metadata__contains=value)
    return wanted
