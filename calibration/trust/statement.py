"""The figures in words: whether the judge is trusted, where, and what to do next."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, cast
from urllib.parse import urlencode

from django.utils import timezone
from pydantic import BaseModel, Field

from calibration.governance.attention import LAPSE_WARNING, attention, standing_of, why_provisional
from calibration.trust.certificates import WARNING
from calibration.trust.criteria import holding_back
from calibration.trust.step_words import certified_step, next_step, what_would_help
from calibration.trust.summary import LONGEST_AGE, TrustFigures
from calibration.trust.trust_map import MappedSlice, Rejections, TrustMap
from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current
from judgegov.base.ui.templatetags.ui import percent
from review.authority.state import Authority
from review.browse.filters import NONE
from review.judges.authority_models import Grant
from review.routing.policy import RoutingPolicy
from review.teams.sent import assignable

REFIT_AFTER_LABELS = 100
MOST_CASES = 0.8
Tone = Literal["good", "warn", "bad", "info"]


class TrustStatement(BaseModel):
    tone: Tone
    headline: str
    detail: str = Field(description="One point a line.")


class NextStep(BaseModel):
    tone: Tone
    text: str
    action: str
    path: str = Field(description="The page for it, relative to the workspace's pages.")


def names(slices: Sequence[MappedSlice]) -> str:
    return _listed([each.name for each in slices])


def _listed(titles: Sequence[str], most: int = 3) -> str:
    shown = [f"“{title}”" for title in titles[:most]]
    if len(titles) > most:
        shown.append(f"{len(titles) - most} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def statement(figures: TrustFigures, authority: Authority) -> TrustStatement:
    """The authority is read on every request: a page must not say "trusted" a moment after a suspension."""

    judge, grant, suspension = authority.judge, authority.grant, authority.suspension
    criteria = figures.criteria.values() if judge and figures.judge_id == judge.pk else ()

    def say(tone: Tone, headline: str, *sentences: str) -> TrustStatement:
        headline = re.sub(r"^The judge(?! for)", "The team", headline) if authority.members else headline
        # Sound verdicts on whole cases must not hide a criterion on which they are not.
        if tone != "bad" and (weak := [row.title for row in criteria if row.state == "failing"]):
            tone, headline = "warn", f"{headline} It is failing on {_listed(weak)}."
        return TrustStatement(tone=tone, headline=headline, detail="\n".join(filter(None, sentences)))

    if suspension:
        until = "Only a restart that two owners sign ends this."
        return say("bad", "The judge is suspended.", suspension.explanation, standing_of(authority), until)
    if judge is None:
        return say(
            "info",
            "No judge is live yet.",
            "The live judge is the one whose verdicts count. Until there is one, people decide.",
        )
    if silence := authority.silence:
        return say("bad", "The judge has sent no verdict.", str(silence), "Reviews can't prove it until it does.")
    if member := next(iter(authority.suspended_criteria.values()), None):
        return say("bad", f"The judge for {member.criterion} is suspended.", member.explanation, standing_of(authority))
    weakest = holding_back(criteria)
    if weakest and (weakest.state == "failing" or not weakest.judge):
        who = f"{weakest.judge}, the judge for {weakest.title}," if weakest.judge else weakest.title
        return say("bad", f"{who} holds the team back.", weakest.why, "No approval is proven until that is mended.")
    trust, coverage = figures.map, figures.map.coverage
    closed, outlook = _closed(figures), figures.earning.main if figures.judge_id == judge.pk else None
    act = "approve" if closed and closed[0].rejections else "decide"
    barred = f"In {names(closed)} it may not {act}: audits show it failing there." if closed else ""
    if current(authority.workspace, RoutingPolicy).watch_only:
        who = "People review a random sample. Other cases stay undecided, and nothing is approved."
        failing = f"Audits show the judge failing in {names(closed)}." if closed else ""
        evidence = _three_rates(trust, [trust.default]) if trust.default and coverage.cases else []
        return say("bad" if closed else "info", "This workspace only watches.", who, *evidence, failing)
    on_trial = trust.default if figures.earns_by_audits and figures.judge_id == judge.pk else None
    if grant is None:
        why = _on_the_way(figures) if on_trial else ""
        why = why or authority.why_no_grant
        evidence = _three_rates(trust, [on_trial]) if on_trial and coverage.cases and not _has_steps(figures) else []
        return say("bad" if closed else "warn", "The judge may not decide any case alone.", why, *evidence, barred)
    if figures.grant_id != grant.pk:
        return say("info", "The judge's right to decide alone has just changed.", "Its figures are being worked out.")
    if any(each.expires_at and each.expires_at <= timezone.now() for each in figures.map.slices):
        return say("warn", "A certificate has expired.", "The figures below are from before that.")

    if not coverage.cases:
        return say("info", "The judge may decide alone.", "No case has come in under the present rules yet.")
    if not coverage.alone.count:
        why = barred or "Its rules and its scope send every case to people."
        return say(
            "bad" if closed else "warn", "The judge decides no case alone.", why, next_step(outlook) if outlook else ""
        )
    alone = f"It decides {percent(coverage.alone.value, 0)} of cases alone."
    if not coverage.certified:
        headline = f"is failing in {names(closed)}, and unproven elsewhere" if closed else "is not yet proven anywhere"
        return say("warn", f"The judge {headline}.", alone, f"None of that is certified: {_observed(trust)}", barred)
    proven = [each for each in trust.in_state("certified") if each.open_to_judge]
    if outlook and outlook.step and trust.default not in proven:
        if outlook.state == "outdated":
            return say("warn", "The judge decides few new cases alone.", next_step(outlook), barred)
        headline = f"The judge decides {percent(coverage.alone.value, 0)} of cases alone."
        return say("good", headline, certified_step(outlook), next_step(outlook), barred)
    if not proven:
        fails = [each for each in trust.slices if each.rejections and each.rejections.certificate]
        steps = [certified_step(each) for each in figures.earning.outlooks if each.step]
        headline = f"The judge's fails are certified in {names(fails) or 'part'}. Its passes are not."
        why = _on_the_way(figures) if on_trial else ""
        return say("warn", headline, alone, why, *steps, *_three_rates(trust, fails), barred)
    both = all(each.rejections is None or each.rejections.certificate for each in proven)
    trusted = "The judge" if both else "The judge's passes"
    where = "" if proven == [trust.default] else f" in {names(proven)}"
    headline = f"{trusted} can be trusted{where}{f', but not in {names(closed)}' if closed else ''}."
    if coverage.certified == coverage.alone.count:
        return say("good", headline, alone, *_three_rates(trust, proven), barred)
    whole, certified = coverage.alone.count / coverage.cases, coverage.certified / coverage.cases
    rest = round(whole, 2) - round(certified, 2) or whole - certified  # So that the figures shown add up.
    return say(
        "warn",
        f"{headline} Elsewhere it is unproven.",
        f"{alone} {percent(certified, 0)} of all cases are certified.",
        *_three_rates(trust, proven),
        f"It decides another {percent(rest, 0)} without proof: {_observed(trust)}",
        barred,
    )


def _has_steps(figures: TrustFigures) -> bool:
    return bool(figures.earning.main and figures.earning.main.steps)


def _closed(figures: TrustFigures) -> list[MappedSlice]:
    """Without those that closed only because the judge errs too often everywhere, and that its steps take in."""
    taken_in = figures.earning.main.taken_in if figures.earning.main else []
    closed = (each for each in figures.map.slices if each.closed and each.state != "certified")
    return [each for each in closed if each.slice not in taken_in]


def _on_the_way(figures: TrustFigures) -> str:
    """Before the first labels nothing speaks against all cases, so their countdown stands."""
    outlook, default = figures.earning.main, figures.map.default
    is_untested = outlook and outlook.state == "learning" and default and default.cases and not default.errors.n
    text = next_step(outlook) if outlook and not is_untested else _countdown(default)
    if text and figures.backlog.open and not figures.map.coverage.cases:
        text += " Only cases that come in under the present rules count, and none has yet."
    return text


def _countdown(default: MappedSlice | None) -> str:
    if default is None or default.state == "certified":
        return ""
    if default.held_back:
        return f"Its reviews are clean enough, but they don't yet show that it catches failures. {default.held_back}"
    if default.audits_expected is None:
        return "Its reviews show too many errors for it to be certified on all cases. Narrower slices may still be."
    more = f"{default.audits_needed:,} more clean review{'' if default.audits_needed == 1 else 's'}"
    text = f"After {more} it decides alone."
    if fails := default.rejections:
        text = f"After {more} of answers that it passed, it approves alone."
        if not fails.certificate and fails.audits_needed:
            text += f" Its fails need {fails.audits_needed:,}."
    if 0 < default.share < MOST_CASES:
        text += f" Only {percent(default.share, 0)} of cases count, since your rules send the rest to people anyway."
    return text + (f" Reviews that are unfinished hold back {default.waiting:,}." if default.waiting else "")


def _three_rates(trust: TrustMap, slices: Sequence[MappedSlice]) -> Iterator[str]:
    """Wrong approvals, wrong rejections and failures that get through, for each slice."""

    def claim(side: MappedSlice | Rejections) -> str:
        counted = f"{side.errors.count:,} of {side.errors.n:,} audited"
        if not side.certificate:
            return f"not certified ({counted})."
        return f"under {side.error_limit * 100:g}% with {trust.confidence * 100:g}% confidence ({counted})."

    for each in slices[:3]:
        where = f" in “{each.name}”" if each.slice or len(slices) > 1 else ""
        parts = [f"Wrong {'approvals' if each.rejections else 'verdicts'}{where}: {claim(each)}"]
        if each.rejections and (through := each.let_through):
            finding = "not yet known" if through.finding == "unknown" else f"{through.finding} {through.limit * 100:g}%"
            there = " there" if where else ""
            parts.append(f"Wrong rejections{there}: {claim(each.rejections)}")
            parts.append(
                f"Failures that get through{there}: {finding} ({through.share.count:,} of {through.share.n:,})."
            )
        yield from parts if len(slices) == 1 else [" ".join(parts)]


def _observed(trust: TrustMap) -> str:
    errors = trust.coverage.uncertified_errors
    if not errors.n:
        return "no blind audit has checked it."
    interval = f"{percent(errors.low, 0)} to {percent(errors.high, 0)}"
    return f"blind audits overturned {errors.count:,} of {errors.n:,}, so overall {interval} may be wrong."


def next_steps(workspace: Workspace, figures: TrustFigures, authority: Authority) -> list[NextStep]:
    """The most pressing first."""
    steps = [*_about_authority(authority, figures)]
    if (authority.grant or figures.earns_by_audits) and not (
        authority.suspension or authority.silence or figures.watch_only
    ):
        steps += [("info", *each) for each in what_would_help(figures.earning)]
        steps += _about_slices(figures)
    steps += _about_risk_rule(workspace, authority)
    steps += _about_criteria(figures)
    steps += _about_work(figures)
    steps += [
        (cast(Tone, each.tone), each.text, each.link or "See", each.url.removeprefix(workspace.get_absolute_url()))
        for each in attention(authority)
    ]
    order = ["bad", "warn", "good", "info"]
    return sorted(
        (NextStep(tone=tone, text=text, action=action, path=path) for tone, text, action, path in steps),
        key=lambda step: order.index(step.tone),
    )


_Step = tuple[Tone, str, str, str]


def _about_authority(authority: Authority, figures: TrustFigures) -> Iterator[_Step]:
    grant = authority.grant
    if authority.suspension:  # Governance knows who is next.
        return
    if authority.judge is None:
        if authority.workspace.is_pairwise or not assignable(authority.workspace):
            yield "warn", "Add a judge or choose one, so that reviews can prove it.", "Open judges", "judges/"
        elif not figures.unassigned:
            yield (
                "warn",
                "Say what each judge answers for, so that reviews can prove it.",
                "Assign them",
                "judges/team/",
            )
    elif silence := authority.silence:
        yield (
            "bad",
            f"Send verdicts under the name “{silence.judge}”, or make the right judge live.",
            "Open judges",
            "judges/",
        )
    elif grant is None and figures.earns_by_audits:
        path = f"judges/{authority.judge.pk}/calibrate/"
        yield (
            "info",
            "If you have people's labels on a random sample, they can prove the judge too, as a gold set.",
            "Test it on a gold set",
            path,
        )
    elif grant is None:
        yield "bad", authority.why_no_grant, "See what it needs", "governance/"
    else:
        if grant.kind != Grant.Kind.CERTIFIED and grant.expires_at - timezone.now() <= LAPSE_WARNING:
            text = f"The judge's right to decide alone lapses on {grant.expires_at:%-d %b}."
            yield "warn", text, "Renew it", "governance/"
        if grant.kind == Grant.Kind.PROVISIONAL:
            path = f"judges/{grant.judge_id}/calibrate/"
            yield "warn", f"The judge is {why_provisional(grant)}.", "Calibrate it", path


def _about_criteria(figures: TrustFigures) -> Iterator[_Step]:
    if figures.unassigned:
        text = f"The scores of {', '.join(figures.unassigned[:6])} give no verdict until you say what they mean."
        yield "bad", text, "Assign them", "judges/team/"
    for row in sorted(figures.criteria.values(), key=lambda row: (not row.holds_back, -(row.false_passes.low or 0))):
        if row.judge is None and row.holds_back:
            yield "bad", f"No judge answers for {row.title}, which is critical.", "Assign one", "judges/team/"
        elif row.state == "failing":
            text = f"{row.judge} is failing on {row.title}. {row.why}"
            yield "bad" if row.critical else "warn", text, "Improve or replace it", f"judges/{row.judge_id}/"


def _about_risk_rule(workspace: Workspace, authority: Authority) -> Iterator[_Step]:
    judge, fits = authority.judge, workspace.risk_rules.defer("numbers", "report", "held_out").order_by("id")
    rule = fits.filter(pk=current(workspace, RoutingPolicy).risk_rule or 0).first()
    if judge is None or authority.suspension:
        return
    if rule and rule.judge_id not in judge.line:
        yield "bad", "The risk rule is another judge's, so every case goes to people.", "Fit a new one", "trust/risk/"
        return
    if rule and (last := fits.filter(judge=judge).last()):
        enough = max(REFIT_AFTER_LABELS, last.labels // 2)
        newer = workspace.reviews.settled().filter(closed_at__gt=last.created_at)
        if newer[:enough].count() == enough:
            yield "info", f"Over {enough:,} labels are newer than the last risk rule.", "Fit again", "trust/risk/"


def _about_work(figures: TrustFigures) -> Iterator[_Step]:
    backlog = figures.backlog
    if timezone.now() - figures.as_of > 4 * LONGEST_AGE:
        text = "These figures are old, so no new audit is being acted on. Is the worker running?"
        yield "bad", text, "Reload", "overview/"
    if figures.trends.automation_has_not_improved:
        text = "Automation has not improved: fewer cases go to people, but audits overturn the judge more often."
        yield "bad", text, "Try other rules", "trust/replay/"
    if backlog.stuck:
        text = (
            f"Nobody here can finish {backlog.stuck:,} review{'' if backlog.stuck == 1 else 's'}, as after a skip."
            " Reviews prove the judge only in their random order, so later ones don't count yet."
        )
        yield "warn", text, "See which", "queue/?attention=unstaffed"
    if backlog.open:
        parts = {"overdue": backlog.overdue, "for adjudication": backlog.adjudication}
        among = ", ".join(f"{reviews:,} {what}" for what, reviews in parts.items() if reviews)
        waiting = "1 review waits" if backlog.open == 1 else f"{backlog.open:,} reviews wait"
        text = f"{waiting} for people{f' ({among})' if among else ''}."
        yield "warn" if backlog.overdue else "info", text, "Open the queue", "queue/"


def _about_slices(figures: TrustFigures) -> Iterator[_Step]:
    trust = figures.map
    for each in trust.in_state("certified"):
        page = f"trust/certificates/{each.certificate}/"
        if each.certificate_state == "awaiting_signature":
            yield "warn", f"“{each.name}” awaits a model-risk owner's signature.", "Review and sign", page
        elif each.certificate_state == "certified" and each.open_to_judge < each.cases:
            yield "good", f"“{each.name}” is certified, but not yet in the judge's scope.", "Add it", page
        if each.expires_at and each.expires_at - timezone.now() <= WARNING:
            text = f"The certificate for “{each.name}” expires on {each.expires_at:%-d %b}."
            yield "warn", text, "Plan audits", "trust/plan/"
    for each in trust.slices:
        if each.rejections and each.rejections.certificate_state == "certified" and each.open_to_judge < each.cases:
            text = f"The judge's fails are certified in “{each.name}”, but not yet in its scope."
            yield "good", text, "Add them", f"trust/certificates/{each.rejections.certificate}/"
    rest = trust.coverage.uncertified_errors
    if rest.low is not None and rest.low > trust.error_limit:
        text = "Outside certified slices the judge errs over the limit. Let it decide only where it is certified."
        yield "warn", text, "Change routing", "policies/routing/"
    closed = [each for each in _closed(figures) if each.state == "failing"]
    if worst := max((each for each in closed if each.standing), key=lambda each: each.standing, default=None):
        text = (
            f"The judge is failing in “{worst.name}”, where {worst.standing:,} of its unaudited approvals still stand."
        )
        approvals = {"outcome": "pass"} if worst.rejections else {}
        within = {dimension: value or NONE for dimension, value in worst.slice.items()}
        query = urlencode({"judge": figures.judge_id, **within, **approvals})
        yield "warn", text, "Recall them", f"governance/recalls/new/?{query}"
    if not figures.audit_rate:
        yield "warn", "The audit rate is 0, so the judge's own decisions go unchecked.", "Plan audits", "trust/plan/"
    if figures.earning.main and not trust.coverage.uncertified_errors.n and figures.earning.main.state != "learning":
        return  # The steps need no slice declared.
    if undeclared := [each for each in closed if not each.declaration]:
        yield "info", f"Only a certificate opens {names(undeclared)} again, for any judge.", "Declare it", "trust/"
    within_reach = [each for each in trust.in_state("collecting") if each.audits_expected is not None]
    if nearest := min(within_reach, key=lambda each: each.audits_needed or 0, default=None):
        where = f" in “{nearest.name}”" if nearest.slice else ""
        if nearest.held_back:
            text = f"The judge is not proven{where} yet. {nearest.held_back}"
        elif figures.grant_id or nearest.slice:
            text = f"To prove the judge{where}, {nearest.audits_needed:,} more audits must find it right."
        else:  # The statement has the countdown.
            text = "Review cases: that is how the judge is proven."
        if figures.grant_id and nearest.open_to_judge:
            yield "info", text, "Plan audits", "trust/plan/"
        elif figures.backlog.open:
            yield "info", text, "Open the queue", "queue/"
        else:
            yield "info", f"{text} None is waiting now.", "Send more cases", "connect/"
    elif trust.coverage.certified < trust.coverage.alone.count:
        unproven = [each for each in trust.in_state("undeclared") if each.open_to_judge and each.is_domain]
        where = names(unproven) if unproven else "some cases"
        text = f"The judge decides {where} without proof. Declare a slice to certify: only audits from then on count."
        yield "warn", text, "Declare one", "trust/"
    elif (figures.require_certified and not closed) or not figures.grant_id:
        yield "info", "To certify a slice, declare it: its blind audits then start to count.", "Declare one", "trust/"
