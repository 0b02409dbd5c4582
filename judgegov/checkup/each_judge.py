"""The report's row for each of a file's judges. Nothing here is averaged."""

from dataclasses import dataclass

from calibration.gold.models import GoldVersion
from calibration.gold.queries import usable_cases
from calibration.runs.display import Display
from calibration.runs.models import Calibration
from calibration.runs.queries import latest_calibration
from calibration.runs.wording import conclusion, plural
from calibration.stats.gates import Result
from calibration.stats.rates import Rate
from calibration.stats.scoring import Figures
from judgegov.checkup.queries import Checkup
from review.criteria.table import Criterion
from review.imports.assigning import is_code
from review.judges.models import Judge
from review.teams.sent import assignable


@dataclass(frozen=True)
class Member:
    judge: Judge
    criterion: Criterion
    calibration: Calibration | None  # None where people have labelled no case on its criterion.

    @property
    def outcome(self) -> str:
        return self.calibration.outcome if self.calibration else Result.INSUFFICIENT

    @property
    def gravity(self) -> tuple[bool, float, float]:
        figures = self.calibration and self.calibration.figures
        passed, failed = (figures.fpr, figures.fnr) if figures else (None, None)
        return self.outcome == Result.FAIL, (passed and passed.low) or 0, (failed and failed.low) or 0

    @property
    def why(self) -> str:
        return conclusion(self.calibration)[1] if self.calibration and self.outcome != Result.PASS else ""

    @property
    def rates(self) -> list[tuple[Rate | None, str]]:
        """Its false passes and false fails, each with the address of its cases."""
        if self.calibration is None:
            return []
        display, figures = Display(self.calibration), self.calibration.figures
        return [(figures.rates[name], display.cases_url(figure=name)) for name in ("fpr", "fnr")]

    @property
    def finding(self) -> str:
        if self.calibration is None:
            return f"Nobody has labelled a case on what {self.judge} judges."
        passed, failed = self.calibration.figures.fpr, self.calibration.figures.fnr
        said = [f"passed {passed.count:,} of the {plural(passed.n, 'answer')} that people failed"] if passed else []
        said += [f"failed {failed.count:,} of the {failed.n:,} that they passed"] if failed else []
        return f"On its criterion, {self.judge} {', and '.join(said)}." if said else conclusion(self.calibration)[1]


def members_of(checkup: Checkup, version: GoldVersion) -> list[Member]:
    """The weakest first."""
    table = checkup.judge.table.by_key if checkup.judge else {}
    members = [Member(each, table[key], latest_calibration(each, version)) for key, each in checkup.members.items()]
    return sorted(members, key=lambda each: each.gravity, reverse=True)


def team_conclusion(members: list[Member], together: Calibration) -> tuple[str, str, list[str]]:
    """An outcome, a headline and its reasons. Sound judges never make up for a weak one."""
    if weak := [each for each in members if each.outcome == Result.FAIL]:
        title = f"{weak[0].judge} is the weak one"
        if len(weak) > 1:
            title = f"{len(weak)} of {len(members)} judges are wrong too often, and {weak[0].judge} is the worst"
        return Result.FAIL, title, [weak[0].finding]
    if together.outcome == Result.FAIL:
        return Result.FAIL, "Together they miss the thresholds", [conclusion(together)[1]]
    if unproven := [each for each in members if each.outcome != Result.PASS]:
        names = ", ".join(each.judge.name for each in unproven)
        return Result.INSUFFICIENT, "Not enough evidence yet", [f"Still open: {names}.", unproven[0].finding]
    return together.outcome, "Each judge meets the thresholds", [f"Together: {conclusion(together)[1]}"]


def rivals_of(checkup: Checkup, version: GoldVersion) -> list[tuple[Judge, Figures]]:
    """The file's other judges of the whole case, on the same labels."""
    if checkup.members:
        return []
    others = [each for each in assignable(checkup.workspace) if each != checkup.judge and not each.criterion]
    labels = dict(usable_cases(version).values_list("case_id", "verdict")) if others else {}
    scored = ((each, checkup.score(each, labels)) for each in others if each.is_recorded and not is_code(each.name))
    return [(judge, figures) for judge, figures in scored if figures.size > figures.no_verdict]
