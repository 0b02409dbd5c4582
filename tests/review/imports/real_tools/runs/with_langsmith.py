"""LangSmith's server is not run. Its client's types check and write the runs and their feedback."""

import uuid
from pathlib import Path

from langsmith.schemas import Feedback, Run
from scene import ANSWERS, QUESTION

AT = "2026-03-01T10:00:00Z"
runs, feedback = [], []
for number, (name, text) in enumerate(list(ANSWERS.items())[:4], start=1):
    key = uuid.UUID(int=number)
    said = {"inputs": {"question": QUESTION}, "outputs": {"answer": text}, "tags": ["shop"]}
    runs.append(Run(id=key, trace_id=key, name=name, run_type="chain", start_time=AT, **said))
    about = {"id": key, "run_id": key, "trace_id": key, "created_at": AT, "modified_at": AT}
    score = None if name == "broken" else name != "bad"
    feedback.append(Feedback(key="correct", score=score, feedback_source={"type": "model"}, **about))
for file, items in (("runs", runs), ("feedback", feedback)):
    Path(f"out/langsmith-{file}.jsonl").write_text("".join(item.model_dump_json() + "\n" for item in items))
