"""Which cases a grant, a withdrawal, a hold or an erasure is about."""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Annotated, Any, Self

import orjson
from django.db.models import F, Func, JSONField, Q, QuerySet, TextField, Value
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from review.cases.models import Case, CaseText, Purpose
from review.cases.queries import replaced_among

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
MAX_KEY_DEPTH = 10
# Such as 0015000000Gv7qJ, whose neighbour 0015000000Gv7Qj is somebody else's.
_GENERATED_ID = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)\w{12,}", re.ASCII)


class Selection(BaseModel):
    """Exactly one way of naming cases."""

    model_config = ConfigDict(frozen=True, extra="forbid", title="CaseSelection")

    ids: list[Text] = Field([], max_length=10_000)
    metadata_key: Text = Field("", description="A key, or a dotted path of keys, in any letter case and spacing.")
    metadata_value: Text = Field("", description="The whole value or an item of a list, in any letter case.")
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
        absent = set(selection.ids) - set(cases.values_list("external_id", flat=True))
        if unknown := sorted(absent - replaced_among(workspace, absent)):  # So an erasure can be sent twice.
            raise Refused(f"There is no case “{unknown[0]}” ({len(unknown):,} unknown in all).", field="ids")
    elif selection.metadata_key:
        # `stored` also searches expired text, which a hold must cover and an erasure must reach.
        paths = _paths_spelt_like(workspace, selection.metadata_key)
        matching = CaseText.stored.filter(_has_metadata(workspace, paths, selection.metadata_value))
        cases = cases.filter(pk__in=matching.values("case"))
    elif selection.domain:
        cases = cases.filter(domain=selection.domain)
    elif selection.attestation:
        relies = (Q(**{f"{purpose}_right": selection.attestation}) for purpose in Purpose.values)
        cases = cases.filter(Q(*relies, _connector=Q.OR))
    return cases


def key_hint(workspace: Workspace, selection: Selection) -> str:
    """What to try when a metadata value selected nothing."""
    key = selection.metadata_key
    if not key:
        return ""
    if _paths_spelt_like(workspace, key):
        return f"Cases do have “{key}”, so check the value: it must match whole, not in part."
    known = {_plain(each): each for each in _keys_at(workspace, ())}
    nearest = ", ".join(f"“{known[each]}”" for each in get_close_matches(_plain(key), known, 5, cutoff=0))
    return f"No case has the key “{key}”." + (f" The nearest are {nearest}." if nearest else "")


def _plain(key: str) -> str:
    return re.sub(r"[\s_-]+", "", key).casefold()


def _metadata_at(path: Sequence[str]) -> Any:
    inner: Any = F("metadata")
    for name in path:
        inner = Func(inner, Value(name), function="jsonb_extract_path", output_field=JSONField())
    return inner


def _keys_at(workspace: Workspace, path: Sequence[str]) -> list[str]:
    inner = _metadata_at(path)
    objects = CaseText.stored.filter(case__workspace=workspace).alias(inner=inner).filter(inner__contains={})
    keys = objects.annotate(key=Func(inner, function="jsonb_object_keys", output_field=TextField()))
    return list(keys.values_list("key", flat=True).distinct())


def _paths_spelt_like(workspace: Workspace, key: str) -> list[tuple[str, ...]]:
    """Files spell one key as `customer id`, `Customer ID` and `customer_id`, and an erasure must reach them all."""
    found: list[tuple[str, ...]] = []
    for names in {(key,), tuple(key.split("."))}:
        paths: list[tuple[str, ...]] = [()]
        for name in map(_plain, names):
            paths = [(*path, each) for path in paths for each in _keys_at(workspace, path) if _plain(each) == name]
        found += paths
    return found


def _values_spelt_like(workspace: Workspace, path: Sequence[str], text: str) -> set[str]:
    """People type one address as `Jo@Example.com` and `jo@example.com `. How SQL folds depends on its locale."""
    if _GENERATED_ID.fullmatch(text):
        return {text}
    texts, wanted = CaseText.stored.filter(case__workspace=workspace), text.casefold()
    stored = texts.annotate(value=_metadata_at(path)).values_list("value", flat=True).distinct().iterator()
    items = (each for value in stored for each in (value if isinstance(value, list) else [value]))
    return {text} | {each for each in items if isinstance(each, str) and each.strip().casefold() == wanted}


def _has_metadata(workspace: Workspace, paths: Sequence[Sequence[str]], text: str) -> Q:
    """A form can't say whether 42 is a number or text, so both match."""
    numbers: list[Any] = []
    with suppress(orjson.JSONDecodeError):
        if isinstance(parsed := orjson.loads(text), int | float):
            numbers.append(parsed)
    wanted = Q(pk__in=[])
    for path in paths:
        values = [*numbers, *_values_spelt_like(workspace, path, text)]
        for value in (*values, *([each] for each in values)):
            for name in reversed(path):
                value = {name: value}
            wanted |= Q(metadata__contains=value)
    return wanted
