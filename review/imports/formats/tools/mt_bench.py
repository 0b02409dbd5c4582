"""MT-Bench judgments, as FastChat's llm_judge writes them. The question and answers are inside the judge's prompt."""

import re
from typing import Any, Literal

from pydantic import BaseModel

from review.cases.parsing import Problem, RawRow
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.tools.common import Repeats, checked

Winner = Literal["model_1", "model_2", "tie", "error"]
_VERDICTS = {"model_1": "a", "model_2": "b", "tie": "tie", "error": None}
_UNKNOWN_PROMPT = "the answers can't be told apart in it: it follows none of FastChat's own prompt templates"


class Question(BaseModel):
    question_id: int | str
    category: str = ""


class Graded(BaseModel):
    question_id: int | str
    judge: tuple[str, str]  # the model and the name of its prompt
    turn: int = 1


class Pair(Graded):
    model_1: str
    model_2: str
    g1_winner: Winner
    g2_winner: Winner  # the answers were swapped, but FastChat has already mapped the winner back
    g1_user_prompt: str
    g2_user_prompt: str
    g1_judgment: str = ""
    g2_judgment: str = ""
    m1_score: float | None = None
    m2_score: float | None = None


class Single(Graded):
    model: str
    user_prompt: str
    judgment: str = ""
    score: float  # -1: no rating could be read


def _between(text: str, start: str, end: str) -> str | None:
    _, opened, rest = text.partition(start)
    inside, closed, _ = rest.rpartition(end)
    return inside if opened and closed else None


def _exchange(prompt: str, assistant: str) -> tuple[Any, Any] | None:
    """The input and one assistant's answer. A second turn belongs to the answer, as it follows the first reply."""
    title = f"of Assistant {assistant or 'A'}'s Conversation with User|>"
    conversation = _between(prompt, f"<|The Start {title}\n\n### User:\n", f"\n\n<|The End {title}")
    if conversation is not None:
        reply = f"\n\n### Assistant {assistant or 'A'}:\n"
        question, *replies = conversation.split(reply)
        if len(replies) != 2 or "\n\n### User:\n" not in replies[0]:
            return None
        first, _, follow_up = replies[0].rpartition("\n\n### User:\n")
        turns = [("assistant", first), ("user", follow_up), ("assistant", replies[1])]
        return [{"role": "user", "content": question}], [{"role": role, "content": text} for role, text in turns]
    title = f"of Assistant{assistant and ' '}{assistant}'s Answer]"
    answer = _between(prompt, f"[The Start {title}\n", f"\n[The End {title}")
    asked = re.split(r"\[(?:User )?Question\]\n", prompt.partition("\n\n[The Start of ")[0], maxsplit=1)
    return None if answer is None or len(asked) != 2 else (asked[1], answer)


def _reference(prompt: str) -> str | None:
    single = _between(prompt, "[The Start of Reference Answer]\n", "\n[The End of Reference Answer]")
    both = _between(prompt, "<|The Start of Reference Answer|>\n\n", "\n\n<|The End of Reference Answer|>")
    return f"Reference answer:\n{single}" if single else both


def _categories(file: File) -> dict[str, str]:
    questions = (item for companion in file.companions for item in checked(companion.items(), Question))
    return {str(item[1].question_id): item[1].category for item in questions if not isinstance(item, Problem)}


def _read_pairs(file: File, options: Options) -> Rows:
    categories, repeats = _categories(file), Repeats()
    for item in checked(file.items(), Pair):
        if isinstance(item, Problem):
            yield item
            continue
        location, pair = item
        shown, swapped = pair.g1_user_prompt, pair.g2_user_prompt
        games = [("ab", pair.g1_winner, pair.g1_judgment), ("ba", pair.g2_winner, pair.g2_judgment)]
        if pair.m1_score is None:
            first, second = _exchange(shown, "A"), _exchange(shown, "B")
            # An answer that quotes the template's markers would split differently in the two orders.
            consistent = (first, second) == (_exchange(swapped, "B"), _exchange(swapped, "A"))
        else:  # each answer was rated alone, and the two ratings compared
            first, second, consistent = _exchange(shown, ""), _exchange(swapped, ""), True
            if -1 in (pair.m1_score, pair.m2_score):
                games = [(order, "error", reply) for order, _, reply in games]
        if not (first and second and consistent):
            yield Problem(location, "g1_user_prompt", _UNKNOWN_PROMPT)
            continue
        case_id = f"{pair.question_id}:{pair.model_1}:{pair.model_2}:{pair.turn}"
        judge = options.judge or pair.judge[0]
        call = {"judge": judge, "model": pair.judge[0], "repeat": repeats.next(case_id, judge)}
        record = {
            "id": case_id,
            "input": first[0],
            "context": _reference(shown),
            "answer_a": first[1],
            "answer_b": second[1],
            "model_a": pair.model_1,
            "model_b": pair.model_2,
            "domain": categories.get(str(pair.question_id)),
            "judgments": [
                call
                | {"order": order, "verdict": _VERDICTS[winner], "reason": reply.replace("$ERROR$", "")}
                | ({"error": "FastChat's call failed"} if winner == "error" and "$ERROR$" in reply else {})
                for order, winner, reply in games
            ],
        }
        yield RawRow(location, record)


def _read_singles(file: File, options: Options) -> Rows:
    categories, repeats = _categories(file), Repeats()
    for item in checked(file.items(), Single):
        if isinstance(item, Problem):
            yield item
            continue
        location, single = item
        if not (exchange := _exchange(single.user_prompt, "")):
            yield Problem(location, "user_prompt", _UNKNOWN_PROMPT)
            continue
        case_id, judge = f"{single.question_id}:{single.model}:{single.turn}", options.judge or single.judge[0]
        row = {
            "id": case_id,
            "input": exchange[0],
            "context": _reference(single.user_prompt),
            "answer": exchange[1],
            "model": single.model,
            "domain": categories.get(str(single.question_id)),
            "judge": judge,
            "judge_model": single.judge[0],
            "repeat": repeats.next(case_id, judge),
            "reason": single.judgment,
            "rating": None if single.score == -1 else single.score,
            "error": "FastChat's call failed" if single.score == -1 and "$ERROR$" in single.judgment else None,
        }
        yield RawRow(location, row)


PAIRS = Format("mt-bench", "MT-Bench pairwise judgments", lambda item, file: "g1_winner" in item, _read_pairs)
SINGLES = Format(
    "mt-bench-single",
    "MT-Bench single-answer ratings",
    lambda item, file: {"question_id", "user_prompt", "judgment", "score"} <= item.keys(),
    _read_singles,
    suggest=lambda examples: {"rating": "score:rating"},
)
QUESTIONS = Format(
    "mt-bench-questions",
    "MT-Bench questions",
    lambda item, file: {"question_id", "turns"} <= item.keys(),
    lambda file, options: iter(()),
    completes=(PAIRS.key, SINGLES.key),
)
