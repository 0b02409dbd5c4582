"""The verdicts and labels in a table's row, which may have a column for each judge, rater or criterion."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from review.cases.spellings import is_no_verdict, is_verdict
from review.imports.formats import cells
from review.imports.formats.columns import ColumnTarget, alias_of, own_name, plain_name
from review.imports.formats.statements import YES_IS_GOOD

UNNAMED_RATER = "imported"

# The words in a column's name that say what it holds.
_JUDGE = {"judge", "llm", "grader", "evaluator"}
_ONE_OF_SEVERAL = {"rater", "annotator", "reviewer"}
_PERSON = {"human", "expert", *_ONE_OF_SEVERAL}
_VERDICT = {"verdict", "label", "result", "grade", "pass", "passed", "fail"}
_SAYS_PASS = {"verdict", "pass", "passed"}
_REASON = {"reason", "reasoning", "explanation", "rationale", "critique"}
_DETAIL = {"confidence", "error", "evidence", "model", *_REASON}
_SCORE = {"score", "rating"}
_OTHER_THINGS = {"answer", "response", "output", "id", "name", "calls", "count", *_DETAIL}
_MEASURES = {
    *("latency", "cost", "price", "usd", "tokens", "seconds", "ms", "time", "duration", "length", "threshold"),
    *("temperature", "version", "seed", "index", "number", "year", "retries", "attempts", "turn", "turns", "unnamed"),
}
# Such as gpt-4o. It takes a version, since Claude may be a colleague.
_MODEL = re.compile(
    r"\b((claude|gemini|llama|mistral|qwen|deepseek)[-_ ]?([a-z]+-)?\d|claude[-_ ](sonnet|opus|haiku)|o\d-(mini|pro)"
    r"|(chat)?gpt|llm(?![a-z]))",
    re.IGNORECASE,
)
# What evaluators are usually named after.
_ASPECT = re.compile(
    r"(?<![a-z])(toxic|halluc|harm|bias|risk|refus|jailbreak|safe|faithful|ground(?!_truth)|relevan|accura|helpful"
    r"|correct(?!_(?:answer|option|choice))|coheren|fluen|consisten|concise|completeness|factual|polite|tone)"
)
# Words that make an aspect a fact about the case, as in `expected_tone` and `risk_level`, and no grade of its answer.
_ASKED_FOR = {"expected", "requested", "desired", "target", "should", "setting", "settings"}
_SORTS = {"level", "tier", "class", "category", "type", "band", "style", "profile"}
_ASKER = {"user", "customer", "account"}
# Small numbers and flags that say what the case is, or how it was run.
_FACTS = {
    *("priority", "difficulty", "premium", "paid", "vip", "is", "has", "new", "age", "quantity"),
    *("run", "epoch", "trial", "fold", "split", "batch", "top", "k", "p", "num", "n", "docs", "chunks", "shots"),
}
# The values of a risk or a tone that may be no grade. Praise alone is one, whose failures may be rare.
_LEVELS = {"low", "medium", "moderate", "high", *map(str, range(6))}
_MANNERS = {"formal", "informal", "casual", "playful", "humorous", "technical", "conversational", "academic"}
_PRAISE = {"neutral", "friendly", "professional", "empathetic", "polite", "warm"}
_TEST_RESULT = re.compile(r"((is|has|was|all|overall|tests?) )*(success|successful|succeeded|pass|passed)")
_PASS_OR_FAIL = ("", "pass", "passed", "fail", "failed")  # A bare tick or cross has no words.


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", plain_name(name))


def _stem(name: str) -> list[str]:
    return [word for word in _words(name) if word not in _VERDICT | _DETAIL | _SCORE]


def _names_a_test_result(name: str) -> bool:
    return bool(_TEST_RESULT.fullmatch(" ".join(_words(name))))


def names_a_status(name: str) -> bool:
    return bool(re.fullmatch(r"((run|test|eval) )?(status|outcome)", " ".join(_words(name))))


def _topic(name: str) -> list[str]:
    return [word for word in _stem(name) if word not in _JUDGE | _PERSON and not word.isdigit()]


def says_yes_is_good(name: str) -> bool:
    """As `judge_correct` and `human_pass` do. A yes from `judge_1` may as well flag a fault."""
    words, topic = set(_words(name)), "_".join(_topic(name))
    return "fail" not in words and bool(YES_IS_GOOD.fullmatch(topic) if topic else words & _SAYS_PASS)


def guess_opinion(name: str, examples: Sequence[Any]) -> str | None:
    """The target of a column that is full of verdicts. Empty if somebody must say, and None if it holds none."""
    values, is_test_result = [value for value in examples if is_verdict(value)], _names_a_test_result(name)
    if is_test_result and all(map(is_no_verdict, examples)):
        return "test_result"
    # A stray cell must be refused in its row. Were it to hide the whole column, that column's failures would go too.
    if not values or 2 * len(values) < sum(not is_no_verdict(value) for value in examples):
        return None
    if is_test_result:
        return "test_result"
    words = set(_words(name))
    topic, yes_is_good, says_yes = _topic(name), says_yes_is_good(name), any(map(cells.is_yes_or_no, values))
    clear = (yes_is_good or not says_yes) and bool(words & _JUDGE) != bool(words & _PERSON)
    if clear and not words & _OTHER_THINGS - ({"answer"} if topic and yes_is_good else set()):
        if words & _JUDGE:
            return f"verdict_by:{name}"
        numbered = any(word.isdigit() for word in words)
        return f"label_by:{name}" if numbered or (words & _ONE_OF_SEVERAL and topic and not yes_is_good) else "label"
    passes_or_fails = words & {"pass", "passed"} or all(
        " ".join(_words(str(value))) in _PASS_OR_FAIL for value in values
    )
    is_an_opinion = words & _JUDGE or (words & _PERSON and not topic)
    return "" if passes_or_fails or (is_an_opinion and not words & _OTHER_THINGS) else None


def may_be_a_score(name: str, examples: Sequence[Any]) -> bool:
    """Whether a column holds numbers, and its name doesn't say that they measure something else."""
    values = [value for value in examples if not is_no_verdict(value)]
    # One stray cell must not hide the column, and its failures with it.
    return 2 * sum(map(cells.is_number, values)) > len(values) and not is_a_measure(name)


def is_a_measure(name: str) -> bool:
    return bool((_OTHER_THINGS - {"answer", "response", "output"} | _MEASURES).intersection(_words(name)))


def guess_score(name: str, examples: Sequence[Any]) -> str | None:
    """Such as `judge_tone`, full of numbers."""
    words = set(_words(name))
    is_judged = words & (_JUDGE if words & _SCORE else _JUDGE - {"llm"}) and not words & _PERSON
    return f"score_by:{name}" if is_judged and may_be_a_score(name, examples) else None


def is_a_judges(name: str) -> bool:
    return bool(_JUDGE.intersection(_words(name))) and not is_a_persons(name)


def is_a_persons(name: str) -> bool:
    return bool((_PERSON | {"annotation", "manual"}).intersection(_words(name)))


def subject_of(name: str) -> str:
    """What a column is about, without the words for whose it is: `tone` for `judge_tone` and `human_tone_score`."""
    return "_".join(word for word in _stem(name) if word not in _JUDGE | _PERSON | {"annotation", "manual"})


def aspect_in(name: str) -> str:
    """The stem of what its name says that it judges, if that is a usual aspect of an answer."""
    return found[1] if (found := _ASPECT.search(plain_name(name))) else ""


def describes_the_case(name: str, values: Sequence[Any], beside: Iterable[str]) -> bool:
    """As opposed to grading its answer. Whatever is in doubt is a grade, since its failures would otherwise go unseen.

    Risk and tone do either. They are a grade if one of the columns `beside` gives reasons for them, or people's labels.
    """
    words = set(_words(name))
    if words <= _FACTS | _SORTS | _ASKER and words & (_FACTS | {"tier"}):
        return True
    if words & _ASKED_FOR:
        return len(words - _ASKED_FOR) == 1 and bool(aspect_in(name))
    if (aspect := words - _SORTS - _ASKER) not in ({"risk"}, {"tone"}):
        return False
    if any(is_verdict(value) and not cells.is_number(value) for value in values):
        return False
    if words & _ASKER:
        return True
    if any(aspect_in(each) in aspect and (is_a_persons(each) or _REASON & set(_words(each))) for each in beside):
        return False
    said = {str(value).strip().lower().removesuffix(".0") for value in values}
    if aspect == {"risk"}:
        return bool(words & _SORTS) and said <= _LEVELS
    return bool(said & _MANNERS) and said <= _MANNERS | _PRAISE


def names_a_model(raters: Sequence[Any]) -> bool:
    return any(_MODEL.search(str(name)[:200]) for name in raters)


def detail_of(name: str, verdicts: Collection[str]) -> str | None:
    """The target of a column that is named after one of these, as `judge_tone_reason` is after `judge_tone`."""
    if not _stem(name) or _stem(name) not in map(_stem, verdicts):
        return None
    return "reason" if _REASON.intersection(_words(name)) else "error" if "error" in _words(name) else None


def with_owners(targets: Mapping[str, ColumnTarget | None]) -> dict[str, ColumnTarget | None]:
    """Of several columns of verdicts, each is a judge of its name, with the details that are named after it."""
    verdicts = {name: target for name, target in targets.items() if target and target.is_verdict_of_a_judge}
    if len(nameless := [name for name, target in verdicts.items() if not target.by]) > 1:
        plain = next((name for name in nameless if (own_name(name) or alias_of(name)) == "verdict"), None)
        verdicts |= {name: replace(verdicts[name], by=name) for name in nameless if name != plain}
    owners = {tuple(_stem(name)): target.by for name, target in verdicts.items() if _stem(name)}
    scores = {name: target for name, target in targets.items() if target and target.is_bare_score}
    for name, target in scores.items():
        is_plain = (own_name(name) or alias_of(name)) == "score" or len(verdicts | scores) == 1
        by = target.by or ("" if is_plain else name)
        if by in ("", name) and _stem(name):  # `judge_tone_score` is the number behind `judge_tone`.
            by = owners.setdefault(tuple(_stem(name)), by)
        verdicts[name] = replace(target, by=by)
    return {
        name: replace(target, by=owners.get(tuple(_stem(name)), ""))
        if target and target.part == "judgment" and not target.decides and target.field != "judge"
        else verdicts.get(name, target)
        for name, target in targets.items()
    }


class OpinionColumns:
    """What a table's columns, taken together, mean for each of its rows."""

    def __init__(self, targets: Iterable[ColumnTarget | None]) -> None:
        mapped = [target for target in targets if target]
        self.checks_by = Counter(each.by for each in mapped if (each.part, each.field) == ("label", "verdict"))
        self.names_raters = any(each.field == "rater" for each in mapped)
        deciders = [each.by for each in mapped if each.part == "judgment" and each.decides]
        self.one_for_each_judge = bool(deciders) and all(deciders)


class RowOpinions:
    """Gathers one row's cells by their author. The author "" is the one whom the row, or the importer, names."""

    def __init__(self, columns: OpinionColumns) -> None:
        self.columns = columns
        self.fields: dict[str, dict[str, dict[str, Any]]] = {"judgment": defaultdict(dict), "label": defaultdict(dict)}
        self.checks: dict[str, list[str | None]] = defaultdict(list)

    def add(self, target: ColumnTarget, value: Any) -> None:
        fields = self.fields[target.part][target.by]
        if target.key:
            if value is not None:
                fields.setdefault(target.field, {})[target.key] = value
        elif (target.part, target.field) == ("label", "verdict"):
            self.checks[target.by].append(value)
            fields["verdict"] = self._of_all_checks(target.by)
            if target.criterion and value == "fail":
                fields["criteria"] = [*fields.get("criteria", ()), target.criterion]
        elif value is not None or target.field == "verdict":
            fields[target.field] = value

    def keep_number(self, target: ColumnTarget, number: float | None) -> None:
        if number is not None:
            self.fields[target.part][target.by].setdefault("score", number)

    def _of_all_checks(self, rater: str) -> str | None:
        """Any failure fails the case, and it passes only once every column has passed it."""
        given = self.checks[rater]
        columns = self.columns.checks_by[rater]
        return "fail" if "fail" in given else given[0] if len(given) == columns and len(set(given)) == 1 else None

    @property
    def label(self) -> dict[str, Any] | None:
        label = self.fields["label"].get("", {})
        return label if _has_opinion(label) else None

    @property
    def has_verdict_and_error(self) -> bool:
        by_judge = self.fields["judgment"]
        answered = {judge for judge, fields in by_judge.items() if fields.get("verdict")}
        crashed = {judge for judge, fields in by_judge.items() if "error" in fields}
        return bool(answered & crashed or (answered and "" in crashed))

    def added_to(self, case: dict[str, Any], judge: str) -> dict[str, Any]:
        record, judgments = dict(case), self._judgments(judge)
        if len(judgments) > 1 and isinstance(named := record.get("checked_by", []), list):
            record |= {"checked_by": [*named, *checks]} if (checks := objectors(judgments)) else {}
        for name, more in (("judgments", judgments), ("labels", self._labels())):
            listed = record.get(name)
            if more and (listed is None or isinstance(listed, list)):  # Anything else is refused as it stands.
                record[name] = [*(listed or ()), *more]
        return record

    def _judgments(self, judge: str) -> list[dict[str, Any]]:
        named = dict(self.fields["judgment"])
        own = named.pop("", {})
        if self.columns.one_for_each_judge:  # Then what is nobody's in particular holds for them all.
            return [own | fields | {"judge": name} for name, fields in named.items()]
        shared = {name: own[name] for name in ("order", "repeat") if name in own}
        first = [({"judge": judge} if judge else {}) | own] if own.keys() - shared.keys() else []
        return first + [shared | fields | {"judge": name} for name, fields in named.items()]

    def _labels(self) -> list[dict[str, Any]]:
        unnamed = {} if self.columns.names_raters else {"rater": UNNAMED_RATER}
        labels = self.fields["label"].items()
        return [({"rater": by} if by else unnamed) | fields for by, fields in labels if _has_opinion(fields)]


def objectors(judgments: Iterable[dict[str, Any]]) -> list[str]:
    """The judges that failed a case or crashed on it, or whose score may fail it once it has a pass mark."""
    return sorted({str(each["judge"]) for each in judgments if each.get("judge") and _may_be_a_failure(each)})


def _may_be_a_failure(judgment: dict[str, Any]) -> bool:
    has_crashed = "error" in judgment and not judgment.get("verdict") and not judgment.get("scores")
    return has_crashed or judgment.get("verdict") == "fail" or judgment.get("score") is not None


def _has_opinion(label: dict[str, Any]) -> bool:
    return any(value not in (None, False) for name, value in label.items() if name not in ("rater", "review"))
