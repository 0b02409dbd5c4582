from django.db import models


class Reason(models.TextChoices):
    """Why a case goes to people."""

    REVERSAL_DISAGREEMENT = "reversal_disagreement", "The verdict changed with the order"
    UNSTABLE = "unstable", "The verdict changed between repeats"
    JUDGE_DISAGREEMENT = "judge_disagreement", "A panel judge disagreed"
    LOW_CRITICAL_SCORE = "low_critical_score", "A critical criterion scored low"
    HARD_TYPE = "hard_type", "Known hard type"
    INSUFFICIENT_GROUNDING = "insufficient_grounding", "The verdict lacks grounding"
    SAME_LINEAGE = "same_lineage", "The judge and the answer come from one model family"
    HIGH_RISK = "high_risk", "The verdict is probably wrong"
    UNSURE = "unsure", "No stage of the cascade was sure"
    NO_VERDICT = "no_verdict", "No usable verdict"
    ORDER_UNTESTED = "order_untested", "Judged in one order only"
    UNSEEN_MEDIA = "unseen_media", "It holds an image or another medium"
    PARTIAL_TRACE = "partial_trace", "Its trace did not arrive whole"
    FAILED_AT_SOURCE = "failed_at_source", "A check failed it before it was imported"
    OWN_RULE = "own_rule", "It meets one of your own rules"
    NO_AUTHORITY = "no_authority", "The judge may not decide it alone"


ONLY_AUTHORITY = [Reason.NO_AUTHORITY.value]
# These say nothing against the verdict itself, so an owner may route such cases again after an outage.
OUTAGE_REASONS = (Reason.NO_AUTHORITY, Reason.NO_VERDICT, Reason.ORDER_UNTESTED)
WANT_OF_A_VERDICT = (Reason.NO_VERDICT, Reason.ORDER_UNTESTED, Reason.HIGH_RISK)
# Where a workspace only watches, a case goes to people for these reasons and no others.
EVEN_WHEN_WATCHING: tuple[Reason, ...] = (Reason.OWN_RULE,)
