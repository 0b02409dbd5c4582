import json

from click.testing import CliRunner

from judgegov.cli.commands import export, import_


def run_import(ws, *arguments, **options):
    arguments = [*map(str, arguments), "--workspace", ws.slug]
    return CliRunner().invoke(import_.command, arguments, catch_exceptions=False, **options)


def run_export(ws, *arguments):
    return CliRunner().invoke(export.command, ["--workspace", ws.slug, *map(str, arguments)], catch_exceptions=False)


def exported(ws, *arguments):
    return [json.loads(line) for line in run_export(ws, *arguments).stdout_bytes.splitlines()]


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)
