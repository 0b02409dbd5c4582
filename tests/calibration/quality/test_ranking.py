import pytest

from tests import builders as b
from tests.calibration.trust.scenes import answer


def games(first, second, wins, losses, ties=0, *, judge=None, labelled=True, **fields):
    """Each model is answer A in half of them. `judge` names the one that the judge always prefers."""
    for number, result in enumerate([first] * wins + [second] * losses + ["tie"] * ties):
        a, other = (first, second) if number % 2 else (second, first)
        side = {a: "a", other: "b", "tie": "tie"}
        labels = [{"rater": "model-labelled", "verdict": side[result]}] if labelled else []
        said = side[judge or result]
        made = b.pair(ab=said, ba=said, model_a=a, model_b=other, labels=labels, **fields)
        yield made | {"id": f"{side[result]}:{made['id']}"}


def test_uneven_opponents_do_not_upset_the_order_and_strangers_are_not_ranked_together(run):
    ws = b.workspace("pairwise")
    # By raw wins, 3 leads: it mostly met the weakest.
    met = [("1", "2", 26, 14), ("2", "3", 13, 7), ("3", "5", 54, 6), ("3", "4", 13, 7), ("4", "5", 12, 6, 2)]
    b.send(ws, [game for each in [*met, ("x", "y", 3, 7)] for game in games(*each)] + [b.pair()])
    found = run("rank", ws)
    assert [(each["model"], each["group"]) for each in found["ranking"]] == [
        *zip("12345yx", [1] * 5 + [2] * 2, strict=True)
    ]
    assert all(each["interval"][0] + 0.2 < each["score"] < each["interval"][1] - 0.2 for each in found["ranking"])
    shares = {(each["model"], each["opponent"]): each["share"] for each in found["head_to_head"]}
    assert (len(shares), shares["3", "5"], shares["4", "5"]) == (6, pytest.approx(0.9), pytest.approx(0.65))
    client = b.browser(b.member(ws, "auditor"))
    assert len(client.get(f"/w/{ws.slug}/quality/").context["charts"]) == 2
    assert "have not met" in client.get(f"/w/{ws.slug}/releases/?a=1&b=5").text


def test_a_random_sample_of_labels_overrules_a_judge_that_favours_one_model(run):
    ws = b.workspace("pairwise", raters=1, audit_rate=0.4)
    b.send(ws, games("good", "liked", 150, 40, 10, judge="liked", labelled=False, domain="billing"))
    b.send(ws, games("good", "liked", 0, 20, domain="cards"))
    first = run("rank", ws, "--domain", "billing")["ranking"][0]
    assert (first["model"], first["interval"][0] < 0) == ("liked", True)
    answer(ws, lambda case: case.partition(":")[0])

    first = run("rank", ws, "--domain", "billing")["ranking"][0]
    assert (first["model"], first["interval"][0] > 0) == ("good", True)
    found = run("compare", ws, "liked", "good", "--domain", "billing")
    assert (found["decision"], [side["judge"]["value"] for side in found["sides"]]) == ("better", [1, 0])
    assert found["intervals"]["difference"][0] < 0.55 < found["intervals"]["difference"][1]
    page = b.browser(b.member(ws, "auditor")).get(f"/w/{ws.slug}/releases/?a=liked&b=good&domain=cards")
    assert page.context["result"].decision == "worse"


def test_a_workspace_without_games_has_a_page_and_an_empty_ranking(run):
    ws = b.workspace("pairwise")
    assert run("rank", ws)["ranking"] == []
    assert b.browser(b.member(ws, "auditor")).get(f"/w/{ws.slug}/quality/").status_code == 200
