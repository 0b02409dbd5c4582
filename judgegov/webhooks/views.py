from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from judgegov.base.access.models import Workspace
from judgegov.base.ui.edits import Edit, edits_in_turn
from judgegov.base.ui.pages import Request, errors_on, paginate
from judgegov.webhooks import actions
from judgegov.webhooks.actions import delivery_log, get_webhook, webhooks_of
from judgegov.webhooks.models import Message, Topic, Webhook


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="Address",
        widget=forms.URLInput({"placeholder": "https://"}),
        help_text="Your own endpoint, or a Slack incoming webhook.",
    )
    topics = forms.MultipleChoiceField(label="Send", choices=Topic.choices, widget=forms.CheckboxSelectMultiple)


class NewWebhookForm(WebhookForm):
    format = forms.ChoiceField(choices=Webhook.Format.choices)
    field_order = ["url", "format", "topics"]


def webhooks(request: Request, workspace: Workspace) -> HttpResponse:
    form = NewWebhookForm(request.POST or None, initial={"topics": Topic.values})
    if form.is_valid():
        with errors_on(form):
            added = actions.add_webhook(actor=request.actor, workspace=workspace, **form.cleaned_data)
            messages.success(request, "Webhook added. Send a test to see that it arrives.")
            return _show(added)
    return render(request, "webhooks/list.html", {"webhooks": webhooks_of(workspace), "form": form})


@edits_in_turn
def webhook(request: Request, workspace: Workspace, webhook_id: int) -> HttpResponse:
    found = get_webhook(workspace, webhook_id)
    stored = {"url": found.url, "topics": found.topics}
    form, edit = WebhookForm(request.POST or None, initial=stored), Edit(request, stored)
    if form.is_valid():
        with errors_on(form):
            edit.check()
            actions.change_webhook(actor=request.actor, webhook=found, **form.cleaned_data)
            messages.success(request, "Saved.")
            return _show(found)
    log = delivery_log(found)
    if (state := request.GET.get("state")) in Message.State.values:
        log = log.filter(state=state)
    context = {"webhook": found, "form": form, "edit": edit, "log": paginate(request, log), "state": state}
    return render(request, "webhooks/detail.html", context)


def test(request: Request, workspace: Workspace, webhook_id: int) -> HttpResponse:
    found = get_webhook(workspace, webhook_id)
    for attempt in actions.send_test(actor=request.actor, webhook=found).attempts.all():
        level = messages.SUCCESS if attempt.succeeded else messages.ERROR
        messages.add_message(request, level, attempt.error or f"{found.host} answered {attempt.status}.")
    return _show(found)


def pause(request: Request, workspace: Workspace, webhook_id: int) -> HttpResponse:
    found = get_webhook(workspace, webhook_id)
    actions.change_webhook(actor=request.actor, webhook=found, paused="resume" not in request.POST)
    return _show(found)


def rotate(request: Request, workspace: Workspace, webhook_id: int) -> HttpResponse:
    found = get_webhook(workspace, webhook_id)
    actions.rotate_secret(actor=request.actor, webhook=found)
    messages.success(request, "There is a new secret. For a day, messages are signed with the old one too.")
    return _show(found)


def resend(request: Request, workspace: Workspace, webhook_id: int, message_id: int | None = None) -> HttpResponse:
    found = get_webhook(workspace, webhook_id)
    count = actions.send_again(actor=request.actor, webhook=found, message_id=message_id)
    messages.success(request, f"{count} message{pluralize(count)} will be sent again.")
    return _show(found)


def delete(request: Request, workspace: Workspace, webhook_id: int) -> HttpResponse:
    actions.delete_webhook(actor=request.actor, webhook=get_webhook(workspace, webhook_id))
    messages.success(request, "Webhook deleted.")
    return redirect("webhooks", workspace.slug)


def _show(shown: Webhook) -> HttpResponse:
    return redirect("webhook", shown.workspace.slug, shown.pk)
