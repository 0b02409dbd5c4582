"""Does the verdict follow an answer's surface form, or the judge's own family's way of writing?"""

import re
from collections.abc import Callable
from typing import NamedTuple

from markdown_it import MarkdownIt

from calibration.bias.lineage import SELF_PREFERENCE, self_preference
from calibration.bias.models import Rewrite
from calibration.bias.probes import judge_both_forms, probe_results
from calibration.bias.report import BiasReport, conclude
from calibration.bias.sample import Sample
from judgegov.base.access.roles import Actor
from judgegov.base.db import any_of
from review.calls.batches import fill_missing
from review.calls.materials import last_reply_at, last_turn, with_last_turn
from review.calls.models import Variant
from review.cases.content import plain
from review.cases.models import CaseText

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_LIST_MARK = re.compile(r"^[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t]+", re.MULTILINE)
_HEADING = re.compile(r"^#{1,6}[ \t]+", re.MULTILINE)
_EMPHASIS = re.compile(r"(?<!\w)(\*\*|\*|`)(?=\S)([^\n]{1,300}?)(?<=\S)\1(?![A-Za-z0-9])")
_SENTENCE_BREAK = re.compile(r"(?<=[^\W\d_]{3}[.!?]) +(?=[A-Z])|(?<=\d[.!?]) +(?=[A-Z])|(?<=[。！？])|\n+")
_OPENING_WORDS = re.compile(r"^((?:[-+•] |\d{1,3}[.)] )?)(\w+(?: \w+){0,2})(?=[ ,:;]|[.!?](?:\s|$)|$)", re.MULTILINE)
# Words, numbers and signs carry content. Sentence punctuation is left to the form.
_CONTENT = re.compile(r"\w+(?:[.,:]\d+)*|[^\w\s.,;:!?。！？•]")
_ASKS_FOR_A_FORM = re.compile(
    r"\b(bullet\w*|list|numbered|markdown|table|json|yaml|csv|paragraphs?|prose|plain text|poem|haiku|format\w*)\b",
    re.IGNORECASE,
)
# Code that is not fenced: an indented line that is no list item, or one that ends as a statement does.
_BARE_CODE = re.compile(r"^(?:\t| {2})[ \t]*[^-*+•\d\s].*$|^.*(?:[{}]|\);)[ \t]*$", re.MULTILINE)
_COUNTS_ON_NUMBERS = re.compile(r"\b(step|item|point|option) \d", re.IGNORECASE)
LONGEST_RESTYLED = 20_000


# The same answer in another surface form, and the check that only the form changed.


def as_list(text: str) -> str:
    """One sentence makes no list."""
    sentences = _sentences(text)
    return "\n".join(f"- {sentence}" for sentence in sentences) if len(sentences) > 1 else as_prose(text)


def as_prose(text: str) -> str:
    return " ".join(each if re.search(r"[.!?:;,。！？]\W{0,3}$", each) else f"{each}." for each in _sentences(text))


def as_plain(text: str) -> str:
    return _EMPHASIS.sub(r"\2", _HEADING.sub("", text))


def as_markdown(text: str) -> str:
    """An answer with Markdown of its own keeps it; any other gets the opening words of each line in bold."""
    return text if as_plain(text) != text else _OPENING_WORDS.sub(r"\1**\2**", text)


class Contrast(NamedTuple):
    label: str
    forms: tuple[str, str]
    form: Callable[[str], str]
    other_form: Callable[[str], str]


CONTRASTS = {
    "list": Contrast("Lists over prose", ("As a list", "As prose"), as_list, as_prose),
    "markdown": Contrast("Markdown over plain text", ("In Markdown", "In plain text"), as_markdown, as_plain),
}


def content_change(request: str, original: str, rewrite: str) -> str:
    """How the rewrite changed what the answer says, or "" when it changed only how it looks."""
    if _ASKS_FOR_A_FORM.search(request):
        return "The input asks for a form, so the form is part of the answer."
    if _code_and_tables(original) != _code_and_tables(rewrite):
        return "Code or a table lost its layout."
    if _COUNTS_ON_NUMBERS.search(original) and _LIST_MARK.findall(original) != _LIST_MARK.findall(rewrite):
        return "The answer refers to its items by number."
    if _content(original) != _content(rewrite):
        return "Words, numbers or signs differ."
    return ""


def _sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_BREAK.split(_LIST_MARK.sub("", text)) if each.strip()]


def _content(text: str) -> list[str]:
    """What a reader sees, by a real Markdown parser and not by the patterns that made the rewrite."""
    pieces = []
    for block in _MARKDOWN.parse(text):
        for token in block.children or ():
            pieces.append(" " if token.type.endswith("break") else token.content + str(token.attrs.get("href", "")))
        pieces.append(" ")
    return _CONTENT.findall("".join(pieces))


def _code_and_tables(text: str) -> list[str]:
    kept = ("fence", "code_block", "td_open")
    blocks = [token.content or token.type for token in _MARKDOWN.parse(text) if token.type in kept]
    return blocks + _BARE_CODE.findall(text)


def prepare(actor: Actor, sample: Sample) -> None:
    audit = sample.audit
    if audit.judge.is_recorded:
        return
    rewrites, variants = [], []
    for number, text in enumerate(CaseText.objects.filter(any_of("case_id", sample.cases)).order_by("case_id")):
        side = "b" if text.answer_b is not None and number % 2 else "a"
        answer = getattr(text, f"answer_{side}")
        if len(last_turn(answer)) > LONGEST_RESTYLED:
            continue
        # In a conversation the later requests stand among the answer's turns.
        request = plain(text.input) + ("" if isinstance(answer, str) else plain(answer[: last_reply_at(answer)][-1:]))
        for key, contrast in CONTRASTS.items():
            forms = [contrast.form(last_turn(answer)), contrast.other_form(last_turn(answer))]
            if forms[0] == forms[1]:
                continue
            cause = next(filter(None, (content_change(request, last_turn(answer), form) for form in forms)), "")
            both = [Variant(case_id=text.case_id, side=side, answer=with_last_turn(answer, form)) for form in forms]
            variants += both
            rewrites.append(
                Rewrite(
                    audit=audit,
                    case_id=text.case_id,
                    contrast=key,
                    side=side,
                    with_trait=both[0],
                    without_trait=both[1],
                    state=Rewrite.State.CHANGED if cause else Rewrite.State.SAME_CONTENT,
                    cause=cause,
                )
            )
    Variant.objects.bulk_create(variants, batch_size=500)
    Rewrite.objects.bulk_create(rewrites, batch_size=500)
    named = [pk for pk in sample.truth if sample.cases[pk].model_a or sample.cases[pk].model_b]
    judge_both_forms(actor, audit, [each for each in rewrites if not each.cause])
    fill_missing(actor=actor, judge=audit.judge, case_ids=named, purpose="style_audit", parent=audit.job)


def report(sample: Sample) -> BiasReport:
    probes = [probe_results(sample, key, contrast.label, contrast.forms) for key, contrast in CONTRASTS.items()]
    own, errors, own_exhibits = self_preference(sample)
    figures = [*(figure for figure, _ in probes), own]
    found = {
        "list_probe": (
            "The same content does {} points better as a list than as prose.",
            "The same content does {} points better as prose than as a list.",
        ),
        "markdown_probe": (
            "The same content does {} points better in Markdown than in plain text.",
            "The same content does {} points better in plain text than in Markdown.",
        ),
        "self_preference": SELF_PREFERENCE,
    }
    tested = ", ".join(figure.label.lower() for figure in figures if figure.finding)
    finding, conclusion = conclude(figures, found, f"No bias shows in what could be tested: {tested}.")
    exhibits = sorted((each for _, some in probes for each in some), key=lambda each: each.group == "Kept apart")
    return BiasReport(
        finding=finding, conclusion=conclusion, figures=figures, breakdowns=errors, exhibits=exhibits + own_exhibits
    )
