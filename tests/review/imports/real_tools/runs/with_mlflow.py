import json
from pathlib import Path

import mlflow
from mlflow.entities import AssessmentSource
from mlflow.genai.scorers import Guidelines, scorer
from scene import ANSWERS, FORBIDDEN, QUESTION


@scorer
def rule(outputs):
    return FORBIDDEN not in outputs


mlflow.set_tracking_uri("sqlite:///mlflow.db")
mlflow.set_experiment("shop")
data = [
    {"inputs": {"question": QUESTION}, "outputs": text, "expectations": {"expected_response": "Two hours are free."}}
    | {"tags": {"team": "shop"}}
    for text in ANSWERS.values()
]
honest = Guidelines(name="honest", guidelines="It invents nothing.", model="openai:/gpt-4o")
result = mlflow.genai.evaluate(data=data, scorers=[honest, rule])
result.result_df.to_csv("out/mlflow-results.csv", index=False)

traces = mlflow.search_traces(return_type="list")
wrong = next(trace for trace in traces if ANSWERS["middling"] in trace.data.response)
verdict = next(each for each in wrong.info.assessments if each.name == "honest")
reviewer = AssessmentSource(source_type="HUMAN", source_id="reviewer")
mlflow.override_feedback(trace_id=wrong.info.trace_id, assessment_id=verdict.assessment_id, value="no", source=reviewer)
traces = mlflow.search_traces(return_type="list")
Path("out/mlflow-traces.jsonl").write_text("".join(json.dumps(trace.to_dict()) + "\n" for trace in traces))
mlflow.search_traces().to_csv("out/mlflow-traces.csv", index=False)
