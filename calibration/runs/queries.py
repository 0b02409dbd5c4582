from django.db.models import Count, Q, QuerySet

from calibration.gold.models import GoldVersion
from calibration.gold.queries import latest_versions
from calibration.runs.models import COMPARED, Calibration, CalibrationRequest
from calibration.runs.observing import observe_gold
from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current, current_version
from review.authority.policy import PromotionPolicy
from review.judges.models import Judge


def calibrations_of(workspace: Workspace) -> QuerySet[Calibration]:
    """Newest first. Their cases are read only when asked for."""
    related = ("workspace", "judge__state", "baseline", "gold_version__gold_set", "created_by")
    return Calibration.objects.filter(workspace=workspace).select_related(*related).defer("observed").order_by("-id")


def latest_calibration(judge: Judge, version: GoldVersion) -> Calibration | None:
    """On any version of that version's set."""
    own = calibrations_of(judge.workspace).filter(judge=judge, gold_version__gold_set=version.gold_set_id)
    return own.exclude(mode=COMPARED).first()


def required_versions(workspace: Workspace) -> dict[str, GoldVersion | None]:
    """The latest version of each set that a judge must pass, by name. None where a named set has none."""
    versions = {version.gold_set.name: version for version in latest_versions(workspace)}
    return {name: versions.get(name) for name in current(workspace, PromotionPolicy).gold_sets or versions}


def is_current(calibration: Calibration, version: GoldVersion) -> bool:
    """Whether calibrating on `version` now would rest on the same baseline, limits, cases and judgments."""
    policy_version = current_version(calibration.workspace, PromotionPolicy)[1]
    return observe_gold(calibration.judge, version, policy_version).evidence == calibration.evidence


def candidates_tried(version: GoldVersion) -> list[int]:
    """Judge ids, in order of their first attempt. A sealed set counts across its versions."""
    attempts = CalibrationRequest.objects.filter(is_attempt=True, gold_version__gold_set=version.gold_set_id)
    if not version.gold_set.is_sealed:
        attempts = attempts.filter(gold_version=version)
    return list(dict.fromkeys(attempts.order_by("id").values_list("judge_id", flat=True)))


def rated_once(version: GoldVersion) -> int:
    """How many of a version's labels rest on a single person."""
    gave_verdict = Q(resolution__review__ratings__verdict__isnull=False)
    raters = Count("resolution__review__ratings__rater_name", distinct=True, filter=gave_verdict)
    return version.cases.values("pk").annotate(raters=raters).filter(raters__lte=1).count()


def waiting_requests() -> QuerySet[CalibrationRequest]:
    return CalibrationRequest.objects.filter(calibration=None).select_related("judge", "gold_version__gold_set")
