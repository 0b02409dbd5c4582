"""Write one chunk of checked records."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from functools import partial
from operator import itemgetter
from typing import Any

from django.db import IntegrityError, connection
from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.composed import composed_once
from judgegov.base.db import any_name, any_of, giving_way
from judgegov.base.policies.queries import current
from judgegov.base.rows import FEW_ROWS, copy_rows, reserve_ids
from review.calls.traffic import request_calls
from review.cases.content import plain
from review.cases.media.store import keep_files
from review.cases.models import Case, CaseText
from review.cases.parsing import Problem
from review.cases.queries import erased_under_another_id
from review.cases.search.models import SearchEntry
from review.cases.suites.models import Answer
from review.cases.tagging import HardTypePolicy, tags_for
from review.criteria.models import CriteriaVersion
from review.imports.checking import NO_SUCH_CASE, OTHER_TEXT, Incoming
from review.imports.early import keep_early, take_early
from review.imports.judges import NamedJudges
from review.imports.known_cases import (
    add_metadata,
    note_checks,
    note_failures,
    read_against_stored,
    read_documents,
    recognise_exported,
    restore_redacted_ids,
)
from review.imports.options import ImportOptions, ImportOutcome, Live
from review.imports.policy import IntakePolicy
from review.imports.rights import IncomingRights
from review.imports.suites import join_suites, outside_their_suite
from review.judges.judgments import assess
from review.judges.models import Judge, JudgeState, Judgment
from review.judges.queries import judges_of
from review.judges.storing import read_again
from review.labels.imported import store_labels
from review.labels.models import Rating
from review.routing.actions import mark_due
from review.routing.facts import risk_formula
from review.routing.late_metadata import apply_own_rules
from review.routing.models import Due, Routing
from review.routing.policy import RoutingPolicy
from review.routing.queries import wanting_verdict

# A judgment that matches a stored one in all of these is the same one, sent again.
_IDENTITY = (
    *("case_id", "judge_id", "order", "repeat", "verdict", "failure"),
    *("scores_a", "scores_b", "score", "category", "confidence", "evidence_found", "served_model"),
)
_identity_of = itemgetter(*_IDENTITY)


@composed_once
def _lock_known(workspace_id: int, names: Sequence[str]) -> QuerySet[Any]:
    cases = Case.objects.filter(any_name("external_id", names), workspace=workspace_id).order_by("id")
    return cases.select_for_update(no_key=True).values_list("external_id", "id", "origin")


class Store:
    """The state of one import, inside its transaction."""

    def __init__(
        self, actor: Actor, workspace: Workspace, options: ImportOptions, live: Live | None, criteria: CriteriaVersion
    ) -> None:
        self.actor, self.workspace, self.options, self.live = actor, workspace, options, live
        self.wait = timedelta(minutes=current(workspace, IntakePolicy).wait_minutes if live else 0)
        self.unjudged: list[str] = []
        self.result = ImportOutcome()
        self.origin = Case.Origin.GOLD if options.gold else Case.Origin.TRAFFIC
        self.criteria = criteria
        self.rights = IncomingRights(actor, workspace, options)
        self.tagging = current(workspace, HardTypePolicy)
        self.judges = NamedJudges(actor, workspace, self.criteria)

    def finish(self, *, records: int) -> ImportOutcome:
        self.judges.finish()
        self.result.records = records
        self.result.to_assign = [] if self.workspace.is_pairwise else self.judges.to_assign
        if self.result.expired:
            self.result.notes.append(
                f"New cases that are already past their retention: {self.result.expired:,}. Nobody can read or rate"
                " them, and their text will be deleted. Retention counts from created_at."
            )
        return self.result

    def add(self, chunk: Sequence[Incoming]) -> list[Problem]:
        restore_redacted_ids(self.workspace, chunk)
        for retries_left in (2, 1, 0):
            try:
                new, known, early, problems = giving_way(partial(self._add_cases, chunk))
                break
            except IntegrityError:  # Another import stored one of these ids meanwhile; now it counts as known.
                if not retries_left:
                    raise
        if not self.live:
            problems += [Problem(each.location, "id", NO_SUCH_CASE.format(id=each.record.id)) for each in early]
        if problems := problems + outside_their_suite(known):
            return problems
        self._meet_early_scores(chunk, new, early)
        read_against_stored(known)
        read_documents([*new, *known])
        updated = add_metadata(self.actor, self.workspace, known)
        self.result.updated_cases += len(updated)
        apply_own_rules(self.workspace, updated)
        by_default = [each.case_id for each in known if self.options.public or not each.record.states_rights]
        self.rights.extend_to_known(by_default, timezone.now())
        judged, judgment_count = self._add_judgments(new, known)
        labels = {each.case_id: each.record.labels for each in (*new, *known) if each.record.labels}
        labelled, attest = store_labels(self.workspace, self.criteria, labels) if labels else ([], {})
        failed = note_failures(self.actor, self.workspace, [*new, *known])  # An early score may fail a new one.
        checked = note_checks(self.actor, self.workspace, [*new, *known])
        self._hand_to_routing(new, known, {*judged, *labelled, *failed, *checked})
        self._hand_over_tests(new, known, labelled)

        counts = {"cases": len(new), "judgments": judgment_count, "labels": len(attest.get(Rating, ()))}
        if any(counts.values()):
            ranges = to_ranges(each.case_id for each in new)
            record(self.actor, "cases.imported", self.workspace, attest=attest, case_ids=ranges, **counts)
        self.result.new_cases += counts["cases"]
        self.result.new_judgments += counts["judgments"]
        self.result.new_labels += counts["labels"]
        self.result.erased += len(chunk) - len(new) - len(known) - len(early)
        self.result.case_ids.extend(each.case_id for each in chunk if each.case_id)
        if len(chunk) > FEW_ROWS:  # Or the server queues a check for every row until the commit.
            connection.check_constraints()
        return []

    def _meet_early_scores(self, chunk: Sequence[Incoming], new: Sequence[Incoming], early: Sequence[Incoming]) -> None:
        early_ids = {each.record.id for each in early}
        if early:
            keep_early(self.workspace, early)
            self.result.early_ids += early_ids
        stored = {each.case_id: each.record.metadata for each in new}
        arrived = {each.record.id: each for each in chunk if each.record.id not in early_ids}
        take_early(self.workspace, self.criteria.table, arrived)
        for each in new:
            if each.record.metadata != stored[each.case_id]:
                CaseText.stored.filter(case=each.case_id).update(metadata=each.record.metadata)
        self.unjudged += [each.record.id for each in new if self.live and not each.record.judgments]

    def _add_cases(
        self, chunk: Sequence[Incoming]
    ) -> tuple[list[Incoming], list[Incoming], list[Incoming], list[Problem]]:
        """The new cases, the known ones, and the additions to cases that are not here."""
        self.rights.forget()  # An earlier try may have been rolled back.
        rows = _lock_known(self.workspace.pk, [each.record.id for each in chunk])
        stored = {external_id: (case_id, origin) for external_id, case_id, origin in rows}
        here = any_of("case_id", (case_id for case_id, _ in stored.values()))
        digests = dict(CaseText.stored.filter(here).values_list("case_id", "digest")) if stored else {}
        known: list[Incoming] = []
        differing: list[Incoming] = []
        new, early, problems = [], [], []
        for each in chunk:
            case_id, each.origin = stored.get(
                each.record.id, (0, Case.Origin.SUITE if each.record.suite else self.origin)
            )
            each.case_id = case_id if case_id in digests else 0
            if not case_id and each.only_adds:
                early.append(each)
            elif not case_id:
                new.append(each)
            elif each.case_id:
                (known if each.only_adds or digests[case_id] == each.digest else differing).append(each)
        copies = {each.case_id: each for each in recognise_exported(differing)} if differing else {}
        known += copies.values()
        for each in (each for each in differing if each.case_id not in copies):
            problems.append(Problem(each.location, "id", OTHER_TEXT.format(id=each.record.id)))
        erased = erased_under_another_id(self.workspace, {each.record.id: each.digest for each in new})
        new = [each for each in new if each.record.id not in erased]
        for each, case_id in zip(new, reserve_ids(Case, len(new)), strict=True):
            each.case_id = case_id
        now = timezone.now()
        case_rows = [self._case_row(each, now) for each in new]
        case_rows.sort(key=itemgetter("external_id"))  # As in any other import of them.
        common = {"workspace_id": self.workspace.pk, "received_at": now}
        awaits_until, weight = now + self.wait if self.wait else None, self.live.weight if self.live else 1.0
        copy_rows(Case, case_rows, **common, awaits_until=awaits_until, weight=weight)
        copy_rows(CaseText, [each.text_row for each in new])
        keep_files(self.workspace.pk, {each.case_id: each.files for each in new if each.files})
        copy_rows(SearchEntry, [{"case_id": each.case_id} for each in new], workspace_id=self.workspace.pk)
        self.result.expired += sum(row["retain_until"] <= now for row in case_rows if row["retain_until"])
        return new, known, early, problems

    def _case_row(self, incoming: Incoming, now: Any) -> dict[str, Any]:
        case, text = incoming.record, incoming.text
        tags = tags_for(self.tagging, domain=case.domain, metadata=case.metadata, text=text.quotable)
        return {
            "id": incoming.case_id,
            "external_id": case.id,
            "origin": str(incoming.origin),
            "domain": case.domain,
            "impact": case.impact,
            "hard_types": list(dict.fromkeys([*case.hard_types, *tags])),
            "model_a": case.model or case.model_a,
            "model_b": case.model_b,
            "length_a": len(plain(text.answer_a)),
            "length_b": len(plain(text.answer_b)),
            "has_context": text.has_grounds,
            "has_media": bool(incoming.files) or text.has_media,
            "release": case.release,
            "created_at": case.created_at or now,
            "failed_at_source": case.failed_at_source,
            "checked_by": case.checked_by,
            "is_partial": text.has_gaps,
            **self.rights.for_new_case(case, case.created_at or now),
        }

    def _add_judgments(self, new: Sequence[Incoming], known: Sequence[Incoming]) -> tuple[set[int], int]:
        """Returns the known cases on which a judge with a say gave a new judgment, and the count of new judgments."""
        held = self.judges.hold({said.judge for each in (*new, *known) for said in each.record.judgments or ()})
        seen: dict[tuple[int, int], list[tuple[Any, ...]]] = defaultdict(list)
        deciders: dict[int, int | None] = {}
        touched: set[int] = set()
        if known_ids := [each.case_id for each in known]:
            stored = Judgment.objects.filter(any_of("case_id", known_ids), run=None).values_list(*_IDENTITY)
            touched = self._read_earlier_scores(known, stored)
            for row in stored.all() if touched else stored:
                seen[row[:2]].append(row)
            deciders = dict(Routing.objects.filter(any_of("case_id", known_ids)).values_list("case_id", "judge_id"))
        routed_by = self.workspace.judges.filter(pk__in=set(deciders.values())) if deciders else ()
        voices = {judge.pk: {judge.pk, *(each.pk for each in judge.sources)} for judge in routed_by}
        advisers, risky = self._advisers_awaited(known_ids) if deciders else ((), set())
        fresh, pairwise = [], self.workspace.is_pairwise
        for each in (*new, *known):
            for said in each.record.judgments or ():
                judge = self.judges[said.judge]
                judge_id, fields = judge.pk, assess(said, judge, pairwise=pairwise, content=each.text)
                fields.update(case_id=each.case_id, judge_id=judge_id, run_id=None)
                if (identity := _identity_of(fields)) not in (earlier := seen[each.case_id, judge_id]):
                    earlier.append(identity)
                    fresh.append((fields, said))
                    self.judges.served[said.judge][said.model] = None
                    if fields["failure"] == "unmarked":
                        self.judges.unread.add(said.judge)
                    if (decider := deciders.get(each.case_id)) and (
                        judge_id in voices[decider]
                        or judge.state.mode == JudgeState.Mode.PANEL
                        or said.judge in each.record.checked_by
                    ):
                        touched.add(each.case_id)
                    if judge_id in advisers and each.case_id in risky:
                        touched.add(each.case_id)
        held.store(fresh)
        return touched, len(fresh)

    def _read_earlier_scores(self, known: Sequence[Incoming], stored: Iterable[tuple[Any, ...]]) -> set[int]:
        """Those that a job has yet to read since their judge was assigned. A new score would hide a failing one."""
        unread = {row[:2] for row in stored if row[_IDENTITY.index("failure")] in Judgment.UNREAD}
        cases_of: dict[Judge, set[int]] = defaultdict(set)
        for each in known:
            for said in each.record.judgments or ():
                if (each.case_id, (judge := self.judges[said.judge]).pk) in unread:
                    cases_of[judge].add(each.case_id)
        return {case for judge, case_ids in cases_of.items() for case in read_again(judge, case_ids)}

    def _advisers_awaited(self, case_ids: Sequence[int]) -> tuple[Collection[int], set[int]]:
        """The advisers that routing reads, and the cases that their word could still move."""
        policy = current(self.workspace, RoutingPolicy)
        formula = risk_formula(self.workspace, policy)
        advisers = set(formula.advisers if formula else ())
        if policy.advisers:  # Under steps their word may also take a decision back.
            named = judges_of(self.workspace).filter(name__in=policy.advisers)
            return advisers | set(named.values_list("pk", flat=True)), set(case_ids)
        if not advisers:
            return (), set()
        unrated = wanting_verdict(self.workspace).filter(any_of("case_id", case_ids))
        return advisers, set(unrated.values_list("pk", flat=True))

    def _hand_to_routing(self, new: Sequence[Incoming], known: Sequence[Incoming], changed: set[int]) -> None:
        arrivals = [each.case_id for each in new if each.origin == Case.Origin.TRAFFIC]
        held, again = [], []
        if known_ids := {each.case_id for each in known}:
            held = list(Due.objects.filter(any_of("case_id", known_ids), held=True).values_list("pk", flat=True))
            again = list(Routing.objects.filter(any_of("case_id", changed & known_ids)).values_list("pk", flat=True))
        waiting = request_calls(self.workspace, new=arrivals, held=held)
        mark_due(self.workspace.pk, [*({*arrivals, *held} - waiting), *again])

    def _hand_over_tests(self, new: Sequence[Incoming], known: Sequence[Incoming], labelled: Sequence[int]) -> None:
        """An answer that was given before keeps its decision, and is routed only if people have labelled it."""
        if not (tests := [each for each in (*new, *known) if each.origin == Case.Origin.SUITE]):
            return
        fresh = join_suites(self.actor, self.workspace, new, known)
        sound = [each.case_id for each in tests if each.case_id in fresh and not each.record.failed_at_source]
        waiting = request_calls(self.workspace, new=[], held=sound)
        repeats = Answer.objects.filter(any_of("case_id", set(labelled) - fresh)).values_list("case", flat=True)
        mark_due(self.workspace.pk, [*(fresh - waiting), *repeats])
