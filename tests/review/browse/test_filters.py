import pytest

from review.cases.search import queries as search
from review.cases.search.tasks import index_words
from tests import builders as b
from tests.review.browse.test_cases import call, listed

pytestmark = pytest.mark.django_db


def judged(verdict="pass", **fields):
    return [{"judge": "live", "verdict": verdict, **fields}]


def calling(tool):
    return [
        {"role": "user", "content": "Help"},
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": tool, "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
    ]


def test_cases_are_found_by_what_the_judge_and_people_said():
    ws = b.workspace(slug="w")
    label = {"rater": "one", "verdict": "fail", "scores": {"fluency": 1}, "reason": "It invents a Policy."}
    b.send(ws, [b.record("missed", judgments=judged(score=0.9), labels=[label])])
    b.send(ws, [b.record("agreed", labels=[{"rater": "one", "verdict": "pass"}])])
    b.send(ws, [b.record("unsafe", judgments=judged("fail", score=0.2, scores={"safety": 1}, reason="Rude tone."))])
    client = b.api(b.member(ws, "auditor"))
    for query, expected in {
        "verdict=pass": ["agreed", "missed"],
        "min_score=0.5": ["missed"],
        "max_score=0.2": ["unsafe"],
        "people=fail": ["missed"],
        "disagree=true": ["missed"],
        "disagree=false": ["agreed"],
        "criterion=safety": ["unsafe"],
        "criterion=fluency": [],
        "people_criterion=fluency": ["missed"],
        "said=policy invents": ["missed"],
        "said=rude": ["unsafe"],
    }.items():
        assert listed(client, query) == expected, query


def test_cases_are_found_by_metadata_and_tools():
    ws = b.workspace(slug="w")
    b.send(ws, [b.record("text", metadata={"plan": "007", "stars": "1", "user.tier": "gold"}, input=calling("refund"))])
    b.send(ws, [b.record("typed", metadata={"plan": ["a", "b"], "stars": 1, "up": False, "user": {"tier": "gold"}})])
    b.send(ws, [b.record("bare", metadata={"2024": "x"})])
    client = b.api(b.member(ws, "auditor"))
    for query, expected in {
        "metadata.plan=007": ["text"],
        "metadata.plan=7": [],
        "metadata.plan=b": ["typed"],
        "metadata.stars=1": ["text", "typed"],
        "metadata.stars=1&metadata.up=False": ["typed"],
        "metadata.up=0": [],
        "metadata.user.tier=gold": ["text", "typed"],
        "metadata.up=*": ["typed"],
        "metadata.user.tier=-": ["bare"],
        "metadata.%25s'=*": [],
        "metadata.2024=*": ["bare"],
        "tool=refund": ["text"],
        "tool=search": [],
        "tool=-": ["bare", "typed"],
    }.items():
        assert listed(client, query) == expected, query
    for query in ("metadat.plan=a", "metadata.%00=a", "disagree=maybe"):
        assert call(client, f"cases/?{query}").status_code == 400, query


def test_no_filter_tells_a_rater_about_a_case_that_they_may_rate():
    ws = b.workspace(slug="w", audit_rate=1)
    b.send(ws, [b.record("open", judgments=judged(score=1, reason="fine"), metadata={"score": 1})])
    early = b.record("unrouted", judgments=[{"judge": "other", "verdict": "pass", "reason": "fine"}])
    auditor, rater = b.api(b.member(ws, "auditor")), b.api(b.member(ws, "admin", "reviewer"))
    call(rater, "cases/", [early | {"metadata": {"score": 1}}])
    assert listed(auditor, "said=fine") == listed(auditor, "metadata.score=1") == ["open", "unrouted"]
    for query in ("verdict=pass", "min_score=1", "said=fine", "metadata.score=1"):
        assert listed(rater, query) == [], query


def test_scripts_without_spaces_are_found_through_the_index(monkeypatch):
    ws = b.workspace(slug="w")
    texts = {"ja": "iPhoneの手数料は無料です", "zh": "我想申请退款。", "th": "ขอคืนเงินได้ไหม", "apart": "手数と数料"}
    b.send(ws, [b.record(name, answer=text) for name, text in texts.items()])
    index_words()
    monkeypatch.setattr(search, "READ_UNINDEXED", 0)
    client = b.api(b.member(ws, "auditor"))
    for query, expected in {
        "手数料": ["ja"],
        "手数": ["apart", "ja"],
        "iphone 無料": ["ja"],
        "退款": ["zh"],
        "款": ["zh"],
        "退": ["zh"],
        "คืนเงิน": ["th"],
        "款退": [],
    }.items():
        assert listed(client, f"q={query}") == expected, query


def test_a_rare_word_is_not_cut_off_at_the_limit_of_hits(monkeypatch):
    ws = b.workspace(slug="w")
    b.send(ws, [b.record(name, input="overdraft") for name in "abc"])
    index_words()
    monkeypatch.setattr(search, "MAX_HITS", 2)
    assert listed(b.api(b.member(ws, "auditor")), "q=overdraft") == ["a", "b", "c"]
