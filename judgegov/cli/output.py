"""What commands print: results on stdout, progress on stderr."""

import json
from collections.abc import Mapping
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def show(result: Mapping[str, Any], *, as_json: bool, text: str | None = None) -> None:
    """Print a result as JSON, or for a person: as `text` if given, else as indented `key: value` lines."""
    if as_json:
        click.echo(json.dumps(result, default=_as_json, indent=2, allow_nan=False))
    else:
        click.echo(text if text is not None else "\n".join(_lines(result)))


def _as_json(value: Any) -> Any:
    from django.core.serializers.json import DjangoJSONEncoder  # Not for the commands that start without Django.

    return DjangoJSONEncoder().default(value)


def progress(message: str) -> None:
    click.echo(message, err=True)


def _lines(result: Mapping[str, Any], indent: str = "") -> list[str]:
    lines = []
    for key, value in result.items():
        if isinstance(value, Mapping) and value:
            lines += [f"{indent}{key}:", *_lines(value, indent + "  ")]
        else:
            lines.append(f"{indent}{key}: {_plain(value)}")
    return lines


def _plain(value: Any) -> str:
    if isinstance(value, list | tuple | Mapping):
        return ", ".join(map(_plain, value)) or "none"
    if isinstance(value, float):
        return f"{value:.3f}"
    return "n/a" if value is None else str(value)
