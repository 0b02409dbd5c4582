"""The tools. Each is one subclass of `Source`, named here."""

from review.sync.sources.base import Source
from review.sync.sources.langfuse import Langfuse
from review.sync.sources.mlflow import MLflow

SOURCES: dict[str, type[Source]] = {"langfuse": Langfuse, "mlflow": MLflow}
