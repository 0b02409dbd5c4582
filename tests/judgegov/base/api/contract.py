"""Keeps the API's promise: a program written against docs/openapi.json goes on working.

`python -m tests.judgegov.base.api.contract` brings that file up to date, unless that would break the promise.
"""

import json
import os
import sys
from pathlib import Path

PROMISED = Path(__file__).parents[4] / "docs" / "openapi.json"


def breaks(old, new):
    """Each way in which `new` fails a program written against `old`."""
    found = []
    for route, methods in old["paths"].items():
        for method, before in methods.items():
            where, after = f"{method.upper()} {route}", new["paths"].get(route, {}).get(method)
            if after is None:
                found.append(f"{where} is gone")
                continue
            sent, accepted = _flatten(old, _request(before)), _flatten(new, _request(after))
            found += [f"{where} no longer accepts {fact}" for fact in sent - accepted if not fact.endswith("required")]
            found += [
                f"{where} has {fact}"
                for fact in accepted - sent
                if fact.endswith("required") and f"{fact.rpartition('.')[0]} object" in sent
            ]
            if roles := set(before.get("x-roles", ())) - set(after.get("x-roles", ())):
                found.append(f"{where} is closed to {sorted(roles)}")
            read, given = _flatten(old, _answers(before)), _flatten(new, _answers(after))
            found += [f"{where} no longer gives {fact}" for fact in read - given]
            known = {fact.split()[0] for fact in read}
            found += [
                f"{where} may give {fact}"
                for fact in given - read
                if fact.endswith(" null") and fact.split()[0] in known
            ]
    return sorted(found)


def _request(operation):
    parameters = operation.get("parameters", [])
    required = [each["name"] for each in parameters if each.get("required")]
    properties = {each["name"]: each["schema"] for each in parameters} | _bodies(operation.get("requestBody", {}))
    return {"type": "object", "properties": properties, "required": required}


def _answers(operation):
    return {"properties": {code: {"properties": _bodies(answer)} for code, answer in operation["responses"].items()}}


def _bodies(message):
    return {kind: media.get("schema", {}) for kind, media in message.get("content", {}).items()}


def _flatten(document, schema, path="$", within=()):
    """A schema as facts such as "$.cases[].id string"."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return (
            set()
            if name in within
            else _flatten(document, document["components"]["schemas"][name], path, (*within, name))
        )
    kinds = schema.get("type", [])
    facts = {path, *(f"{path} {kind}" for kind in ([kinds] if isinstance(kinds, str) else kinds))}
    facts |= {f"{path} ={value}" for value in schema.get("enum", ())}
    facts |= {f"{path}.{name} required" for name in schema.get("required", ())}
    children = [(path, option) for key in ("anyOf", "oneOf", "allOf") for option in schema.get(key, ())]
    children += [(f"{path}.{name}", field) for name, field in schema.get("properties", {}).items()]
    children += [(f"{path}[]", schema["items"])] if "items" in schema else []
    return facts.union(*(_flatten(document, child, place, within) for place, child in children))


def served():
    from judgegov.base.api.reference import openapi

    return json.loads(json.dumps(openapi(), default=str))


if __name__ == "__main__":
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    if PROMISED.exists() and (broken := breaks(json.loads(PROMISED.read_text()), served())):
        sys.exit("\n".join(broken))
    PROMISED.write_text(json.dumps(served(), indent=1, ensure_ascii=False) + "\n")
