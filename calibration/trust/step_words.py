"""The steps in words, for the overview and for their own page."""

from collections.abc import Iterator

from calibration.trust.outlook import Earning, StepOutlook
from judgegov.base.ui.templatetags.ui import number, percent

VERDICTS = {"pass": "passes", "fail": "fails", None: "verdicts"}


def certified_step(outlook: StepOutlook) -> str:
    errors, verdicts = outlook.errors, VERDICTS[outlook.verdict]
    return (
        f"Its safest {outlook.step}% of {verdicts} are certified: under {outlook.limit * 100:g}% of them are wrong,"
        f" with {(outlook.confidence or 0) * 100:.4g}% confidence ({errors.count:,} of {errors.n:,} audited)."
    )


def next_step(outlook: StepOutlook) -> str:
    """Nothing, where no step is needed."""
    limit = f"{outlook.limit * 100:g}%"
    match outlook.state:
        case "paused":
            return "An owner has paused its steps, so its share does not grow."
        case "learning":
            return _next_fit(outlook)
        case "outdated":
            why = "Few new cases fall in its steps: an adviser is missing, or the traffic has changed."
            return f"{why} {_next_fit(outlook)}"
        case "proving":
            return _proving(outlook)
        case "held_back":
            return f"Its next step has clean audits, but is held back. {outlook.held_back}"
        case "resting" if outlook.next_step:
            return "Proving the next step would cost more reviews than it saves. Ordinary audits go on testing it."
        case "out_of_reach" if outlook.limit_in_reach:
            return (
                f"More reviews won't prove a limit of {limit}, since even its safest {VERDICTS[outlook.verdict]} are"
                f" wrong too often. A limit of {outlook.limit_in_reach * 100:g}% is in reach."
            )
        case "out_of_reach":
            return f"More reviews won't prove a limit of {limit} or any other, since it is wrong too often."
    return ""


def _next_fit(outlook: StepOutlook) -> str:
    more = f"{outlook.labels_needed:,} more review{'' if outlook.labels_needed == 1 else 's'}"
    return f"After {more}, judgegov looks for the {VERDICTS[outlook.verdict]} that are safe to leave to it."


def _proving(outlook: StepOutlook) -> str:
    text = (
        f"After about {outlook.labels_needed:,} more reviews it may decide {percent(outlook.next_share, 0)} of cases"
        f" alone, which saves {number(outlook.hours_saved, 1)} hours in 1,000 cases."
    )
    if outlook.share_in_reach != outlook.next_share:
        text += f" Later it may reach {percent(outlook.share_in_reach, 0)}."
    if outlook.cases_at_hand is None:
        return text
    some = f"Only {outlook.cases_at_hand:,} of the cases here" if outlook.cases_at_hand else "No case here"
    return f"{text} {some} can count for it, so it needs new traffic."


def what_would_help(earning: Earning) -> Iterator[tuple[str, str, str]]:
    """Each with its action and its page."""
    if earning.unknown_advisers:
        names = ", ".join(earning.unknown_advisers)
        yield f"No judge here has the name of the adviser {names}.", "Correct it", "policies/routing/"
    outlook = earning.main
    if outlook is None or outlook.state == "not_needed":
        return
    if outlook.state == "paused":
        yield "The judge's steps are paused.", "Resume them", "trust/steps/"
        return
    if earning.suggested_advisers:
        count = len(earning.suggested_advisers)
        judges = "1 other judge has" if count == 1 else f"{count} other judges have"
        yield f"{judges} judged these cases, and could show which verdicts are safe.", "Use them", "trust/steps/"
    if outlook.state == "proving" and outlook.cases_at_hand != 0:
        yield "The reviews at the front of the queue prove the next step.", "Open the queue", "queue/"
    if outlook.state != "out_of_reach":
        return
    if outlook.limit_in_reach:
        text = f"With a limit of {outlook.limit_in_reach * 100:g}% the judge could earn a share."
        yield text, "Change the limit", "limits/"
    if not (earning.suggested_advisers or earning.advisers):
        more = "" if earning.has_confidence else " So would a judge that gives its confidence."
        yield f"A second judge, as an adviser, would help to tell the safe verdicts.{more}", "Add one", "judges/"
    yield "A judge that errs less earns more.", "Improve it", "judges/"
