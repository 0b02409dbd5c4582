from calibration.bias.actions import start_bias_audit
from calibration.bias.report import BiasReport
from judgegov.base.access.roles import OPERATOR
from review.calls.runner import see_through

FAST = {"concurrency": 128, "shadow_rate": 0}


def settled(audit):
    """Do what the workers would, and return the report."""
    see_through(audit.job)
    audit.refresh_from_db()
    return BiasReport(**audit.report)


def audited(judge, kind, version=None, **options):
    return settled(start_bias_audit(actor=OPERATOR, judge=judge, kind=kind, gold_version=version, **options))
