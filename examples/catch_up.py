"""Act on the decisions that were withdrawn or corrected since the last run.

JUDGEGOV_API=http://127.0.0.1:8000/api/v1/workspaces/W/ JUDGEGOV_TOKEN=... python examples/catch_up.py cursor.txt
"""

import os
import sys
from pathlib import Path

import httpx

api = httpx.Client(
    base_url=os.environ["JUDGEGOV_API"], headers={"Authorization": f"Bearer {os.environ['JUDGEGOV_TOKEN']}"}, timeout=60
)
cursor = Path(sys.argv[1])

while True:
    response = api.get("changes/", params={"after": cursor.read_text().strip()} if cursor.exists() else {})
    if response.is_error:
        sys.exit(response.json()["error"]["message"])
    page = response.json()
    for change in page["changes"]:
        print("publish" if change["outcome"] == "pass" else "withdraw", change["case"], change["cause"])
    # Saved after acting, so a crash repeats a change rather than losing it.
    cursor.write_text(page["cursor"])
    if not page["more"]:
        break
