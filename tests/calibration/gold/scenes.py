from calibration.gold.queries import find_version
from tests import builders as b


def labelled(id=None, label="pass", reason="", **fields):
    return b.record(id, labels=[{"rater": "one", "verdict": label, "reason": reason}], **fields)


def gold(ws, records, name="set", purpose="stress", **options):
    """Import labelled records as `--gold` does, and return the set's latest version."""
    rights = {} if "public" in options else {"rights": ["gold"]}
    b.send(ws, records, gold=name, purpose=purpose, **(rights | options))
    return find_version(ws, name)


def members(version):
    return dict(version.cases.values_list("case__external_id", "verdict"))
