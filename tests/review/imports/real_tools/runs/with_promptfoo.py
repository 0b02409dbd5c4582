import json
import subprocess
from pathlib import Path

from scene import ANSWERS, FORBIDDEN, QUESTION

rubric = {"type": "llm-rubric", "value": "It invents nothing."}
rule = {"type": "not-contains", "value": FORBIDDEN}
tests = [(name, text, {"assert": [rubric, rule]}) for name, text in ANSWERS.items()]
tests += [
    ("test_threshold", ANSWERS["middling"], {"assert": [rubric], "threshold": 0.9}),
    ("check_threshold", ANSWERS["middling"], {"assert": [rubric | {"threshold": 0.9}]}),
    ("set_threshold", ANSWERS["middling"], {"assert": [{"type": "assert-set", "threshold": 0.9, "assert": [rubric]}]}),
    ("outvoted", ANSWERS["off_rule"], {"assert": [rubric, rule], "threshold": 0.4}),
    ("negated_broken", ANSWERS["broken"], {"assert": [rubric | {"type": "not-llm-rubric"}]}),
    ("negated_relevance", ANSWERS["broken"], {"assert": [{"type": "not-answer-relevance", "threshold": 0.5}]}),
]
config = {
    "prompts": ["{{question}}"],
    "providers": [{"id": "echo", "label": "shop-bot"}],
    "defaultTest": {"options": {"provider": "openai:chat:gpt-4o", "transform": "context.vars.reply"}},
    "tests": [
        {"description": name, "vars": {"question": QUESTION, "reply": text}, "metadata": {"tags": ["shop"]}} | checks
        for name, text, checks in tests
    ],
}
Path("config.json").write_text(json.dumps(config))
outputs = ["out/promptfoo.json", "out/promptfoo.csv"]
subprocess.run(["promptfoo", "eval", "-c", "config.json", "--no-cache", "--no-table", "-o", *outputs], check=False)
