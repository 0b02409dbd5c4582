"""Make stored cases a suite's inputs and answers. Callers hold the transaction."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import digest_of, to_ranges
from judgegov.base.db import any_name, any_of
from judgegov.base.errors import Refused
from review.cases.media.models import MediumUse
from review.cases.models import Case, CaseText
from review.cases.parsing import Problem
from review.cases.suites.models import MAX_INPUTS, Answer, Fingerprint, Input, Suite
from review.imports.checking import Incoming
from review.privacy.findings import load_dossiers
from review.privacy.models import Clearance
from review.privacy.release import Release


def locked_suite(workspace: Workspace, name: str) -> Suite:
    """It is made if it is new."""
    return Suite.objects.select_for_update().get_or_create(workspace=workspace, name=name)[0]


def join_suites(actor: Actor, workspace: Workspace, new: Sequence[Incoming], known: Sequence[Incoming]) -> set[int]:
    """Returns the answers that no release has given before. Only those need judging."""
    listed = [each for each in known if each.record.suite and not each.record.release]
    tests = sorted([*listed, *(each for each in new if each.record.suite)], key=lambda each: each.record.suite)
    fresh: set[int] = set()
    for name, group in groupby(tests, key=lambda each: each.record.suite):
        suite, cases = locked_suite(workspace, name), list(group)
        add_inputs(
            actor, suite, {each.case_id: each.text.input for each in cases if not each.record.release}, anew=True
        )
        fresh |= _add_answers(actor, suite, [each for each in cases if each.record.release])
    _note_resent(new, known)
    return fresh


def _note_resent(new: Sequence[Incoming], known: Sequence[Incoming]) -> None:
    """A run that gives an earlier run's answer makes no new case, yet its answer is the release's latest."""
    if not (case_ids := [each.case_id for each in known if each.record.suite and each.record.release]):
        return
    answers = Answer.objects.with_time()
    later = answers.filter(input=OuterRef("input"), case__release=OuterRef("case__release"), at__gt=OuterRef("at"))
    again = answers.filter(any_of("case_id", case_ids))
    # One that is among the latest already, perhaps sent again with a verdict, must not push out the others.
    overtaken = again.filter(Exists(later)).values("input")
    at = Case.objects.get(pk=new[0].case_id).received_at if new else timezone.now()
    Answer.objects.filter(any_of("case_id", case_ids), input__in=overtaken).update(resent_at=at)


def outside_their_suite(known: Sequence[Incoming]) -> list[Problem]:
    """Records that would make a test of a stored case, or a test of another release."""
    if not (tests := [each for each in known if each.record.suite and each.record.release]):
        return []
    answers = Answer.objects.filter(any_of("case_id", (each.case_id for each in tests)))
    stored = set(answers.values_list("case", "input__suite__name", "case__release"))
    return [
        Problem(each.location, "id", f"“{each.record.id}” is already a case of another release or suite, or of traffic")
        for each in tests
        if (each.case_id, each.record.suite, each.record.release) not in stored
    ]


def add_inputs(actor: Actor, suite: Suite, texts: Mapping[int, Any], *, anew: bool = False) -> None:
    """Each case's input joins the suite, or comes back to it. With `anew`, a known input takes this case's text."""
    if not texts:
        return
    digests = {case_id: digest_of(text) for case_id, text in texts.items()}
    known = _known_inputs(suite, digests.values())
    rows = Input.objects.in_bulk(known.values())
    changed = {}
    for case_id, digest in digests.items():
        if (row := rows.get(known.get(digest))) and (row.is_removed or (anew and row.source_id != case_id)):
            row.history += [suite.version + 1] if row.is_removed else []
            row.source_id, row.is_removed, changed[row.pk] = case_id, False, row
    Input.objects.bulk_update(changed.values(), ["source", "is_removed", "history"], batch_size=500)
    made = _make_inputs(suite, digests, known)
    _note_fingerprints({row.source_id: digests[row.source_id] for row in (*made, *changed.values())}, known)
    next_version(actor, suite, added=[*made, *changed.values()])


def _add_answers(actor: Actor, suite: Suite, cases: Sequence[Incoming]) -> set[int]:
    if not cases:
        return set()
    digests = {each.case_id: digest_of(each.text.input) for each in cases}
    known = _known_inputs(suite, digests.values())
    next_version(actor, suite, added=_make_inputs(suite, digests, known))
    _note_fingerprints(digests, known)
    earlier = Answer.objects.filter(any_of("input_id", known.values())).values_list("case", "input", "first")
    places = {case_id: (input_id, first) for case_id, input_id, first in earlier}
    texts = CaseText.objects.filter(any_of("case_id", places), any_name("digest", {each.digest for each in cases}))
    firsts = {(places[case][0], digest): places[case][1] for case, digest in texts.values_list("case", "digest")}
    answers = []
    for each in cases:
        input_id = known[digests[each.case_id]]
        first = firsts.setdefault((input_id, each.digest), each.case_id)
        answers.append(Answer(case_id=each.case_id, input_id=input_id, first_id=first))
    Answer.objects.bulk_create(answers)
    return {each.case_id for each in answers if each.case_id == each.first_id}


def _known_inputs(suite: Suite, digests: Collection[str]) -> dict[str, int]:
    """Input ids by digest. A pipeline is given an input's cleared copy, so that is the input too."""
    prints = Fingerprint.objects.filter(any_name("digest", set(digests)), input__suite=suite)
    known = dict(prints.values_list("digest", "input").distinct())
    if unknown := set(digests) - known.keys():
        cleared = Clearance.objects.filter(case=OuterRef("case")).exclude(redactions={})
        left_out = MediumUse.stored.filter(case=OuterRef("case"), medium__may_leave=False)
        changed = Fingerprint.objects.filter(Exists(cleared) | Exists(left_out), input__suite=suite)
        owners = dict(changed.values_list("case", "input"))
        for case_id, dossier in load_dossiers(owners, with_notes=()).items():
            if (digest := digest_of(Release.of(dossier).content.input)) in unknown:
                known[digest] = owners[case_id]
    return known


def _make_inputs(suite: Suite, digests: Mapping[int, str], known: dict[str, int]) -> list[Input]:
    """Those that are not among `known`, which gains them."""
    new: dict[str, Input] = {}
    for case_id, digest in digests.items():
        if digest not in known and digest not in new:
            new[digest] = Input(suite=suite, source_id=case_id, history=[suite.version + 1])
    Input.objects.bulk_create(new.values())
    known |= {digest: row.pk for digest, row in new.items()}
    return list(new.values())


def _note_fingerprints(digests: Mapping[int, str], inputs: Mapping[str, int]) -> None:
    prints = (Fingerprint(case_id=case, input_id=inputs[digest], digest=digest) for case, digest in digests.items())
    Fingerprint.stored.bulk_create(prints)


def next_version(actor: Actor, suite: Suite, *, added: Sequence[Input] = (), removed: Sequence[Input] = ()) -> None:
    if not (added or removed):
        return
    if added and suite.inputs.filter(is_removed=False).count() > MAX_INPUTS:
        raise Refused(f"A suite holds at most {MAX_INPUTS:,} inputs. Put the rest in another.")
    suite.version, suite.changed_at = suite.version + 1, timezone.now()
    suite.save(update_fields=["version", "changed_at"])
    changes: dict[str, Any] = {
        "added": to_ranges(row.pk for row in added),
        "removed": to_ranges(row.pk for row in removed),
    }
    record(actor, "suite.changed", suite.workspace_id, suite, version=suite.version, **changes)
