"""Records with every field and the text most likely to be mangled."""

from datetime import UTC, datetime

from hypothesis import strategies as st

CRITERIA = ["tone", "fact-check"]
TRAPS = [
    "",
    " ",
    "007",
    "None",
    "N/A",
    "=1+1",
    "+47",
    "- item",
    "@sum",
    "\t=x",
    " =x",
    "'quoted",
    "'=x",
    "['a']",
    '"',
    "a,b;c",
    "\r",
    "a\r\nb",
    "_x000D_",
    "x005F_",
    "<r>x</r>",
    "\x1b[31m",
    "\ufffe",
    "\ufeff",
    "#N/A",
    "1e5",
    "continued",
    "sep=;",
    '["a"]',
    "{}",
    "null",
    '[{"role": "user", "content": "x"}]',
    "مرحبا",
    "こんにちは",
    "👩‍🔧",
    "e\u0301",
    "\x85",
    "\u2028",
]
texts = st.lists(
    st.sampled_from(TRAPS) | st.text(st.characters(codec="utf-8", exclude_characters="\x00"), max_size=6),
    min_size=1,
    max_size=2,
).map("".join)
names = st.sampled_from(["007", "=cmd", "-1", "a, b", "None", "評価者", "[x]", "'x", "1.50", "_x0041_", "continued"])
turns = texts | st.lists(
    st.fixed_dictionaries({"role": st.sampled_from(["user", "assistant"]), "content": texts}), max_size=2
)
times = st.datetimes(datetime.fromisoformat("2080-01-01"), datetime.fromisoformat("2090-01-01"), timezones=st.just(UTC))
scores = st.fixed_dictionaries({key: st.floats(1, 5) for key in CRITERIA})
keys = st.lists(st.sampled_from(CRITERIA), unique=True)
metadata = st.dictionaries(
    texts, texts | st.integers(-9, 9) | st.booleans() | st.none() | st.lists(texts, max_size=2), max_size=2
)


def opinions(kind, who, **more):
    verdicts = st.sampled_from(["pass", "fail"] if kind == "pointwise" else ["a", "b", "tie"])
    scored = {"scores": scores} if kind == "pointwise" else {"scores_a": scores, "scores_b": scores}
    evidence = st.lists(
        st.fixed_dictionaries({"quote": texts}, optional={"criterion": st.sampled_from(CRITERIA)}), max_size=2
    )
    one = st.fixed_dictionaries(
        {who: names, "verdict": verdicts},
        optional={"criteria": keys, "reason": texts, "evidence": evidence, **scored, **more},
    )
    # A judge that scores only one answer of a pair gives no verdict.
    one = one.filter(lambda opinion: who == "rater" or ("scores_a" in opinion) == ("scores_b" in opinion))
    return st.lists(one, min_size=1, max_size=3, unique_by=lambda opinion: opinion[who])


def records(kind):
    answers = {"answer": turns} if kind == "pointwise" else {"answer_a": turns, "answer_b": turns}
    generators = {name.replace("answer", "model"): names for name in answers}
    pair_only = ({}, {}) if kind == "pointwise" else ({"order": st.just("ba")}, {"failed_a": keys})
    optional = {
        "context": texts | st.lists(texts | st.fixed_dictionaries({"id": names, "text": texts}), max_size=2),
        "reference": texts.filter(bool),
        "release": names,
        "domain": names,
        "impact": st.sampled_from(["low", "high"]),
        "hard_types": st.lists(names, unique=True, max_size=2),
        "rights": st.lists(st.sampled_from(["gold", "export"]), unique=True),
        "created_at": times,
        "retain_until": times,
        "metadata": metadata,
        **generators,
        "judgments": opinions(
            kind, "judge", model=names, repeat=st.integers(0, 2), confidence=st.floats(0, 1), **pair_only[0]
        ),
        "labels": opinions(kind, "rater", is_adjudication=st.just(True), **pair_only[1]),
    }
    one = st.fixed_dictionaries({"id": names, "input": turns, **answers}, optional=optional)
    return st.lists(one, min_size=1, max_size=3, unique_by=lambda record: record["id"])
