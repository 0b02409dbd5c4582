"""Send answers to judgegov, and publish only those that were decided as passing.

JUDGEGOV_API=http://127.0.0.1:8000/api/v1/workspaces/W/ JUDGEGOV_TOKEN=... python examples/pipeline.py cases.jsonl
"""

import json
import os
import sys
from pathlib import Path

import httpx

api = httpx.Client(
    base_url=os.environ["JUDGEGOV_API"], headers={"Authorization": f"Bearer {os.environ['JUDGEGOV_TOKEN']}"}, timeout=60
)
records = [json.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]

# Sending a record again changes nothing, so running this again picks up what people have decided since.
response = api.post("cases/", json=records)
if response.is_error:
    sys.exit(response.json()["error"]["message"])

for case in response.json()["cases"]:
    if case["status"] != "decided":
        print("hold", case["id"], *case["reasons"])
    else:
        print("publish" if case["outcome"] == "pass" else "reject", case["id"])
