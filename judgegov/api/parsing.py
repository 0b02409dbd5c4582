from typing import Any, TypeVar

import orjson
from django.conf import settings
from pydantic import BaseModel
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser
from rest_framework.request import Request

Body = TypeVar("Body", bound=BaseModel)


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
            return orjson.loads(body)
        except orjson.JSONDecodeError as error:
            raise ParseError(f"The body is not valid JSON: {error}") from error


def parse(request: Request, model: type[Body], over: Body | None = None) -> Body:
    """The request's body as a pydantic model, with `over` filling in what it leaves out. A bad one gives 400."""
    body = request.data or {}
    return model.model_validate({**over.model_dump(), **body} if over and isinstance(body, dict) else body)
