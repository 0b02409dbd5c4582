"""Reading a request's body, and the fields that many bodies share."""

from typing import Annotated, Any, TypeVar

import orjson
from django.conf import settings
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser
from rest_framework.request import Request

from judgegov.base import exact_json

Parsed = TypeVar("Parsed", bound=BaseModel)
JudgeName = Annotated[str, Field(max_length=200, description="A judge's name.")]
Statement = Annotated[str, Field(min_length=1, max_length=4000, description="Kept for good: quote no case text.")]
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


def parse(request: Request, model: type[Parsed], over: Parsed | None = None) -> Parsed:
    """The request's body as a pydantic model, with `over` filling in what it leaves out. A bad one gives 400."""
    body = {} if request.data in (None, {}) else request.data
    whole = {**over.model_dump(), **body} if over and isinstance(body, dict) else body
    return model.model_validate(whole, extra="forbid")


# Request fields that the governance routes share.


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NamedJudge(Body):
    judge: JudgeName


class StatedReason(Body):
    reason: Statement
