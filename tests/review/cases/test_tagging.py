import pytest
from pydantic import ValidationError

from review.cases.tagging import HardTypePolicy, tags_for

POLICY = HardTypePolicy(
    rules=[
        {"hard_type": "missing_premise", "field": "domain", "test": "equals", "value": "Legal"},
        {"hard_type": "missing_premise", "field": "metadata", "metadata_key": "flow.tags", "value": "eligib"},
        {"hard_type": "different_denominator", "field": "text", "test": "matches", "value": r"\d+% of"},
    ]
)


@pytest.mark.parametrize(
    ("facts", "tags"),
    [
        ({}, []),
        ({"domain": "legal"}, ["missing_premise"]),
        ({"domain": "paralegal"}, []),
        ({"domain": "legal", "metadata": {"flow": {"tags": ["Eligibility"]}}}, ["missing_premise"]),
        ({"metadata": {"flow": {"tags": ["x", "eligibility"]}}}, ["missing_premise"]),
        ({"metadata": {"flow": "eligibility"}}, []),
        ({"text": [[{"role": "user", "content": "Is it 40% of all?"}], None]}, ["different_denominator"]),
    ],
)
def test_rules_tag_by_domain_metadata_and_text(facts, tags):
    assert tags_for(POLICY, **{"domain": "", "metadata": {}, "text": ""} | facts) == tags


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"hard_type": "other", "field": "text", "value": "x"}, "not in the list"),
        ({"hard_type": "missing_premise", "field": "metadata", "value": "x"}, "needs the metadata key"),
        ({"hard_type": "missing_premise", "field": "text", "test": "matches", "value": "("}, "not a usable pattern"),
    ],
)
def test_a_faulty_rule_is_refused_with_its_cause(rule, cause):
    with pytest.raises(ValidationError, match=cause):
        HardTypePolicy(rules=[rule])
