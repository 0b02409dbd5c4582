from collections.abc import Callable, Iterable, Iterator

import orjson
from django.db import transaction

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can, require
from judgegov.base.db import refresh_statistics
from judgegov.base.errors import Forbidden
from review.cases.models import Case, CaseText
from review.cases.records import Problem, Row, parse_record
from review.cases.search.models import SearchEntry
from review.intake.checking import Incoming, problems_of
from review.intake.options import MAX_PROBLEMS, BadRecords, ImportOptions, ImportResult
from review.intake.storing import Store
from review.judges.authority import note_served
from review.judges.models import Judgment
from review.labels.models import Rating, Resolution, Review, Seat
from review.routing.actions import route_due
from review.routing.models import Decision, Routing

CHUNK_CASES = 2000
CHUNK_BYTES = 8_000_000


def import_records(
    rows: Iterable[Row | Problem],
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


def _chunks(rows: Iterable[Row | Problem], store: Store, problems: _Problems) -> Iterator[list[Incoming]]:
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
