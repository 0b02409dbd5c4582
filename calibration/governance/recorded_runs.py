"""A recorded judge can't be called, so its pipeline sends fresh judgments of the fixed set: each batch is a run."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db import transaction
from django.utils import timezone

from calibration.governance.fixed_sets import cases_of, freeze_reference, is_a_basis, require_fixed_set
from calibration.governance.models import FixedRun, FixedSet, Reference
from calibration.governance.upkeep import advance_workspace
from calibration.runs.observing import votes_of
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Refused
from review.authority.stops import note_served
from review.calls.queries import lost_to_outage
from review.cases.parsing import Problem, RawRow, parse_record
from review.cases.queries import lock_cases
from review.cases.records import CaseRecord, JudgmentRecord
from review.imports.checking import problems_of
from review.imports.options import MAX_PROBLEMS, BadRecords
from review.judges.judgments import assess
from review.judges.models import Judge, Run
from review.judges.storing import HeldJudges


def receive_run(*, actor: Actor, judge: Judge, rows: Iterable[RawRow | Problem]) -> FixedRun:
    """Only each record's `id` and this judge's `judgments` are read. Every case of the fixed set must be there."""
    require(actor, Ability.SEND_CASES, judge.workspace)
    if not judge.is_recorded:
        raise Refused(f"{judge} is called by judgegov, which makes its runs itself.")
    fixed_set = require_fixed_set(judge.workspace)
    wanted = dict(cases_of(fixed_set).values_list("external_id", "id"))
    said: dict[int, list[JudgmentRecord]] = {}
    problems = []
    for found in _read(judge, rows):
        if isinstance(found, Problem):
            problems.append(found)
        elif found.id in wanted and found.judgments:
            said.setdefault(wanted[found.id], []).extend(found.judgments)
    if problems:
        raise BadRecords(problems[:MAX_PROBLEMS], len(problems))
    if missing := [name for name, case_id in wanted.items() if case_id not in said]:
        raise Refused(
            f"The batch has no judgment by {judge} on {len(missing)} of the fixed set's {len(wanted)} cases, "
            f"such as “{missing[0]}”. Nothing was stored."
        )
    fixed_run = _store(actor, judge, fixed_set, said)
    advance_workspace(judge.workspace)
    fixed_run.refresh_from_db()
    return fixed_run


def _read(judge: Judge, rows: Iterable[RawRow | Problem]) -> Iterator[CaseRecord | Problem]:
    workspace, table = judge.workspace, judge.whole_table
    no_text = dict.fromkeys(["input", *(["answer_a", "answer_b"] if workspace.is_pairwise else ["answer"])], "-")
    for row in rows:
        if isinstance(row, Problem):
            yield row
            continue
        kept: Any = row.data
        if isinstance(kept, dict):
            kept = {**no_text, "id": kept.get("id"), "judgments": kept.get("judgments")}
        case = parse_record(RawRow(row.location, kept))
        if isinstance(case, list):
            yield from case
            continue
        own = [each for each in case.judgments or () if each.judge == judge.name]
        sources = {each.name for each in judge.sources}
        case.judgments = own or [each for each in case.judgments or () if each.judge in sources]
        yield from problems_of(row.location, case, workspace.kind, table, lambda _name: table)
        yield case


@transaction.atomic
def _store(actor: Actor, judge: Judge, fixed_set: FixedSet, said: dict[int, list[JudgmentRecord]]) -> FixedRun:
    workspace = judge.workspace
    lock_cases(said)
    standing = votes_of(judge, said)
    whole = len(standing.keys() | lost_to_outage(judge, said)) == len(said) and is_a_basis(judge, standing, len(said))
    if whole and not Reference.objects.filter(judge=judge, fixed_set=fixed_set).exists():
        freeze_reference(judge, fixed_set, standing)
    run = Run.objects.create(judge=judge, purpose="recorded", finished_at=timezone.now())
    judged, speakers = [], {each.name: each for each in (judge, *judge.sources)}
    held = HeldJudges(each.pk for each in speakers.values())
    for case_id, judgments in said.items():
        for judgment in judgments:
            bare = judgment.model_copy(update={"evidence": []})  # There is no text here to check quotes against.
            speaker = speakers[judgment.judge]
            fields = assess(bare, held[speaker], pairwise=workspace.is_pairwise, content=None)
            judged.append(({**fields, "case_id": case_id, "judge_id": speaker.pk, "run_id": run.pk}, bare))
    held.store(judged)
    for name, speaker in speakers.items():
        note_served(speaker, dict.fromkeys(judgment.model for _, judgment in judged if judgment.judge == name))
    fixed_run = FixedRun.objects.create(
        workspace=workspace, created_by=actor.user, judge=judge, fixed_set=fixed_set, run=run
    )
    record(actor, "fixed_run.received", workspace, fixed_run, judge=judge.pk, judgments=len(judged))
    return fixed_run
