"""Langfuse's server is not run. Its client's types check and write what the present API answers."""

from pathlib import Path

from langfuse.api import GetScoresV3Response, ObservationsV2Response
from langfuse.api.core.pydantic_utilities import parse_obj_as
from scene import ANSWERS, QUESTION

AT = "2026-03-01T10:00:00Z"
steps, scores = [], []
for name, text in list(ANSWERS.items())[:3]:
    step = {"traceId": name, "startTime": AT, "projectId": "p", "input": QUESTION, "output": text, "tags": ["shop"]}
    step |= dict.fromkeys(("modelId", "inputPrice", "outputPrice", "totalPrice"))
    steps.append(step | {"id": f"{name}-root", "type": "SPAN", "parentObservationId": None})
    steps.append(step | {"id": f"{name}-call", "type": "GENERATION", "parentObservationId": f"{name}-root"})
    score = {"projectId": "p", "source": "EVAL", "timestamp": AT, "createdAt": AT, "updatedAt": AT}
    score |= {"environment": "default", "id": name}
    whole, call = {"kind": "trace", "id": name}, {"kind": "observation", "id": f"{name}-call"}
    word = "hallucinated" if name == "middling" else "factual"
    scores.append(score | {"name": "correct", "dataType": "BOOLEAN", "value": name != "bad", "subject": whole})
    scores.append(score | {"name": "facts", "dataType": "CATEGORICAL", "value": word, "subject": call})
for file, answer in (
    ("observations", parse_obj_as(ObservationsV2Response, {"data": steps, "meta": {}})),
    ("scores", parse_obj_as(GetScoresV3Response, {"data": scores, "meta": {"limit": 50}})),
):
    Path(f"out/langfuse-{file}.json").write_text(answer.json())
