from collections.abc import Callable, Iterable, Sequence

from calibration.gold.admission import freeze_imported
from calibration.gold.models import GoldSet
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.errors import Refused
from review.cases.records import Problem, Row
from review.intake.actions import import_records
from review.intake.options import ImportResult
from review.uploads.choices import ImportChoices
from review.uploads.outcome import ImportedGold, ImportOutcome

_COUNTS = ("records", "new_cases", "new_judgments", "new_labels", "erased")


def import_rows(
    rows: Iterable[Row | Problem],
    *,
    actor: Actor,
    workspace: Workspace,
    choices: ImportChoices,
    dry_run: bool,
    before_commit: Callable[[ImportOutcome], None] | None = None,
) -> tuple[ImportOutcome, Sequence[int]]:
    """Import as traffic or into a gold set, in one transaction. Also returns the ids of the cases."""
    purpose = choices.gold and (choices.purpose or _purpose_of(workspace, choices.gold))
    outcomes = []

    def conclude(result: ImportResult) -> None:
        outcome = ImportOutcome(**{name: getattr(result, name) for name in _COUNTS})
        if choices.gold:
            admission = freeze_imported(
                actor=actor, workspace=workspace, name=choices.gold, purpose=purpose, case_ids=result.case_ids
            )
            outcome.gold = ImportedGold(id=admission.gold_set.pk, name=admission.gold_set.name, **admission.as_json())
        outcomes.append(outcome)
        if before_commit:
            before_commit(outcome)

    options = choices.for_storing(dry_run=dry_run)
    result = import_records(rows, actor=actor, workspace=workspace, options=options, before_commit=conclude)
    return outcomes[0], result.case_ids


def _purpose_of(workspace: Workspace, name: str) -> str:
    if purpose := GoldSet.objects.filter(workspace=workspace, name=name).values_list("purpose", flat=True).first():
        return purpose
    raise Refused(
        f"“{name}” is a new gold set, so give its purpose (--purpose): representative for a random sample, else stress."
    )
