from mimetypes import guess_extension
from pathlib import Path

import click
from django.utils import timezone

from judgegov.base.access.roles import OPERATOR, get_workspace
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from review.cases.media.models import MediumUse
from review.cases.media.references import ORIGINAL
from review.cases.models import readable
from review.cases.queries import find_case


@click.command()
@click.argument("case")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--workspace", required=True, metavar="W")
def command(case: str, folder: Path, workspace: str) -> None:
    """Write a case's files to FOLDER where they are kept with their location and camera data."""
    found = find_case(get_workspace(OPERATOR, workspace), case)
    uses = MediumUse.stored.filter(readable(timezone.now(), "case__"), case=found, case__sealed=False)
    if not (files := [use.medium for use in uses.filter(medium__kind=ORIGINAL).select_related("medium")]):
        raise click.ClickException("That case has no such file, or its text is gone or sealed.")
    record(OPERATOR, "cases.exported", found.workspace, what="originals", case_ids=to_ranges([found.pk]))
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        (path := folder / f"{file.digest}{guess_extension(file.media_type) or ''}").write_bytes(file.content)
        click.echo(path)
