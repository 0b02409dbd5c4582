"""Reading a request's body, and what many bodies and answers share."""

from typing import Annotated, Any

import orjson
from django.conf import settings
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser

from judgegov.base import exact_json

JudgeName = Annotated[str, Field(max_length=200, description="A judge's name.")]
Statement = Annotated[str, Field(min_length=1, max_length=4000, description="Kept for good: quote no case text.")]
Username = Annotated[str, BeforeValidator(str)]
Id = Annotated[int, Field(ge=1, lt=2**63)]


class JSONParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise ParseError(f"The body is over {limit // 2**20} MB. Send it in smaller parts.")
        if b"\\u0000" in body and b"\\u0000" in body.replace(b"\\\\", b""):
            raise ParseError("Text can't contain the NUL character.")
        try:
            return exact_json.loads(body)
        except orjson.JSONDecodeError as error:
            raise ParseError(f"The body is not valid JSON: {error}") from error


def over(stored: dict[str, Any], changes: Any) -> Any:
    """A PATCH's body, with what it leaves out filled in. One that is no object is left for its model to refuse."""
    return stored | changes if isinstance(changes, dict) else changes


# An answer that is read off a row. A docstring would reach the API's description.
class Shown(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class NamedJudge(BaseModel):
    judge: JudgeName


class StatedReason(BaseModel):
    reason: Statement
