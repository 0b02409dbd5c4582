"""The tools that a model was offered. Every vendor's definition is read into the OpenAI chat shape."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from review.cases.messages import Json

MAX_TOOLS = 1000
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_NO_SETTINGS = ("type", "name", "description", "strict")


class Definition(TypedDict):
    name: str
    description: NotRequired[str]
    parameters: NotRequired[Any]


class Tool(TypedDict):
    type: Literal["function"]
    function: Definition


def read_tool(item: Any) -> Json:
    """A vendor's own tool, such as a web search, goes by its type, and its settings stand for its parameters."""
    found = item.get("function") or item.get("custom") or item if isinstance(item, dict) else None
    if not (isinstance(found, dict) and isinstance(name := found.get("name") or found.get("type"), str) and name):
        raise ValueError("a tool must be an object with a name")
    settings = {key: value for key, value in found.items() if key not in _NO_SETTINGS and value}
    schema = next((found[key] for key in _SCHEMA_KEYS if key in found), settings)
    about = {"description": str(found.get("description") or ""), "parameters": schema}
    return {"type": "function", "function": {"name": name, **{key: value for key, value in about.items() if value}}}
