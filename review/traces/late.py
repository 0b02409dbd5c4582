"""What comes after a trace has its case. The case's own text never changes."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from django.db import transaction

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Actor
from judgegov.base.db import any_of
from review.cases.messages import Json
from review.cases.models import Case, CaseText, Impact
from review.cases.parsing import RawRow
from review.cases.queries import lock_cases, replaced_among
from review.imports.actions import import_records
from review.imports.models import Arrival, Tally
from review.imports.options import BadRecords, ImportOptions, Live
from review.routing.actions import doubt_partial
from review.traces.assembly import SAID, Trace, key_of
from review.traces.models import ClosedTrace, Piece
from review.traces.pieces import take


def import_what_fits(actor: Actor, workspace: Workspace, records: Sequence[Json], live: Live) -> dict[int, str]:
    """One sender's bad record must not hold up the rest. Returns what was wrong with the others, by place."""
    refused: dict[int, str] = {}
    while rows := [RawRow(str(place), data) for place, data in enumerate(records) if place not in refused]:
        try:
            import_records(rows, actor=actor, workspace=workspace, options=ImportOptions(), live=live)
            break
        except BadRecords as refusal:
            refused |= {int(each.location): f"{each.field}: {each.message}" for each in refusal.problems}
    return refused


def passes_of_answer(trace: Trace, steps: Collection[str], counts: Counter[Arrival]) -> list[Json]:
    """As records. Those for a step are only counted."""
    records = [
        {"id": trace.id, "judgments": [each["judgment"]]} for each in trace.passes if each["passes"] not in steps
    ]
    counts[Arrival.STEP_SCORE] += len(trace.passes) - len(records)
    return records


def add_to_closed(workspace: Workspace, trace_ids: Collection[object]) -> None:
    """A repeat changes nothing. News means that the case was made from part of its trace."""
    case_ids = list(Case.objects.filter(workspace=workspace, external_id__in=trace_ids).values_list("pk", flat=True))
    if case_ids:
        _add(workspace, case_ids)
    held = workspace.trace_pieces.filter(trace_id__in=trace_ids)
    if erased := replaced_among(workspace, held.values_list("trace_id", flat=True).distinct()):
        held.filter(trace_id__in=erased).delete()


@transaction.atomic
def _add(workspace: Workspace, case_ids: Sequence[int]) -> None:
    lock_cases(case_ids)
    cases = {case.external_id: case for case in Case.objects.filter(any_of("id", case_ids))}
    late = take(workspace, cases)
    readable = CaseText.objects.filter(any_of("case_id", case_ids)).only("metadata").in_bulk()
    closed = ClosedTrace.objects.in_bulk(list(readable))
    counts: Counter[Arrival] = Counter()
    doubted, passes, additions = [], [], []
    for trace, _ in late:
        case = cases[trace.id]
        known = closed.get(case.pk)
        steps = trace.steps(known.steps if known else ())
        passes += passes_of_answer(trace, steps, counts)
        if not known:
            counts[Arrival.ID_TAKEN] += bool(trace.parts)
        elif trace.parts:
            metadata = trace.metadata_beyond(readable[case.pk].metadata)
            if said := [*_news(trace, known, steps), *_raise_stakes(case, trace)]:
                earlier = readable[case.pk].metadata.get("came_late")
                metadata["came_late"] = [*earlier, *said] if isinstance(earlier, list) else said
                doubted.append(case.pk)
            if metadata:
                additions.append({"id": trace.id, "metadata": metadata})
    if doubted:
        doubt_partial(workspace, doubted)
    refused = import_what_fits(SYSTEM, workspace, [*passes, *additions], Live())
    Piece.objects.filter(any_of("id", (pk for _, pieces in late for pk in pieces))).delete()
    counts.update({Arrival.PARTIAL: len(doubted), Arrival.UNCLEAR_SCORE: sum(at < len(passes) for at in refused)})
    Tally.objects.add(workspace, counts)


def _news(trace: Trace, known: ClosedTrace, steps: Iterable[str]) -> list[Json]:
    """What each new part says that no earlier one of them did."""
    keys, told = set(known.keys), set()
    news = [part for part in trace.telling_parts if key_of(part) not in keys]
    known.keys, known.steps = [*known.keys, *map(key_of, news)], sorted(steps)
    known.save()

    def untold(stored: object) -> Iterator[object]:
        for each in stored if isinstance(stored, list) else [stored]:
            if str(each) not in told:
                told.add(str(each))
                yield trace.text(each)

    return [{name: list(untold(part[name])) for name in (*SAID, "gaps") if name in part} for part in news]


def _raise_stakes(case: Case, trace: Trace) -> list[Json]:
    """A higher impact, or a first domain, may put the case outside what its judge may decide."""
    news = {}
    if trace.impact and Impact.values.index(trace.impact) > Impact.values.index(case.impact):
        news["impact"] = trace.impact
    if not case.domain and (domains := trace.said_about("domain")):
        news["domain"] = domains[-1]
    if news:
        Case.objects.filter(pk=case.pk).update(**news)
    return [news] if news else []
