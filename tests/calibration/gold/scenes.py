from calibration.gold.admission import freeze_imported
from calibration.gold.queries import find_version
from judgegov.base.access.roles import OPERATOR
from review.cases.records import RawRow
from review.imports.actions import import_records
from review.imports.options import ImportOptions
from tests import builders as b


def labelled(id=None, label="pass", reason="", **fields):
    return b.record(id, labels=[{"rater": "one", "verdict": label, "reason": reason}], **fields)


def gold(ws, records, name="set", purpose="stress", **options):
    """Import labelled records as `--gold` does, and return the set's latest version."""

    def freeze(result):
        freeze_imported(actor=OPERATOR, workspace=ws, name=name, purpose=purpose, case_ids=result.case_ids)

    options = ImportOptions(origin="gold", **(options if "public" in options else {"rights": ["gold"], **options}))
    rows = (RawRow(f"record {number}", data) for number, data in enumerate(records, 1))
    import_records(rows, actor=OPERATOR, workspace=ws, options=options, before_commit=freeze)
    return find_version(ws, name)


def members(version):
    return dict(version.cases.values_list("case__external_id", "verdict"))
