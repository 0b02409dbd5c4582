from pydantic import BaseModel


class ImportedGold(BaseModel):
    id: int
    name: str
    version: int | None
    admitted: int
    refused: dict[str, int]
    advice: list[str]


class ImportOutcome(BaseModel):
    """What an import added or, in a dry run, would add."""

    records: int
    new_cases: int
    new_judgments: int
    new_labels: int
    erased: int
    gold: ImportedGold | None = None
