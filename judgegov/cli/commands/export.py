import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from calibration.gold.queries import find_version, latest_versions
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from judgegov.cli.options import workspace_option
from judgegov.cli.output import progress
from review.exports.actions import SUBJECTS, Export, explanation
from review.exports.writing import MEDIA_TYPES


@click.command()
@workspace_option
@click.option("--what", type=click.Choice(SUBJECTS), default="cases", show_default=True, help="What to write.")
@click.option("--gold", metavar="SET", help="Export this gold set, with its gold labels.")
@click.option("--gold-version", type=click.IntRange(min=1), metavar="N", help="Default: the latest.")
@click.option(
    "--format", "file_format", type=click.Choice(list(MEDIA_TYPES)), help="Default: as --output ends, or jsonl."
)
@click.option(
    "--output", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), help="Default: standard output."
)
def command(
    workspace: Workspace,
    what: str,
    gold: str | None,
    gold_version: int | None,
    file_format: str | None,
    output: Path | None,
) -> None:
    """Write cases as records that import again. Cases that may not leave are counted on standard error."""
    output = None if str(output) == "-" else output
    suffix = output.suffix[1:].lower() if output else ""
    file_format = file_format or (suffix if suffix in MEDIA_TYPES else "jsonl")
    if gold_version and not gold:
        raise click.UsageError("--gold-version goes with --gold.")
    if file_format in ("xlsx", "parquet") and not output and sys.stdout.isatty():
        raise click.UsageError("This format can't be shown in a terminal; give --output FILE.")
    version = find_version(workspace, gold, gold_version) if gold else None
    export = Export(actor=OPERATOR, workspace=workspace, what=what, version=version)
    if output:
        _save(export.stream(file_format), output)
    else:
        sys.stdout.buffer.writelines(export.stream(file_format))
        sys.stdout.buffer.flush()
    progress(f"Cases exported: {export.exported:,}.")
    if not (gold or export.exported or export.left_out) and (held := latest_versions(workspace)):
        progress(f"Gold sets are exported with --gold: {', '.join(each.gold_set.name for each in held)}.")
    for cause, count in export.left_out.items():
        progress(f"Left out: {count:,} ({cause.replace('_', ' ')}). {explanation(cause)}")


def _save(chunks: Iterable[bytes], output: Path) -> None:
    """A file appears under its name only once it is whole, so a broken export never passes for a short one."""
    in_place = output.is_symlink() or (output.exists() and not output.is_file())  # Such as /dev/stdout, or a pipe.
    written = output if in_place else output.with_name(f".{output.name}.{os.getpid()}.part")
    try:
        with open(written, "wb", opener=_for_owner_only) as file:
            file.writelines(chunks)
        if not in_place:
            written.replace(output)
    except OSError as error:
        raise Refused(f"{output} can't be written: {error.strerror}.") from error
    finally:
        if not in_place and written.exists():
            written.unlink()


def _for_owner_only(path: str, flags: int) -> int:
    descriptor = os.open(path, flags, 0o600)
    if stat.S_ISREG(os.fstat(descriptor).st_mode):  # One that a link leads to may be there already.
        os.fchmod(descriptor, 0o600)
    return descriptor
