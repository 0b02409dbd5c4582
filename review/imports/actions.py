"""An import: read, check, store, route."""

from collections.abc import Iterable, Iterator
from itertools import islice

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from calibration.gold.admission import freeze_imported
from calibration.gold.models import GoldSet
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Refused, without_flags
from review.authority.state import Authority
from review.cases.models import Case
from review.cases.parsing import Problem, RawRow
from review.imports.checking import Checker, Incoming
from review.imports.formats.reading import Reading
from review.imports.models import EarlyScore, Upload
from review.imports.options import ImportedGold, ImportOptions, ImportOutcome, Live
from review.imports.planner import ROUTED, STORED, analyse_doubled
from review.imports.storing import Store
from review.routing.actions import route_due


def import_records(
    rows: Iterable[RawRow | Problem],
    *,
    actor: Actor,
    workspace: Workspace,
    options: ImportOptions,
    dry_run: bool = False,
    upload: Upload | None = None,
    live: Live | None = None,
) -> ImportOutcome:
    """Store all of the records or none, then route them. For files, `rows` is their `Reading`, read as a stream.

    Routing follows the commit, so a changed served model anywhere in the import suspends its judge first.
    Should the process die in between, the sweep routes what was stored.
    """
    attests = options.rights or options.public or options.gold
    require(actor, Ability.MANAGE if attests else Ability.SEND_CASES, workspace)
    purpose = options.gold and (options.purpose or _purpose_of(workspace, options.gold))
    with transaction.atomic():
        checker = Checker(actor, workspace, options)
        store = Store(actor, workspace, options, live, checker.criteria)
        for chunk in _taking_turns(workspace, checker.chunks(rows)):
            checker.report(store.add(chunk))
        checker.refuse_if_any_problem()
        outcome = store.finish(records=checker.records)
        if options.gold:
            admission = freeze_imported(
                actor=actor, workspace=workspace, name=options.gold, purpose=purpose, case_ids=outcome.case_ids
            )
            outcome.gold = ImportedGold(id=admission.gold_set.pk, name=admission.gold_set.name, **admission.as_json())
        outcome.notes = [*(rows.notes if isinstance(rows, Reading) else ()), *checker.notes, *outcome.notes]
        if not (live or options.gold) and outcome.new_judgments and (silence := Authority(workspace).silence):
            outcome.notes.append(f"{silence} Send them under its name, or make one of those the live judge.")
        if dry_run:
            transaction.set_rollback(True)
            return outcome
        if upload:
            upload.mark_stored(actor, outcome.counts, [without_flags(note) for note in outcome.notes])
    analyse_doubled(STORED, outcome.new_cases)
    routed = route_due(workspace, outcome.case_ids)
    analyse_doubled(ROUTED, routed)
    if racing := [*outcome.early_ids, *store.unjudged]:
        attach_early(workspace, workspace.early_scores.filter(external_id__in=racing))
    return outcome


def attach_early(workspace: Workspace, scores: QuerySet[EarlyScore]) -> None:
    """A score and its case that commit together see nothing of each other until both have."""
    here = Case.objects.filter(workspace=workspace, external_id=OuterRef("external_id"))
    if names := sorted(set(scores.filter(Exists(here)).values_list("external_id", flat=True))):
        rows = (RawRow("an early score", {"id": name, "metadata": {}}) for name in names)
        import_records(rows, actor=SYSTEM, workspace=workspace, options=ImportOptions())


def _taking_turns(workspace: Workspace, chunks: Iterator[list[Incoming]]) -> Iterator[list[Incoming]]:
    """An import can't let go of its earlier chunks' cases, so those of several chunks run one at a time."""
    first = list(islice(chunks, 2))
    if len(first) > 1:
        lock(Lock.LARGE_IMPORT, workspace.pk)
    while first:
        yield first.pop(0)
    yield from chunks


def _purpose_of(workspace: Workspace, name: str) -> str:
    if purpose := GoldSet.objects.filter(workspace=workspace, name=name).values_list("purpose", flat=True).first():
        return purpose
    raise Refused(
        f"“{name}” is a new gold set, so give its purpose (--purpose): representative for a random sample, else stress."
    )
