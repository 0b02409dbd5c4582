from collections.abc import Callable, Iterable, Iterator, Sequence

import orjson
from django.db import transaction

from calibration.gold.admission import freeze_imported
from calibration.gold.models import GoldSet
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can, require
from judgegov.base.db import refresh_statistics
from judgegov.base.errors import Forbidden, Refused
from review.cases.models import Case, CaseText
from review.cases.records import Problem, RawRow, parse_record
from review.cases.search.models import SearchEntry
from review.imports.checking import Incoming, problems_of
from review.imports.options import (
    MAX_PROBLEMS,
    BadRecords,
    ImportChoices,
    ImportedGold,
    ImportOptions,
    ImportOutcome,
    ImportResult,
)
from review.imports.storing import Store
from review.judges.authority import note_served
from review.judges.models import Judgment
from review.labels.models import Rating, Resolution, Review, Seat
from review.routing.actions import route_due
from review.routing.models import Decision, Routing

CHUNK_CASES = 2000
CHUNK_BYTES = 8_000_000
_COUNTS = ("records", "new_cases", "new_judgments", "new_labels", "erased")


def import_records(
    rows: Iterable[RawRow | Problem],
    *,
    actor: Actor,
    workspace: Workspace,
    options: ImportOptions | None = None,
    before_commit: Callable[[ImportResult], None] | None = None,
) -> ImportResult:
    """Store all of the records or none, then route them. `before_commit` may add to the import, or refuse it.

    Routing follows the commit, so a changed served model anywhere in the import suspends its judge first.
    Should the process die in between, the sweep routes what was stored.
    """
    options = options or ImportOptions()
    attests = options.rights or options.public or options.origin != Case.Origin.TRAFFIC
    require(actor, Ability.MANAGE if attests else Ability.SEND_CASES, workspace)
    with transaction.atomic():
        store, problems = Store(actor, workspace, options), _Problems()
        for chunk in _chunks(rows, store, problems):
            problems.add(store.add(chunk))
        if problems.count:
            raise BadRecords(problems.first, problems.count)
        for judge, models in store.served.items():
            note_served(judge, models)
        if before_commit:
            before_commit(store.result)
        if options.dry_run:
            transaction.set_rollback(True)
            return store.result
    refresh_statistics((Case, CaseText, SearchEntry, Judgment, Rating, Resolution), store.result.new_cases)
    routed = route_due(workspace, store.result.case_ids)
    refresh_statistics((Routing, Decision, Review, Seat), routed)
    return store.result


class _Problems:
    def __init__(self) -> None:
        self.first: list[Problem] = []
        self.count = 0

    def add(self, problems: Iterable[Problem]) -> bool:
        found = list(problems)
        self.first += found[: MAX_PROBLEMS - len(self.first)]
        self.count += len(found)
        return bool(found)


def _chunks(rows: Iterable[RawRow | Problem], store: Store, problems: _Problems) -> Iterator[list[Incoming]]:
    may_label = can(store.actor, Ability.MANAGE, store.workspace)
    chunk: dict[str, Incoming] = {}
    size = 0
    for row in rows:
        if isinstance(row, Problem):
            problems.add([row])
            continue
        if isinstance(case := parse_record(row), list):
            problems.add(case)
            continue
        store.result.records += 1
        if store.options.skip_labels:
            case.labels = []
        elif case.labels and not may_label:
            raise Forbidden(f"{row.location}: only admins and owners may import labels.")
        if problems.add(problems_of(row.location, case, store.workspace.kind, store.criteria.table, store.table_of)):
            continue
        incoming = Incoming(row.location, case)
        if (first := chunk.setdefault(case.id, incoming)) is not incoming:
            problems.add(first.absorb(incoming))
        size += len(orjson.dumps(row.data))
        if len(chunk) >= CHUNK_CASES or size >= CHUNK_BYTES:
            yield list(chunk.values())
            chunk, size = {}, 0
    if chunk:
        yield list(chunk.values())


def import_rows(
    rows: Iterable[RawRow | Problem],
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
