"""Tool definitions, folded: all of them above a conversation, and each under the calls that it is checked against."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString

REPEATED_CHARACTERS = 300_000  # On one page. Past that, a definition is in the list alone.
_FOLD = '<details class="definitions {}"><summary>{}</summary>{}</details>'


class Definitions:
    def __init__(self, tools: Iterable[Mapping[str, Any]] = ()) -> None:
        by_name = defaultdict(list)  # Two agents in one run may each have a tool of the same name.
        for tool in tools:
            by_name[tool["function"]["name"]].append(_shown(tool["function"]))
        self._by_name = {name: SafeString("".join(own)) for name, own in by_name.items()}
        self._room = REPEATED_CHARACTERS

    def listed(self) -> SafeString:
        body = SafeString("".join(self._by_name.values()))
        return format_html(_FOLD, "all", f"Tools offered · {len(self._by_name)}", body) if body else body

    def beside_call(self, name: str) -> SafeString:
        if not 0 < len(body := self._by_name.get(name, "")) <= self._room:
            return SafeString()
        self._room -= len(body)
        return format_html(_FOLD, "own", "Definition", body)


def _shown(tool: Mapping[str, Any]) -> SafeString:
    heading = format_html('<p dir="auto"><code>{}</code> {}</p>', tool["name"], tool.get("description", ""))
    if "parameters" not in tool:
        return heading
    return format_html("{}<pre>{}</pre>", heading, json.dumps(tool["parameters"], ensure_ascii=False, indent=2))
