"""A calibration's figures, each with the link to its cases, as tables and charts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.urls import reverse
from django.utils.http import urlencode

from calibration.runs.models import Calibration
from calibration.runs.wording import ALWAYS, TITLES, describe, explained_title
from calibration.stats.chance import Chance, against_chance
from calibration.stats.gates import Check
from calibration.stats.rates import Rate, rate
from calibration.stats.scoring import NO_VERDICT, SPLIT, Figures, by_slice, confusion, score
from judgegov.base.ui import charts

OUTCOMES = {
    "pass": "Pass",
    "fail": "Fail",
    "a": "A",
    "b": "B",
    "tie": "Tie",
    SPLIT: "Varies",
    NO_VERDICT: "No verdict",
}
MOST_SLICES = 100


@dataclass(frozen=True)
class Figure:
    rate: Rate
    url: str = ""


def rates_of(figures: Figures) -> dict[str, Rate]:
    """The figures that apply, most serious first."""
    rates = {
        "major_missed_failures": rate(figures.major_missed_failures, figures.major_cases),
        # In a pointwise workspace, missed failures are the false passes.
        "missed_failures": None if figures.fpr else rate(figures.missed_failures, figures.agreement.n),
        "fpr": figures.fpr,
        "fnr": figures.fnr,
        "agreement": figures.agreement,
        "reversal_disagreement": figures.reversal_disagreement,
        "per_order_accuracy": figures.per_order_accuracy,
        "no_verdict": rate(figures.no_verdict, figures.size),
    }
    if figures.no_verdict == figures.size:  # A judge that said nothing has missed nothing, and that is no merit.
        rates = {name: found if name == "no_verdict" else found and rate(0, 0) for name, found in rates.items()}
    return {name: found for name, found in rates.items() if found}


def check_rows(checks: list[Check]) -> list[dict[str, str]]:
    return [{"result": check.result, "title": explained_title(check), "text": describe(check)} for check in checks]


class Display:
    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self.sealed = calibration.gold_version.gold_set.is_sealed
        self.pairwise = calibration.workspace.is_pairwise
        self.sides = {"judge": calibration.judge}
        if calibration.baseline and calibration.baseline_figures:
            self.sides["baseline"] = calibration.baseline

    def cases_url(self, **filters: str) -> str:
        page = reverse("calibration-cases", args=[self.calibration.workspace.slug, self.calibration.pk])
        return "" if self.sealed else f"{page}?{urlencode(filters)}"

    def _figures(self, figures: Figures, **filters: str) -> dict[str, Figure]:
        behind = {"per_order_accuracy": "all"}
        return {
            name: Figure(found, self.cases_url(figure=behind.get(name, name), **filters))
            for name, found in rates_of(figures).items()
        }

    def figures(self, *, apart: bool = False) -> list[tuple[str, list[Figure]]]:
        """A row for each figure, with a cell for each judge."""
        filters = {"apart": "on"} if apart else {}
        columns = [
            self._figures(
                score(self.calibration.observations(of, apart=apart), pairwise=self.pairwise), of=of, **filters
            )
            for of in self.sides
        ]
        return [(TITLES[name], [column[name] for column in columns]) for name in columns[0]]

    @cached_property
    def chance(self) -> Chance:
        return against_chance(self.calibration.observations(), pairwise=self.pairwise)

    def always(self) -> list[tuple[str, Rate]]:
        return [(ALWAYS[verdict], agreement) for verdict, agreement in self.chance.always.items()]

    def apart(self) -> list[tuple[str, list[Figure]]]:
        return self.figures(apart=True) if self.calibration.summary["low_consensus"] else []

    def checks(self) -> list[dict[str, str]]:
        gate = self.calibration.gate
        compared = [gate.no_more_missed_failures, gate.beats_baseline] if self.calibration.is_candidate else []
        return check_rows([*compared, *gate.thresholds])

    def intervals(self) -> Any:
        gated = {TITLES["missed_failures"], *(TITLES[check.name] for check in self.calibration.gate.thresholds)}
        items = [
            charts.Interval(
                f"{title}: {judge}" if len(self.sides) > 1 else title,
                *(cell.rate.value, cell.rate.low, cell.rate.high),
                url=cell.url,
                tone="info" if of == "judge" else "neutral",
                note=f"{cell.rate.count:,}/{cell.rate.n:,}",
            )
            for title, cells in self.figures()
            if title in gated
            for (of, judge), cell in zip(self.sides.items(), cells, strict=True)
        ]
        return charts.intervals("Rates with 95% intervals", items, low=0, high=1)

    def matrix(self) -> Any:
        cells = confusion(self.calibration.observations())
        seen = {verdict for key in cells for verdict in key}
        truths = [verdict for verdict in self.calibration.workspace.verdicts if verdict != "tie" or verdict in seen]
        outcomes = [*truths, *(extra for extra in (SPLIT, NO_VERDICT) if extra in seen)]

        def cell(truth: str, outcome: str) -> charts.Cell:
            count = len(cells.get((truth, outcome), ()))
            tone = "good" if truth == outcome else "bad" if outcome in truths and truth != "pass" else "warn"
            note = {("fail", "pass"): "false passes", ("pass", "fail"): "false fails"}.get((truth, outcome), "")
            url = self.cases_url(truth=truth, outcome=outcome) if count else ""
            return charts.Cell(count, note=note, url=url, tone=tone)

        return charts.heat_map(
            "Confusion matrix",
            [f"People: {OUTCOMES[truth]}" for truth in truths],
            [OUTCOMES[outcome] for outcome in outcomes],
            [[cell(truth, outcome) for outcome in outcomes] for truth in truths],
            corner="Judge",
        )

    def slice_columns(self) -> dict[str, str]:
        names = (
            ("missed_failures", "agreement", "reversal_disagreement") if self.pairwise else ("fpr", "fnr", "agreement")
        )
        return {name: TITLES[name] for name in ("major_missed_failures", *names)}

    def slices(self) -> list[dict[str, Any]]:
        """The largest slices, each with a row for each judge. A sealed set's would tell what it holds."""
        groups = {of: by_slice(self.calibration.observations(of)) for of in self.sides}
        proper = [key for key, cases in groups["judge"].items() if len(cases) < self.calibration.figures.size]
        largest = sorted(proper, key=lambda key: -len(groups["judge"][key]))[: 0 if self.sealed else MOST_SLICES]
        slices = []
        for dimension, value in sorted(largest):
            rows = []
            for of, judge in self.sides.items():
                figures = score(groups[of][dimension, value], pairwise=self.pairwise)
                cells = self._figures(figures, of=of, dimension=dimension, value=value)
                rows.append((judge, [cells[name] for name in self.slice_columns()]))
            slices.append({"dimension": dimension, "value": value, "rows": rows})
        return slices
