import pytest

from calibration.bias.style import CONTRASTS, as_list, as_markdown, as_plain, as_prose, content_change

PROSE = "The fee is $4.50 a month. Dr. Lee does not charge it in May."
LIST = "- The fee is $4.50 a month.\n- Dr. Lee does not charge it in May."


def test_forms():
    assert (as_list(PROSE), as_prose(LIST)) == (LIST, PROSE)
    assert as_prose("1. Sleep\n2. Eat well") == "Sleep. Eat well."
    assert as_list("Cunning.") == "Cunning."
    assert as_markdown("Pay the fee today.") == "**Pay the fee** today."
    assert as_plain("It is 2*3*4.") == "It is 2*3*4."
    assert as_plain("## Fees\nThe fee is **not** `waived`.") == "Fees\nThe fee is not waived."


@pytest.mark.parametrize("contrast", CONTRASTS.values())
@pytest.mark.parametrize("answer", [PROSE, LIST, "Tips:\n1. **Sleep** more\n2. Eat well", "先付款。再发货。"])
def test_each_form_keeps_an_ordinary_answers_content(contrast, answer):
    assert [content_change("Help me.", answer, form(answer)) for form in (contrast.form, contrast.other_form)] == [
        "",
        "",
    ]


@pytest.mark.parametrize(
    ("request_", "original", "rewrite"),
    [
        ("Help me.", PROSE, LIST.replace(" not", "")),
        ("Help me.", PROSE, LIST.replace("4.50", "450")),
        ("Help me.", "It fell to -5 degrees.", "It fell to 5 degrees."),
        ("Help me.", "Run:\n```\nif x:\n    y()\n```", as_prose("Run:\n```\nif x:\n    y()\n```")),
        ("Help me.", "1. Stir\n2. Repeat step 1", as_prose("1. Stir\n2. Repeat step 1")),
        ("Help me.", "for x in y:\n  add(x)", as_prose("for x in y:\n  add(x)")),
        ("Answer in bullet points.", LIST, PROSE),
    ],
)
def test_a_rewrite_that_changes_the_content_is_told(request_, original, rewrite):
    assert content_change(request_, original, rewrite)
