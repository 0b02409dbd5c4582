import pytest

from review.cases.claims import Wording, points_lost, sentences_of, split_sentences
from review.cases.content import Content
from tests.review.cases.test_messages import CHAT


@pytest.mark.parametrize(
    "sentences",
    [
        ["It costs $1.50, e.g. For you.", "Ask Dr. Lee."],
        ["It is free. [1]", "It is quick [[2]](https://example.com/a.b).", "Is it?"],
        ["He said “Stop.”", "Then he left."],
        ["你好。", "再见。"],
    ],
)
def test_sentences_keep_their_abbreviations_and_citations(sentences):
    assert list(split_sentences(" ".join(sentences))) == sentences


def test_only_the_judged_speakers_words_are_claims_without_list_marks():
    reply = {"role": "assistant", "content": "## Outlook\n1. Wet\n- It rains.\n\n|---|"}
    content = Content.of_conversation([*CHAT, CHAT[0], reply], None, None)
    assert sentences_of(content) == [(4, "It rains."), (6, "Outlook"), (6, "Wet")]


def test_a_clause_is_the_same_claim_as_its_sentence_and_a_like_sentence_is_not():
    def is_same_claim(one, other):
        return Wording(one).is_same_claim(Wording(other))

    assert is_same_claim("The fee is $12, and it is taken monthly [1].", "it is taken monthly")
    assert not is_same_claim("The fee for the card is $12.", "The fee for the loan is $40.")


def test_a_shortening_that_drops_a_point_of_the_reference_is_noticed():
    reference, full = "The fee is $12. Students are exempt.", "Well, the fee is $12, though students are exempt."
    assert points_lost(reference, full, "The fee is $12.") == ["Students are exempt."]
    assert points_lost(reference, full, "Fee: $12. Students exempt.") == []
