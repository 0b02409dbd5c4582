"""Regular expressions that users write. RE2 matches in linear time, so none of them can hang a worker."""

from functools import lru_cache
from typing import Annotated, Any

import re2
from pydantic import AfterValidator, StringConstraints

MAX_PATTERN_LENGTH = 1000


@lru_cache(maxsize=512)
def compiled(pattern: str) -> Any:
    """The pattern, ready to match without regard to case. Raises ValueError with the cause if it is malformed."""
    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode()
        raise ValueError(
            f"not a usable pattern ({cause}); look-arounds and back-references are not supported"
        ) from None


def checked(pattern: str) -> str:
    if compiled(pattern).search(""):
        raise ValueError("this pattern matches empty text, so it would match every case")
    return pattern


Pattern = Annotated[str, StringConstraints(max_length=MAX_PATTERN_LENGTH), AfterValidator(checked)]
