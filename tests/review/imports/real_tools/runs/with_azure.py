import json
from pathlib import Path

from azure.ai.evaluation import CoherenceEvaluator, F1ScoreEvaluator, evaluate
from scene import ANSWERS, QUESTION, URL

rows = [
    {"query": QUESTION, "response": text, "ground_truth": "No." if name == "off_rule" else text}
    for name, text in ANSWERS.items()
]
Path("data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
model = {"type": "openai", "base_url": URL, "api_key": "none", "model": "gpt-4o"}
evaluators = {"coherence": CoherenceEvaluator(model, threshold=4), "overlap": F1ScoreEvaluator()}
evaluate(data="data.jsonl", evaluators=evaluators, output_path="out/azure.json")
