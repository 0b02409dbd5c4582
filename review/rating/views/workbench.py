"""What the rating and adjudication pages share: the case in panes beside the criteria."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from django.http import HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string
from pydantic import ValidationError

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from judgegov.base.ui.pages import Request
from review.cases.content import Content, messages_in, plain
from review.cases.display.transcript import Step, panes_of, reads_as_chat
from review.cases.media.display import Gallery
from review.cases.records import MAX_CLAIMS
from review.criteria.table import Criterion, Table
from review.rating.assignments import MAX_QUOTE, MAX_QUOTES, MAX_REASON, Answer, RaterMaterial

Posted = TypeVar("Posted", bound=Answer)
# Beyond this many characters a pair's input gets a column of its own.
LONG_INPUT = 500


@dataclass(frozen=True)
class Line:
    """A criterion in the form. A scale with a digit for every score gets buttons; any other, a number field."""

    criterion: Criterion
    scores: list[tuple[str, bool]]

    @classmethod
    def of(cls, criterion: Criterion) -> "Line":
        low, high = criterion.scale
        fits_digits = low >= 0 and high <= 10 and criterion.span < 10
        scores = range(low, high + 1) if fits_digits else ()
        return cls(criterion, [(str(score), score < criterion.pass_mark) for score in scores])


@lru_cache(maxsize=32)
def _table_parts(table: Table, *, pairwise: bool) -> dict[str, str]:
    """Most of the page depends on the criteria alone. The key is the table's content, so nothing stale is shown."""
    context = {"lines": [Line.of(criterion) for criterion in table.criteria], "pairwise": pairwise}
    return {
        name: render_to_string(f"rating/{name}.html", context) for name in ("criteria", "guide", "options", "attach")
    }


def _layout(content: Content) -> str:
    shape = "pair" if content.kind == "pairwise" else "talk" if reads_as_chat(content) else "single"
    traits = {"sourced": content.context, "referenced": content.reference}
    long_input = len(plain(content.input)) > LONG_INPUT
    return " ".join([shape, *(name for name, holds in {**traits, "long-input": long_input}.items() if holds)])


def _extent(outline: Sequence[Step]) -> str:
    calls = sum(bool(step.call) for step in outline)
    counts = {"message": len(outline) - calls, "tool call": calls}
    return " · ".join(f"{count} {name}{pluralize(count)}" for name, count in counts.items() if count)


def workbench_context(
    workspace: Workspace, material: RaterMaterial, answer: Answer | None, asked: str = ""
) -> dict[str, Any]:
    """`asked` is the key of a criterion to put as a yes-or-no question. Then only critical ones are asked besides."""
    table, question = material.table, material.table.by_key.get(asked)
    if question := question if question and question.scale == (0, 1) else None:
        table = Table(criteria=tuple(each for each in table.critical if each != question))
    content, pairwise = material.content, material.content.kind == "pairwise"
    gallery = Gallery(workspace.slug, material.shelf)
    panes = panes_of(content, gallery)
    outline = [step for pane in panes for step in pane.outline]
    sentences = material.sentences
    criteria = [
        {"key": each.key, "title": each.title, "passMark": each.pass_mark, "span": each.span, "critical": each.critical}
        for each in filter(None, (question, *table.criteria))
    ]
    return {
        "pairwise": pairwise,
        "layout": _layout(content),
        "panes": list(zip(panes, panes_of(content, gallery, raw=True), strict=True)),
        "searched": "context" if content.context else "answer" if outline else "",
        "extent": _extent(outline),
        "has_turns": bool(outline) or any(len(messages_in(each)) > 1 for each in content.answers),
        "has_pictures": gallery.shown > 0,
        "has_claims": bool(sentences),
        "unlisted": max(len(sentences) - MAX_CLAIMS, 0),
        "parts": _table_parts(table, pairwise=pairwise),
        "question": question,
        "noting": bool(question) or not table.criteria,
        "max_reason": MAX_REASON,
        "setup": json.dumps(
            {
                "criteria": criteria,
                "answer": answer.model_dump(mode="json") if answer else None,
                "isDraft": answer is material.draft,
                "sentences": sentences[:MAX_CLAIMS],
                "failedByClaims": [each.key for each in material.table.failed_by_claims],
                "maxQuote": MAX_QUOTE,
                "maxQuotes": MAX_QUOTES,
            }
        ),
    }


def show(request: Request, fragment: str, context: dict[str, Any], url: str) -> HttpResponse:
    """The whole page, or for htmx just the part that changes."""
    if not request.htmx:
        return render(request, "rating/page.html", {**context, "fragment": fragment})
    shell = {"workspace": request.workspace, "user": request.user, "csrf_token": get_token(request)}
    return HttpResponse(render_to_string(fragment, context | shell), headers={"HX-Replace-Url": url})


def differences(request: Request, material: RaterMaterial) -> HttpResponse:
    return render(request, "rating/differences.html", {"case": material.content})


def posted_answer(request: Request, model: type[Posted]) -> Posted:
    try:
        return model.model_validate_json(request.POST.get("answer", ""))
    except ValidationError as error:
        problem = error.errors()[0]
        raise Refused(f"The answer can't be read ({problem['msg'].removeprefix('Value error, ')}).") from error


def posted_reason(request: Request, model: type[Posted], **ending: bool) -> Posted:
    """An answer that has only a reason, from the dialog for cases that get no verdict."""
    try:
        return model.model_validate({"reason": request.POST.get("reason", ""), **ending})
    except ValidationError as error:
        raise Refused(f"A reason may hold at most {MAX_REASON:,} characters, none of them NUL.") from error
