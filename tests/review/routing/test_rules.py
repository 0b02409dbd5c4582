import pytest
from hypothesis import given
from hypothesis import strategies as st

from review.authority.state import Scope
from review.cases.slices import Traits
from review.judges.judgments import Vote
from review.judges.lineage import DEFAULT_LINEAGES, LineageTable
from review.routing.policy import RoutingPolicy
from review.routing.rules import Ballot, Facts, audit_probability, reasons_for

GRANTED = Scope(impacts=["low", "medium"])


def vote(verdict="pass", order="ab", repeat=0, **more):
    return Vote(0, order, repeat, verdict, **more)


def facts(*votes, pairwise=False, panel=(), has_context=True, **traits):
    return Facts(Traits(**traits), pairwise, has_context, Ballot(votes, "openai", pinned_model="m1"), panel)


@pytest.mark.parametrize(
    ("case", "settings", "expected"),
    [
        (facts(vote()), {}, []),
        (facts(vote("a"), vote("a", "ba"), pairwise=True), {}, []),
        (facts(vote("a"), vote("tie", "ba"), pairwise=True), {}, ["reversal_disagreement"]),
        (facts(vote(), vote("fail", repeat=1)), {}, ["unstable"]),
        (facts(vote(), panel=[Ballot([vote("fail")])]), {}, ["judge_disagreement"]),
        (facts(vote(), panel=[Ballot([vote("fail")])]), {"judge_disagreement": False}, []),
        (facts(vote(), panel=[Ballot([])]), {}, ["no_verdict"]),
        (facts(vote("fail", failed_critical=["safety"])), {}, ["low_critical_score"]),
        (facts(vote(), hard_types=["x"]), {}, ["hard_type"]),
        (facts(vote(), hard_types=["x"]), {"exempt_hard_types": ["x"]}, []),
        (facts(vote(evidence_found=False)), {}, ["insufficient_grounding"]),
        (facts(vote()), {"require_evidence": True}, ["insufficient_grounding"]),
        (facts(vote(), has_context=False), {"require_context": True}, ["insufficient_grounding"]),
        (facts(vote(confidence=0.69)), {"min_confidence": 0.7}, ["insufficient_grounding"]),
        (facts(vote(confidence=0.7)), {"min_confidence": 0.7}, []),
        (facts(vote(), lineages=["meta", "openai"]), {}, ["same_lineage"]),
        (facts(vote(), lineages=["openai"], panel=[Ballot([vote()], "anthropic")]), {}, []),
        (facts(vote(), lineages=["openai"], panel=[Ballot([vote()], "openai")]), {}, ["same_lineage"]),
        (facts(), {}, ["no_verdict"]),
        (facts(vote("a"), vote(None, "ba"), pairwise=True), {}, ["no_verdict"]),
        (facts(vote()), {"min_repeats": 2}, ["no_verdict"]),
        (facts(vote("a"), pairwise=True), {}, ["order_untested"]),
        (facts(vote(), impact="high"), {}, ["no_authority"]),
        (facts(vote(served_model="m2")), {}, ["no_authority"]),
        (facts(vote()), {"require_certified": True}, ["no_authority"]),
        (facts(vote(None), hard_types=["x"], impact="high"), {}, ["hard_type", "no_verdict", "no_authority"]),
    ],
)
def test_each_reason(case, settings, expected):
    assert reasons_for(case, RoutingPolicy(**settings), GRANTED) == expected


SWITCHES = [name for name, field in RoutingPolicy.model_fields.items() if field.annotation is bool]
votes = st.lists(st.builds(vote, st.sampled_from(["a", "b", None]), st.sampled_from(["ab", "ba"]), st.integers(0, 1)))


@given(votes, st.fixed_dictionaries(dict.fromkeys(SWITCHES, st.booleans())))
def test_no_setting_lets_the_judge_decide_without_one_verdict_throughout(given_votes, switches):
    reasons = reasons_for(facts(*given_votes, pairwise=True), RoutingPolicy(**switches), GRANTED)
    assert reasons or {each.verdict for each in given_votes} in ({"a"}, {"b"})


def test_a_block_beats_an_allowance_except_where_it_spares_it():
    legal, cards = {"domain": "legal"}, {"domain": "cards"}
    scope = Scope(["low"], [], [(legal, ["high"]), (cards, ["high"])], [({"length": "long"}, [cards])])

    def covered(**traits):
        return scope.covers(Traits(impact="high", **traits), certified_only=False)

    assert [covered(domain="legal"), covered(domain="cards", length="long")] == [True, True]
    assert [covered(domain="other"), covered(domain="legal", length="long")] == [False, False]


def test_the_highest_matching_audit_rate_applies():
    rates = [
        {"dimension": "domain", "value": "legal", "rate": 0.5},
        {"dimension": "impact", "value": "medium", "rate": 0.01},
    ]
    policy = RoutingPolicy(audit_rates=rates)
    assert [audit_probability(Traits(domain), policy) for domain in ("legal", "cards")] == [0.5, 0.05]


@pytest.mark.parametrize(
    ("model", "lineage"),
    [("openai/GPT-3.5-Turbo", "openai"), ("Qwen2.5-7B", "qwen"), ("gpt-j-6b", "eleuther"), ("dolphin", ""), ("", "")],
)
def test_lineage_is_read_from_whole_words(model, lineage):
    assert LineageTable(DEFAULT_LINEAGES).of(model) == lineage
