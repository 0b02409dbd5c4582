import pytest

from tests.review.sync import stand_ins

TOOLS = {
    "mlflow": stand_ins.MLflow,
    "langfuse3": lambda: stand_ins.Langfuse(3),
    "langfuse4": lambda: stand_ins.Langfuse(4),
}


@pytest.fixture
def waits(monkeypatch):
    """The pauses between tries, which take no time."""
    monkeypatch.setattr("review.sync.connection.sleep", (asked := []).append)
    return asked


@pytest.fixture(params=TOOLS)
def tool(request, monkeypatch, waits):
    monkeypatch.setenv("TOOL_KEY", stand_ins.KEY)
    monkeypatch.setenv("JUDGEGOV_JUDGE_KEYS", "TOOL_KEY@127.0.0.1")
    with TOOLS[request.param]() as started:
        yield started
