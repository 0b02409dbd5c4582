"""What counts as a word, for the index and for a query.

Chinese, Japanese, Thai and their neighbours put no spaces between words, and Korean joins particles to them. There,
each two letters that follow each other count as a word.
"""

import re

from review.cases.content import PARTS

UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0002fa1f"
)
_RUN = re.compile(f"[{UNSPACED}]+")

# A tsvector holds at most 1 MB, so only the start of a very long text is read, with its sources last.
_TEXT = f"""SELECT left(string_agg(piece #>> '{{}}', ' '), 150000) AS whole FROM jsonb_path_query(
    jsonb_build_array({", ".join(sorted(PARTS, key=lambda name: name == "context"))}),
    'strict $.** ? (@.type() == "string" && !(@ starts with "data:"))') piece"""
# With a space between two copies of each letter, "abc" becomes "a ab bc c".
_PAIRS = rf"""array_to_tsvector(array_remove(string_to_array(regexp_replace(
    left(regexp_replace(whole, '[^{UNSPACED}]+', ' ', 'g'), 90000), '[^ ]', '\& \&', 'g'), ' '), ''))"""
# The words of the row of `cases_casetext` that the statement around it is at. The ORM has no set-returning functions.
WORDS = f"""(
    SELECT CASE WHEN whole ~ '[{UNSPACED}]'
        THEN strip(to_tsvector('simple', regexp_replace(whole, '[{UNSPACED}]+', ' ', 'g'))) || {_PAIRS}
        ELSE strip(to_tsvector('simple', whole)) END
    FROM ({_TEXT}) joined)"""
ASKED = "(plainto_tsquery('simple', %(spaced)s) && %(pairs)s::tsquery)"


def parameters(query: str) -> dict[str, str]:
    """For `ASKED`."""
    pairs = [f"'{run[at : at + 2]}'" for run in _RUN.findall(query) for at in range(len(run) - 1)]
    letters = [f"'{run}':*" for run in _RUN.findall(query) if len(run) == 1]
    return {"spaced": _RUN.sub(" ", query), "pairs": " & ".join([*pairs, *letters])}


def phrases(query: str) -> list[str]:
    """What must also stand in the text as it is, since its pairs could lie apart."""
    return [run for run in _RUN.findall(query) if len(run) > 2]
