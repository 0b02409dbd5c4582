import json

from review.cases.parsing import Problem, parse_record
from review.imports.formats.reading import Reading
from review.imports.formats.sources import Options, Source


def source(name, content, encoding=""):
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=1)
    return Source.from_bytes(name, content.encode() if isinstance(content, str) else content, encoding=encoding)


def read(*sources, **options):
    """The records of these files as plain data, and their problems as text."""
    records, problems = [], []
    for row in Reading(sources, Options(**options)):
        parsed = [row] if isinstance(row, Problem) else parse_record(row)
        if isinstance(parsed, list):
            problems += map(str, parsed)
        else:
            records.append(parsed.model_dump(mode="json", exclude_defaults=True))
    return records, problems


def records_in(*sources, **options):
    records, problems = read(*sources, **options)
    assert problems == []
    return records


def refusal(*sources, **options):
    return "\n".join(read(*sources, **options)[1])
