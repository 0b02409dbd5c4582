from pydantic import Field

from calibration.stats.certification import Target
from calibration.trust.slices import is_rejection
from judgegov.base.policies.schema import Policy
from review.cases.slices import Slice


class TrustPolicy(Policy):
    """What blind audits must show to certify a slice. A slice that is clearly over the limit goes to people."""

    area = "trust"
    title = "Certification"
    edited_by = "govern"

    error_limit: float = Field(
        0.05,
        ge=0.001,
        le=0.5,
        description="The share of the judge's passes, or of its verdicts on pairs, that may be wrong.",
    )
    rejection_limit: float = Field(
        0.20, ge=0.001, le=0.5, title="Limit for wrong fails", description="The share of its fails that may be wrong."
    )
    confidence: float = Field(0.95, ge=0.8, le=0.999, description="It holds for all declared slices at once.")
    certificate_days: int = Field(
        90, ge=3, le=365, title="Days a certificate lasts", description="Fresh audits renew it in its last third."
    )

    def limit(self, slice_: Slice) -> float:
        return self.rejection_limit if is_rejection(slice_) else self.error_limit

    def target(self, slices: int, slice_: Slice) -> Target:
        return Target(self.limit(slice_), 1 - self.confidence, max(slices, 1))
