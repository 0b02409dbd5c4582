import pytest

from judgegov.base.ui.pages import PAGE_SIZE
from review.cases.queries import find_case
from review.cases.search.tasks import index_words
from review.labels.seats import claim_seat
from tests import builders as b

pytestmark = pytest.mark.django_db


@pytest.fixture
def ws():
    return b.workspace(slug="w")


def call(client, route, body=None):
    url = f"/api/v1/workspaces/w/{route}"
    return client.get(url) if body is None else client.post(url, body, content_type="application/json")


def listed(client, query):
    return sorted(case["id"] for case in call(client, f"cases/?{query}").json()["results"])


def test_a_pipeline_sends_cases_and_reads_decisions(ws):
    pipeline = b.api(b.member(ws, "pipeline"))
    sent = call(pipeline, "cases/", [b.record("a/b 007"), b.record("hard", hard_types=["x"])]).json()["cases"]
    keys = ("id", "status", "outcome", "decided_by", "reasons")
    assert [[case[key] for key in keys] for case in sent] == [
        ["a/b 007", "decided", "pass", "judge", []],
        ["hard", "pending", None, None, ["hard_type"]],
    ]
    assert call(pipeline, "cases/a/b%20007/").json() == sent[0] | {"criteria": {}}
    assert call(pipeline, "cases/absent/").status_code == 404
    assert call(pipeline, "trails/hard/").status_code == 403


@pytest.mark.parametrize(
    ("body", "says"), [([b.record(), {"input": "x"}], "record 2: answer"), ({}, "array"), ("[", "JSON")]
)
def test_a_bad_body_is_explained(ws, body, says):
    response = call(b.api(b.member(ws, "pipeline")), "cases/", body)
    assert response.status_code == 400
    assert says in response.json()["error"]["message"]


def test_someone_who_may_rate_sees_an_open_case_only_by_giving_up_their_seat():
    ws = b.workspace(slug="w", audit_rate=1)
    said = [{"judge": "live", "verdict": "pass", "reason": "JUDGE-SAID"}]
    b.send(ws, [b.record("c", model="GENERATOR", judgments=said)], rights=["export"])
    both = b.member(ws, "admin", "reviewer")
    client, browser, page = b.api(both), b.browser(both), f"/w/w/cases/{find_case(ws, 'c').pk}/"
    assert claim_seat(actor=both, workspace=ws)

    shown = call(client, "cases/c/").json()
    assert (shown["status"], shown["outcome"], shown["masked"]) == ("pending", None, True)
    assert listed(client, "outcome=pass") == listed(client, "audited=true") == []
    for response in (call(client, "trails/c/"), browser.get(page), browser.get("/w/w/cases/")):
        assert "JUDGE-SAID" not in response.text
        assert "GENERATOR" not in response.text
    assert "Too few other reviewers" in browser.get(page).text

    assert "JUDGE-SAID" in browser.post(f"{page}reveal/", follow=True).text
    assert call(client, "trails/c/").json()["judgments"][0]["text"]["reason"] == "JUDGE-SAID"
    assert claim_seat(actor=both, workspace=ws) is None


def test_a_trail_gives_no_text_without_the_export_right(ws):
    b.send(ws, [b.record("c", judgments=[{"judge": "live", "verdict": "pass", "reason": "Fine."}])])
    trail = call(b.api(b.member(ws, "auditor")), "trails/c/").json()
    assert (trail["text"], trail["judgments"][0]["text"], trail["withheld"]) == (None, None, "no_rights")
    assert trail["decisions"][0]["judgment_id"] == trail["judgments"][0]["id"]


def test_filters(ws):
    def labels(*verdicts):
        return [{"rater": f"r{number}", "verdict": verdict} for number, verdict in enumerate(verdicts)]

    b.send(ws, [b.record("auto", domain="cards", model="llama-3"), b.record("hard", hard_types=["x"])])
    b.send(ws, [b.record("over", labels=labels("fail")), b.record("split", labels=labels("pass", "fail"))])
    client = b.api(b.member(ws, "auditor"))
    for query, expected in {
        "status=pending": ["hard", "split"],
        "decided_by=judge": ["auto"],
        "outcome=fail": ["over"],
        "reason=hard_type": ["hard"],
        "domain=cards&lineage=meta": ["auto"],
        "domain=-&hard_type=-": ["over", "split"],
        "overturned=1": ["over"],
        "split=1": ["split"],
        "audited=1": [],
        "until=2001-01-01": [],
        f"ids={find_case(ws, 'over').pk}": ["over"],
    }.items():
        assert listed(client, query) == expected, query
    assert call(client, "cases/?status=approved").status_code == 400


def test_search_finds_the_same_cases_before_and_after_indexing(ws):
    turns = [{"role": "user", "content": "What is the\nOverdraft fee?"}]
    b.send(ws, [b.record("one", input=turns), b.record("two", context=["An overdraft."], answer="手数料は無料です")])
    client = b.api(b.member(ws, "auditor"))
    for _ in range(2):
        found = [listed(client, f"q={query}") for query in ("overdraft", "fee overdraft", "無料", "two", "%25")]
        assert found == [["one", "two"], ["one"], ["two"], ["two"], []]
        index_words()


def test_a_common_word_finds_indexed_and_new_cases_alike(ws):
    b.send(ws, [b.record(f"old-{number}", input="overdraft") for number in range(6)])
    index_words()
    b.send(ws, [b.record("new", input="overdraft"), b.record("other")])
    assert listed(b.api(b.member(ws, "auditor")), "q=overdraft") == ["new", *(f"old-{number}" for number in range(6))]


def test_the_case_pages_cost_the_same_however_many_cases_there_are(ws, django_assert_max_num_queries):
    b.send(ws, [b.record(hard_types=["x"] * (number % 2)) for number in range(40)])
    browser = b.browser(b.member(ws, "auditor"))
    with django_assert_max_num_queries(14):
        assert browser.get("/w/w/cases/?status=pending").text.count("Hard type</span>") == 20


def test_the_list_numbers_its_pages_and_says_why_it_is_empty(ws):
    b.send(ws, [b.record() for _ in range(PAGE_SIZE + 1)])
    browser = b.browser(b.member(ws, "auditor"))
    second = browser.get("/w/w/cases/?page=2").text
    assert (">Page 2<" in second, ">Clear<" in second) == (True, False)
    beyond = browser.get("/w/w/cases/?status=decided&page=3").text
    assert 'href="?status=decided&amp;page=1">Go to the first page' in beyond
    assert ">Clear<" in beyond
    nothing = browser.get("/w/w/cases/?q=zebra").text
    assert ("whole words" in nothing, "masked for you" in nothing) == (True, False)
    assert "masked for you" in b.browser(b.member(ws, "auditor", "reviewer")).get("/w/w/cases/?q=zebra").text


def test_the_case_page_shows_one_answer_or_two_and_scores_in_the_tables_order(ws):
    def shown(ws, record):
        b.send(ws, [record])
        return b.browser(b.member(ws, "auditor")).get(f"/w/{ws.slug}/cases/{find_case(ws, 'c').pk}/").text

    judgment = {"judge": "live", "verdict": "pass", "scores": {"safety": 5, "fluency": 4}}
    single = shown(ws, b.record("c", judgments=[judgment]))
    assert "Answer c" in single
    assert "Answer B" not in single
    assert "Fluency&nbsp;<strong>4</strong> · Safety" in single
    assert "Second c" in shown(b.workspace(kind="pairwise"), b.pair("c"))
