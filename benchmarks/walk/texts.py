"""Generated chats."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import Any

JUDGES = ("live", "better", "twin", "fourth")
TURNS, SENTENCES_A_TURN, WORDS_A_SENTENCE = 10, 20, 14
# The letters of each script's words, and what stands between them.
LATIN, CHINESE = ("etaoinshrdlucm", " "), ("".join(map(chr, range(0x4E00, 0x5600))), "")
THAI = ("".join(map(chr, range(0x0E01, 0x0E2F))), "")


def sentences(script: tuple[str, str]) -> list[str]:
    """In words of which few are common and most are rare."""
    (letters, gap), chance = script, random.Random(0)
    words = ["".join(chance.choices(letters, k=chance.randint(2, 10 if gap else 3))) for _ in range(20_000)]
    ranks = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return [gap.join(chance.choices(words, cum_weights=ranks, k=WORDS_A_SENTENCE)) + "." for _ in range(20_000)]


def chats(start: int, count: int) -> Iterator[dict[str, Any]]:
    """About 20 KB each, over eight weeks. One in twenty is in Chinese, and one in twenty in Thai."""
    chance, texts = random.Random(start), [*[sentences(LATIN)] * 18, sentences(CHINESE), sentences(THAI)]
    for number in range(start, start + count):
        turns = [" ".join(chance.choices(texts[number % 20], k=SENTENCES_A_TURN)) for _ in range(TURNS)]
        truth = "pass" if number % 5 else "fail"
        yield {
            "id": f"chat-{truth}-{number}",
            "messages": [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(turns)],
            "domain": chance.choice(["billing", "cards", "loans", "legal"]),
            "release": chance.choice(["r1", "r2"]),
            "hard_types": ["long"] * (number % 7 == 0),
            "created_at": (datetime.now(UTC) - timedelta(days=56 * chance.random())).isoformat(),
            "metadata": {"plan": chance.choice(["free", "team", "enterprise"])},
            "judgments": [{"judge": judge, "verdict": truth, "confidence": chance.uniform(0.5, 1)} for judge in JUDGES],
        }
