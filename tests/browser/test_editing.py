"""Two people on one form, reloads, and what pages advise."""

import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from calibration.gold.admission import ensure_set
from judgegov.base.access.models import Invitation
from judgegov.base.access.roles import OPERATOR
from judgegov.webhooks.actions import add_webhook
from review.cases.models import Case
from tests import builders as b
from tests.calibration.gold.scenes import gold, labelled
from tests.judging import called_judge
from tests.receiver import receiving

pytestmark = pytest.mark.browser


@pytest.fixture
def receiver():
    with receiving() as running:
        yield running


def save(tab, selector, value):
    field = tab.locator(f"main {selector}").first
    tab.evaluate("document.querySelectorAll('main details').forEach(each => each.open = true)")
    if isinstance(value, str):
        field.fill(value)
    else:
        field.check()
    with tab.expect_navigation():
        field.evaluate("field => field.form.requestSubmit()")


def saves_elsewhere(tab, selector, value):
    """Send the form as another tab that shows the same page would, and leave this one as it is."""
    script = """async (field, value) => {
        const body = new FormData(field.form);
        if (value === true) body.append(field.name, field.value);
        else body.set(field.name, value);
        body.set("confirm", "");
        return (await fetch(field.form.action, {method: "POST", body, redirect: "manual"})).type === "opaqueredirect";
    }"""
    return tab.locator(f"main {selector}").first.evaluate(script, value)


def test_no_form_erases_a_colleagues_change_unseen(page, sign_in, receiver):
    ws = b.workspace()
    gold_set = gold(ws, [labelled("c", domain="law"), labelled("d", domain="tax")]).gold_set
    rater, case = b.member(ws, "reviewer").user, Case.objects.get(external_id="c")
    hook = add_webhook(actor=OPERATOR, workspace=ws, url=receiver.url, topics=["judge.suspended"])
    judge = called_judge(ws, receiver)
    sign_in(b.member(ws, "admin", "evaluation_owner").user)
    table = "- {{key: {}, pass_mark: 3}}".format

    def typed(path, name, first, second):
        return path, (f"[name={name}]", first), (f"[name={name}]", second)

    for path, theirs, mine in [
        typed("criteria/draft/edit/safety/", "description", "Theirs", "Mine"),
        typed("criteria/draft/file/", "text", table("theirs"), table("mine")),
        typed("policies/routing/", "raters", "3", "4"),
        typed(f"judges/{judge.pk}/limits/", "concurrency", "3", "5"),
        typed(f"judges/{judge.pk}/vendor/", "terms", "Theirs", "Mine"),
        typed(f"gold/{gold_set.pk}/cases/{case.pk}/", "reason", "Theirs", "Mine"),
        typed(f"gold/{gold_set.pk}/settings/", "days", "300", "400"),
        typed("privacy/retention/", "retention_days", "300", "400"),
        typed(f"webhooks/{hook.pk}/", "url", f"{receiver.url}/theirs", f"{receiver.url}/mine"),
        (f"members/{rater.pk}/", ("[value=auditor]", True), ("[value=adjudicator]", True)),
        ("members/domains/", ("[value=law]", True), ("[value=tax]", True)),
    ]:
        page.goto(f"/w/{ws.slug}/{path}")
        assert saves_elsewhere(page, *theirs), path
        save(page, *mine)
        assert "someone changed this while you were editing" in page.inner_text("main"), path
        kept = page.locator(f"main {mine[0]}").first
        assert (kept.is_checked() if mine[1] is True else kept.input_value()) == mine[1], path
        if "policies" in path:
            expect(page.get_by_text("raters is now “3”")).to_be_visible()
        assert saves_elsewhere(page, *mine), path

    other = page.context.new_page()
    for tab in (page, other):
        tab.goto(reverse("criteria-draft", args=[ws.slug]))
    for tab, told in (
        (other, "Version 2 is published"),
        (page, "already published or discarded. Version 2 is in force"),
    ):
        tab.get_by_role("button", name="Publish").click()
        expect(tab.get_by_text(told)).to_be_visible()


def test_members_gold_sets_and_erasure_do_what_was_meant(page, sign_in):
    ws = b.workspace()
    spelt = [{"Customer ID": "7"}, {"customer_id": 7}, {"Customer ID": "8"}]
    gold_set = gold(ws, [labelled(f"c{at}", metadata=each) for at, each in enumerate(spelt)]).gold_set
    b.member(b.workspace(), "reviewer", name="rater@example.com")
    sign_in(b.member(ws, "admin").user)
    main = page.locator("main")

    page.goto(f"/w/{ws.slug}/members/")
    save(page, "[name=who]", "new@example.com")
    page.reload()
    expect(main).to_contain_text("nothing was done again")
    save(page, "[name=who]", "Rater@example.com")
    expect(main).to_contain_text("rater@example.com is a member")
    assert Invitation.objects.count() == 1

    page.goto(f"/w/{ws.slug}/gold/")
    save(page, "[name=name]", "set")
    expect(main).to_contain_text("There is already a gold set “set”")

    page.goto(f"/w/{ws.slug}/privacy/erasure/")
    page.fill("[name=metadata_value]", "7")
    save(page, "[name=metadata_key]", "custmer")
    expect(main).to_contain_text("No case has the key “custmer”. The nearest are “")
    save(page, "[name=metadata_key]", "customer id")
    expect(main).to_contain_text("Erase 2 cases for good?")
    page.get_by_role("button", name="Erase now").click()
    expect(main).to_contain_text("Erased 2 cases")
    page.goto(f"/w/{ws.slug}/gold/{gold_set.pk}/cases/")
    expect(main.get_by_text("Erased on request")).to_have_count(2)

    b.send(ws, [labelled("no-rights")])
    empty = ensure_set(actor=OPERATOR, workspace=ws, name="empty", purpose="stress")
    page.goto(f"/w/{ws.slug}/gold/{empty.pk}/inbox/")
    expect(main).to_contain_text("Grant the gold right")
    expect(main).not_to_contain_text(re.compile("--[a-z]"))
