from pydantic import BaseModel, Field

from calibration.runs.wording import conclusion
from calibration.stats.rates import Rate
from calibration.stats.scoring import Figures
from judgegov.base.api.views import WorkspaceView
from judgegov.base.errors import NotFound
from judgegov.checkup.actions import make_report
from judgegov.checkup.each_judge import members_of, rivals_of, team_conclusion
from judgegov.checkup.queries import Checkup, find_checkup
from review.judges.models import Judge


class CheckedJudge(BaseModel):
    judge: str
    criterion: str = Field(description="Empty: the whole case.")
    outcome: str | None = Field(description="Null for a rival, which is scored but not calibrated.")
    false_passes: Rate | None = Field(description="Null for pairs, or where nobody has labelled its criterion.")
    false_fails: Rate | None
    agreement: Rate | None


class CheckReport(BaseModel):
    outcome: str = Field(description="`fail` if any judge of a team fails, however well they do together.")
    headline: str
    reasons: list[str]
    judges: list[CheckedJudge] = Field(description="A team's members, the weakest first; the live judge; its rivals.")


def _row(judge: Judge, outcome: str | None, figures: Figures | None) -> CheckedJudge:
    return CheckedJudge(
        judge=judge.name,
        criterion=judge.criterion,
        outcome=outcome,
        false_passes=figures.fpr if figures else None,
        false_fails=figures.fnr if figures else None,
        agreement=figures.agreement if figures else None,
    )


def report_of(checkup: Checkup) -> CheckReport:
    if (found := checkup.report) is None:
        raise NotFound("The check has no report yet.")
    members, (headline, reason) = members_of(checkup, found.gold_version), conclusion(found)
    outcome, headline, reasons = team_conclusion(members, found) if members else (found.outcome, headline, [reason])
    rows = [_row(each.judge, each.outcome, each.calibration.figures if each.calibration else None) for each in members]
    rows.append(_row(found.judge, found.outcome, found.figures))
    rows += [_row(judge, None, figures) for judge, figures in rivals_of(checkup, found.gold_version)]
    return CheckReport(outcome=outcome, headline=headline, reasons=reasons, judges=rows)


class Report(WorkspaceView):
    def get(self) -> CheckReport:
        """The latest report of “Check my judge”, with a row for each of the file's judges."""
        return report_of(find_checkup(self.workspace))

    def post(self) -> CheckReport:
        """Make the report anew from the labels so far. It gives no authority."""
        make_report(actor=self.actor, checkup=find_checkup(self.workspace))
        return self.get()
