"""The cases that both products get: pairs with one judge's verdict in both orders, repeated with distinct ids."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

Record = dict[str, Any]
REQUEST_SIZE = 10_000
JUDGE = "judge"


@dataclass
class Work:
    pairs: Sequence[Record]

    @classmethod
    def from_files(cls, paths: Sequence[Path], judge: str) -> "Work":
        pairs = [json.loads(line) for path in paths for line in path.read_bytes().splitlines() if line.strip()]
        for pair in pairs:
            pair.pop("labels", None)
            pair["judgments"] = [each | {"judge": JUDGE} for each in pair["judgments"] if each["judge"] == judge]
        return cls(pairs)

    @classmethod
    def generated(cls) -> "Work":
        """About 1.5 KB a pair, three quarters of them hard, in words with a natural spread of frequencies."""
        draw = random.Random(0)
        words = ["".join(parts) for parts in product(["ka", "lo", "min", "ser", "tu", "ve", "dor", "ni"], repeat=4)]
        weights = [1 / rank for rank in range(1, len(words) + 1)]

        def text(length: int) -> str:
            return " ".join(draw.choices(words, weights, k=length))

        def pair(number: int) -> Record:
            verdicts = draw.choices(["aa", "bb", "ab"], [46, 47, 7])[0]
            return {
                "input": text(40),
                "answer_a": text(50),
                "answer_b": text(50),
                "domain": f"domain-{number % 5}",
                "hard_types": ["hard"] if number % 4 else [],
                "judgments": [
                    {"judge": JUDGE, "order": order, "verdict": verdict}
                    for order, verdict in zip(("ab", "ba"), verdicts, strict=True)
                ],
            }

        return cls([pair(number) for number in range(419)])

    def batches(self, start: int, stop: int) -> Iterator[list[Record]]:
        for first in range(start, stop, REQUEST_SIZE):
            numbers = range(first, min(first + REQUEST_SIZE, stop))
            yield [self.pairs[number % len(self.pairs)] | {"id": f"case-{number}"} for number in numbers]

    @property
    def domains(self) -> list[str]:
        return sorted({pair.get("domain", "") for pair in self.pairs} - {""})[:5]

    @property
    def search_words(self) -> list[str]:
        """From the commonest word of the inputs to the rarest, and one that is in no case."""
        counts = Counter(word for pair in self.pairs for word in re.findall(r"[a-z]{5,}", str(pair["input"]).lower()))
        ranked = [word for word, _ in counts.most_common()]
        return [*(ranked[int(share * (len(ranked) - 1))] for share in (0, 0.01, 0.1, 1)), "xylophonist"]
