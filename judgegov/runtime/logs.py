"""Log records as JSON lines that hold no case text."""

import logging
import traceback
from typing import Any

from pythonjsonlogger.json import JsonFormatter

# Django attaches the request, with its query string; Celery attaches a failed task's error text.
UNSAFE_EXTRAS = ("request", "data")


class Formatter(JsonFormatter):
    """An exception's message can quote a row or a model's reply, so only its type and frames are logged."""

    def __init__(self) -> None:
        super().__init__(
            "{levelname}{name}{process}{message}",
            style="{",
            rename_fields={"levelname": "level", "name": "logger"},
            timestamp="time",
        )

    def format(self, record: logging.LogRecord) -> str:
        fields = {key: value for key, value in vars(record).items() if key not in UNSAFE_EXTRAS}
        fields.update(args=_without_errors(record.args), exc_info=None, exc_text=None)
        if isinstance(record.msg, BaseException):
            fields["msg"] = type(record.msg).__name__
        if record.exc_info and (error := record.exc_info[1]):
            fields["error"] = f"{type(error).__module__}.{type(error).__qualname__}"
            fields["frames"] = [
                f"{frame.filename}:{frame.lineno} in {frame.name}"
                for frame in traceback.extract_tb(error.__traceback__)
            ]
        return super().format(logging.makeLogRecord(fields))


def _without_errors(arguments: Any) -> Any:
    if not isinstance(arguments, tuple):
        return arguments
    return tuple(type(value).__name__ if isinstance(value, BaseException) else value for value in arguments)
