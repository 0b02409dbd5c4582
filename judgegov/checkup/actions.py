"""The steps of a check: take the file, import it, serve its cases at random, and score the judge."""

from collections.abc import Sequence
from itertools import count

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.text import slugify

from calibration.gold.admission import admit_cases, ensure_set
from calibration.gold.models import GoldSet
from calibration.gold.queries import labelled_for, usable_cases
from calibration.runs.actions import request_calibration
from calibration.runs.models import CalibrationRequest
from judgegov.base.access.models import Role, Workspace
from judgegov.base.access.roles import Ability, Actor, require, require_site_admin
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of, giving_way
from judgegov.base.errors import Refused
from judgegov.checkup.queries import SET_NAME, Checkup
from judgegov.workspaces.actions import create_workspace
from review.authority.gate import appoint_first_judge, may_appoint
from review.cases.queries import lock_cases
from review.criteria.actions import publish, replace_draft
from review.criteria.starters import Starter
from review.criteria.table import parse_table
from review.imports import uploads
from review.imports.assigning import Setup
from review.imports.models import Upload
from review.imports.options import ImportOptions
from review.imports.queries import preview
from review.judges.actions import register_judge
from review.judges.queries import judges_of, live_judge
from review.labels.models import Rating, Review, Seat
from review.labels.reviews import cancel_reviews, unfinished_reviews
from review.rating.in_order import claim_first
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy
from review.teams.actions import assign

OWN_ROLES = (Role.REVIEWER, Role.ADJUDICATOR, Role.EVALUATION_OWNER)


def begin_checkup(
    *, actor: Actor, files: Sequence[UploadedFile], name: str, starter: Starter, criteria: str = ""
) -> Workspace:
    """A workspace for one person, of the kind that the file has, with the file waiting to be imported."""
    require_site_admin(actor)
    table = parse_table(criteria) if criteria.strip() else starter.table
    for kind in ("pointwise", "pairwise") if criteria.strip() else starter.kinds:
        with transaction.atomic():
            workspace = create_workspace(
                actor=actor,
                slug=_free_slug(name),
                name=name,
                kind=kind,
                table=table,
                policy=RoutingPolicy(raters=1),
                own_roles=OWN_ROLES,
            )
            ensure_set(actor=actor, workspace=workspace, name=SET_NAME, purpose=GoldSet.Purpose.REPRESENTATIVE)
            for file in files:
                file.seek(0)
            cases = preview(uploads.receive(actor=actor, workspace=workspace, files=files)).cases
            if not cases or cases[0].content.kind == kind:
                return workspace
            transaction.set_rollback(True)
    held = "one answer" if kind == "pairwise" else "two answers"
    raise Refused(f"This file has {held} in each case, which these criteria don't fit. Choose others.", field="starter")


def begin_with_pulled_cases(*, actor: Actor, workspace: Workspace) -> None:
    if not workspace.syncs.filter(traces__case__isnull=False).exists():
        raise Refused("No case has come from Langfuse or MLflow yet.")
    ensure_set(actor=actor, workspace=workspace, name=SET_NAME, purpose=GoldSet.Purpose.REPRESENTATIVE)


def _free_slug(name: str) -> str:
    stem = slugify(name)[:50] or "my-judge"
    slugs = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(slug for slug in slugs if not Workspace.objects.filter(slug__iexact=slug).exists())


@transaction.atomic
def import_file(*, actor: Actor, upload: Upload, judge: str) -> None:
    """The judge goes live first, so that the labels count towards its certificates too. It decides nothing yet."""
    workspace = upload.workspace
    live = live_judge(workspace)
    # A file that was refused may come back mended, with its judge under another name.
    if judge and not (live and live.name == judge) and may_appoint(workspace):
        known = judges_of(workspace).filter(name=judge).first()
        appoint_first_judge(actor=actor, judge=known or register_judge(actor=actor, workspace=workspace, name=judge))
    uploads.start(actor=actor, workspace=workspace, upload_id=upload.pk, dry_run=False)


@transaction.atomic
def import_assigned(*, actor: Actor, upload: Upload, setup: Setup) -> None:
    """The criteria and the judges come first, so that each score and label is read as it is stored."""
    workspace, chosen = upload.workspace, ImportOptions.model_validate(upload.choices)
    if setup.criteria:
        replace_draft(actor=actor, workspace=workspace, table=setup.criteria)
        publish(actor=actor, workspace=workspace)
    assign(actor=actor, workspace=workspace, assignments=setup.assignments)
    choices = chosen.model_copy(update={"mapping": chosen.mapping | setup.mapping, "skip_partial_labels": True})
    uploads.choose(actor=actor, workspace=workspace, upload_id=upload.pk, choices=choices)
    uploads.start(actor=actor, workspace=workspace, upload_id=upload.pk, dry_run=False)


@transaction.atomic
def claim_next_drawn(*, actor: Actor, checkup: Checkup) -> Seat | None:
    """A seat on the next case by its draw alone. The queue's own order puts hard cases first, which is no sample."""
    rated = Rating.objects.real().filter(review__case=OuterRef("pk"), rater=actor.person)
    return claim_first(actor, checkup.workspace, checkup.unlabelled.filter(~Exists(rated)), "checkup.case_drawn")


def make_report(*, actor: Actor, checkup: Checkup, with_brought_labels: bool = False) -> CalibrationRequest:
    """Freeze the sample as the gold set's next version, and calibrate the judge on it, and each of a team's.

    It grants nothing: the person watched the figures and chose when to stop, which the thresholds don't allow for.
    """
    require(actor, Ability.MANAGE, checkup.workspace)
    case_ids = [*checkup.labels, *(checkup.brought_labels if with_brought_labels else ())]
    if not checkup.judge:
        raise Refused("There is no judge to score yet. Add one under Judges, and make it live.")
    if not case_ids:
        raise Refused("Label some cases first.")
    admission = admit_cases(actor=actor, gold_set=checkup.gold_set, case_ids=case_ids)
    if admission.version is None:
        raise Refused(" ".join(["No labelled case may be used yet.", *admission.advice()]))
    _release_audits(actor, checkup.workspace, case_ids)
    version = admission.version
    for member in checkup.members.values():
        if labelled_for(member, usable_cases(version)):
            request_calibration(actor=actor, judge=member, version=version, may_grant=False)
    return request_calibration(actor=actor, judge=checkup.judge, version=version, may_grant=False)


@transaction.atomic
def _release_audits(actor: Actor, workspace: Workspace, case_ids: Sequence[int]) -> None:
    """The report shows its reader the verdicts on the cases that came labelled, so no audit of those would be blind.

    They leave the sample, whatever their labels say. A cancelled audit that stayed in it would count against the judge.
    """
    untouched = unfinished_reviews(case_ids).filter(kind=Review.Kind.AUDIT, ratings=None)
    drawn = Routing.objects.filter(any_of("case_id", case_ids), audit_review__in=untouched, turn="")
    giving_way(lambda: lock_cases(list(drawn.values_list("case_id", flat=True))))
    if audits := dict(drawn.values_list("case_id", "audit_review_id")):
        cancel_reviews([review for review in audits.values() if review])
        Routing.objects.filter(any_of("case_id", audits)).update(audit_review=None)
        record(actor, "checkup.audits_released", workspace, case_ids=to_ranges(audits))
