"""A case with its files put into words: for a judge, for finding quotes, and where a file may not leave."""

from collections.abc import Callable, Mapping
from typing import Any

from review.cases.content import Content, attachment
from review.cases.media.references import REFERENCE, Shelf, digest_in
from review.cases.messages import MEDIA


def read_out(content: Content, shelf: Shelf) -> Content:
    """Each PDF's text stands beside it."""
    texts = {digest: kept.text for digest, kept in shelf.items() if kept.pages}
    return _with_words(content, texts, keeps_files=True) if texts else content


def in_words(content: Content, words: Mapping[str, str]) -> Content:
    """These words, by digest, stand in the place of their files."""
    return _with_words(content, words, keeps_files=False)


def _with_words(content: Content, words: Mapping[str, str], *, keeps_files: bool) -> Content:
    def text(written: str) -> str:
        def replaced(found: Any) -> str:
            return f"{found[0] if keeps_files else ''}\n{words[found[2]]}" if found[2] in words else found[0]

        return REFERENCE.sub(replaced, written)

    def part(given: dict[str, Any]) -> list[dict[str, Any]]:
        if (kind := given["type"]) not in MEDIA:
            return [{**given, kind: text(given[kind])}]
        if (digest := digest_in(attachment(kind, given[kind]).address)) not in words:
            return [given]
        return [*[given] * keeps_files, {"type": "text", "text": words[digest]}]

    def message(given: dict[str, Any]) -> dict[str, Any]:
        if isinstance(said := given.get("content"), list):
            return {**given, "content": [new for each in said for new in part(each)]}
        return {**given, "content": text(said)} if said else given

    def source(given: Any) -> Any:
        if isinstance(given, str):
            return text(given)
        own = {key: text(value) if key == "text" else value for key, value in given.items()}
        if (digest := digest_in(own.get("file", ""))) not in words:
            return own
        if not keeps_files:
            del own["file"]
        return own | {"text": "\n\n".join(filter(None, [own.get("text"), words[digest]]))}

    def each_of(value: Any, change: Callable[[Any], Any]) -> Any:
        return list(map(change, value)) if isinstance(value, list) else value and text(value)

    turns = {name: each_of(getattr(content, name), message) for name in ("input", "answer_a", "answer_b", "reference")}
    return content._replace(**turns, context=each_of(content.context, source))
