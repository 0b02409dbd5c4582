from datetime import date

import pytest
from django.http import QueryDict
from pydantic import BaseModel, Field, model_validator

from judgegov.base.ui.inputs import InputForm, Percent


class Plan(BaseModel):
    name: str = Field(max_length=5)
    raters: int = Field(2, ge=1, title="Raters a review")
    share: float = Field(0.5, le=0.9)
    judges: list[str] = []
    until: date | None = None

    @model_validator(mode="after")
    def _enough_raters(self):
        if len(self.judges) > self.raters:
            raise ValueError("too many judges")
        return self


class PlanForm(InputForm):
    model = Plan
    share = Percent(required=False)


def filled(typed):
    form = PlanForm(QueryDict(typed))
    form.offer(judges=[("a", "A"), ("b", "B")])
    return form


def test_a_form_gives_its_model_and_empty_fields_take_the_defaults():
    form = filled("name=x&raters=&share=25&judges=a&judges=b&until=2030-01-02")
    assert form.is_valid()
    assert form.input == Plan(name="x", raters=2, share=0.25, judges=["a", "b"], until=date(2030, 1, 2))
    assert [field.label for field in form][:2] == ["Name", "Raters a review"]


@pytest.mark.parametrize(
    ("typed", "places"),
    [
        ("name=", {"name"}),
        ("name=too+long&raters=0", {"name", "raters"}),
        ("name=x&share=95", {"share"}),
        ("name=x&judges=c", {"judges"}),
        ("name=x&raters=1&judges=a&judges=b", {"__all__"}),
    ],
)
def test_what_the_model_refuses_is_shown_at_its_field(typed, places):
    form = filled(typed)
    assert (set(form.errors), form.input) == (places, None)
