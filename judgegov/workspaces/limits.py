"""One page for the few settings that decide how much a judge may do, as plain questions with what each costs."""

from math import ceil, log
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from calibration.stats.certification import Target
from calibration.stats.gates import ALPHA
from calibration.trust.policy import TrustPolicy
from calibration.trust.replay import PER_CASES
from calibration.trust.tasks import refresh_workspace
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can
from judgegov.base.errors import Refused
from judgegov.base.policies.actions import revise
from judgegov.base.policies.queries import current
from judgegov.base.policies.schema import Policy
from judgegov.base.tasks import wake
from judgegov.base.ui.edits import Edit, edits_in_turn
from judgegov.base.ui.pages import Request, errors_on
from review.authority.policy import PromotionPolicy
from review.judges.actions import set_mode
from review.judges.models import Judge, JudgeState
from review.judges.queries import all_judges
from review.routing.lowering import with_spare_raters
from review.routing.policy import MOST_ADVISERS, RoutingPolicy

Mode = JudgeState.Mode


class Question(NamedTuple):
    policy: type[Policy]
    text: str
    of: str  # What the percentage is of. Empty for a count.
    lowest: float
    highest: float
    for_pairs: str | None = None  # Its text in a workspace of pairs, where it is asked there.


# By the name of the policy's field.
QUESTIONS = {
    "error_limit": Question(
        TrustPolicy,
        "How many wrong approvals can you accept?",
        "of the answers that it approves alone",
        0.1,
        50,
        "How many wrong verdicts can you accept?",
    ),
    "rejection_limit": Question(
        TrustPolicy, "How many wrong rejections can you accept?", "of the answers that it rejects alone", 0.1, 50
    ),
    "max_fpr": Question(PromotionPolicy, "How many of the bad answers may get through?", "of bad answers", 0.1, 99),
    "confidence": Question(TrustPolicy, "How sure must the proof be?", "sure", 80, 99.9, ""),
    "audit_rate": Question(RoutingPolicy, "How many cases should people audit?", "of all cases, at random", 0, 100, ""),
    "raters": Question(RoutingPolicy, "How many people rate each case?", "", 1, 20, ""),
}
POLICIES: tuple[type[Policy], ...] = (TrustPolicy, PromotionPolicy, RoutingPolicy)
ROLES = {
    "": "No say",
    "adviser": "Helps to tell which verdicts are safe",
    "panel": "Must agree, or people decide",
}


class LimitsForm(forms.Form):
    def __init__(self, actor: Actor, workspace: Workspace, data: Any) -> None:
        super().__init__(data)
        self.actor, self.workspace = actor, workspace
        self.policies = {kind: current(workspace, kind) for kind in POLICIES}
        self.questions = {
            name: each for name, each in QUESTIONS.items() if each.for_pairs is not None or not workspace.is_pairwise
        }
        for name, each in self.questions.items():
            stored = getattr(self.policies[each.policy], name)
            kind: Any = forms.FloatField if each.of else forms.IntegerField
            self.fields[name] = kind(
                label=(workspace.is_pairwise and each.for_pairs) or each.text,
                initial=float(f"{stored * 100:g}") if each.of else stored,
                min_value=each.lowest,
                max_value=each.highest,
                disabled=not can(actor, Ability(each.policy.edited_by), workspace),
            )
            self.initial[name] = f"{self.fields[name].initial:g}"
        routing, may_manage = current(workspace, RoutingPolicy), can(actor, Ability.MANAGE, workspace)
        self.fields["watch_only"] = forms.BooleanField(
            label="Only watch: nothing is decided, and people get just the audits",
            required=False,
            initial=routing.watch_only,
            disabled=not may_manage,
        )
        self.others = {f"judge_{x.pk}": x for x in all_judges(workspace) if x.state.mode in (Mode.SHADOW, Mode.PANEL)}
        for name, judge in self.others.items():
            self.fields[name] = forms.ChoiceField(
                label=judge.name,
                choices=[role for role in ROLES.items() if not (judge.criterion and role[0] == "panel")],
                initial=_role_of(judge, routing),
                required=False,
                disabled=not may_manage,
            )

    def stored(self) -> dict[str, Any]:
        return {str(field.label): field.initial for field in self.fields.values()}

    def rows(self) -> list[tuple[forms.BoundField, str, str]]:
        """Each question with its unit, and its cost as it is answered now."""
        typed = self.cleaned_data if self.is_valid() else {name: self.fields[name].initial for name in self.questions}
        answers = {name: typed[name] / 100 if each.of else typed[name] for name, each in self.questions.items()}
        return [(self[name], each.of, _cost(name, answers)) for name, each in self.questions.items()]

    def judge_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.others]

    @transaction.atomic
    def save(self) -> None:
        given, changes = self.cleaned_data, {kind: dict[str, Any]() for kind in self.policies}
        changed = [name for name, field in self.fields.items() if given[name] != field.initial and not field.disabled]
        for name in changed:
            if question := self.questions.get(name):
                changes[question.policy][name] = round(given[name] / 100, 6) if question.of else given[name]
            elif name == "watch_only":
                changes[RoutingPolicy][name] = given[name]
            else:
                mode = Mode.PANEL if given[name] == "panel" else Mode.SHADOW
                set_mode(actor=self.actor, judge=self.others[name], mode=mode)
                changes[RoutingPolicy]["advisers"] = self._advisers()
        for kind, own in changes.items():
            if own:
                revise(actor=self.actor, workspace=self.workspace, policy=self.policies[kind].model_copy(update=own))
        wake(refresh_workspace, self.workspace.pk)

    def _advisers(self) -> tuple[str, ...]:
        """A name that no judge here has yet is kept."""
        shown = {judge.name: self.cleaned_data[name] for name, judge in self.others.items()}
        kept = [name for name in current(self.workspace, RoutingPolicy).advisers if name not in shown]
        advisers = (*kept, *(name for name, role in shown.items() if role == "adviser"))
        if len(advisers) > MOST_ADVISERS:
            raise Refused(f"At most {MOST_ADVISERS} judges can help to tell which verdicts are safe.")
        return advisers


def _role_of(judge: Judge, routing: RoutingPolicy) -> str:
    return "panel" if judge.state.mode == Mode.PANEL else "adviser" if judge.name in routing.advisers else ""


def _cost(name: str, answers: dict[str, float]) -> str:
    delta, raters = 1 - answers["confidence"], int(answers["raters"])
    if name in ("error_limit", "rejection_limit"):
        target = Target(answers[name], delta)
        clean, usual = target.audits_needed(0, 0), target.audits_needed(0, 0, answers[name] / 2)
        return f"The proof takes {clean:,} reviews of a faultless judge, and about {usual:,} at half this limit."
    if name == "max_fpr":
        failures = ceil(log(ALPHA) / log(1 - answers[name]))
        return f"Reviews test this at no extra cost. A gold set needs at least {failures:,} bad answers to prove it."
    if name == "confidence":
        sure, usual = (Target(answers["error_limit"], each).audits_needed(0, 0) or 0 for each in (delta, ALPHA))
        return f"At 95%, the first proof would take {usual:,} reviews instead of {sure:,}." if sure != usual else ""
    if name == "audit_rate":
        return f"That is {PER_CASES * answers[name] * raters:,.0f} ratings in every {PER_CASES:,} cases."
    if raters == 1:
        return "One rating for each review."
    return f"Each review takes {raters} ratings, and one more if they differ."


@edits_in_turn
def limits(request: Request, workspace: Workspace) -> HttpResponse:
    """With htmx, a changed answer brings new costs and saves nothing."""
    form = LimitsForm(request.actor, workspace, request.POST if request.method == "POST" else None)
    edit = Edit(request, form.stored())
    if form.is_valid() and "HX-Request" not in request.headers:
        with errors_on(form):
            edit.check()
            form.save()
            messages.success(request, "The limits are saved.")
            return redirect("limits", workspace.slug)
    context = {"form": form, "rows": form.rows(), "edit": edit, "larger_reviews": with_spare_raters(workspace).count()}
    return render(request, "workspaces/limits.html", context)
