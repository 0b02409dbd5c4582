"""Record again the shapes that Langfuse's own clients give the routes that we use. No server is called.

uv run --no-project --with 'langfuse<4' tests/review/sync/record_langfuse.py 3
uv run --no-project --with langfuse tests/review/sync/record_langfuse.py 4
"""

import inspect
import json
import re
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

# For each route: the client's resource and method, and the types of the answer and of each score that is sent.
ROUTES = {
    "3": {
        "GET projects": ("projects", "get", "Projects", None),
        "GET traces": ("trace", "list", "Traces", None),
        "GET traces/ID": ("trace", "get", "TraceWithFullDetails", None),
        "GET v2/scores": ("score_v_2", "get", "GetScoresResponse", None),
        "POST ingestion": ("ingestion", "batch", "IngestionResponse", "IngestionEvent_ScoreCreate"),
        "DELETE scores/ID": ("score", "delete", None, None),
    },
    "4": {
        "GET projects": ("projects", "get", "Projects", None),
        "GET v2/observations": ("observations", "get_many", "ObservationsV2Response", None),
        "GET v3/scores": ("scores", "get_many", "GetScoresV3Response", None),
        "POST scores": ("scores", "create", "CreateScoreBatchResponse", "CreateScoreRequest"),
        "DELETE scores/ID": ("scores", "delete", None, None),
    },
}


def camel(name):
    return re.sub("_(.)", lambda found: found[1].upper(), name)


def strict(schema):
    """With the names on the wire, no unknown field, and no prose."""
    if isinstance(schema, list):
        return list(map(strict, schema))
    if not isinstance(schema, dict):
        return schema
    kept = {key: strict(value) for key, value in schema.items() if key not in ("description", "title", "discriminator")}
    if "properties" in schema:
        kept["properties"] = {camel(name): strict(each) for name, each in schema["properties"].items()}
        kept |= {"required": list(map(camel, schema.get("required", ()))), "additionalProperties": False}
    return kept


def record(major):
    api = import_module("langfuse.api")
    clients = import_module("langfuse.api.client")
    client = getattr(clients, "FernLangfuse" if major == "3" else "LangfuseAPI")(base_url="http://127.0.0.1")

    def shape(name):
        model = name and getattr(api, name)
        return model and strict(model.schema() if major == "3" else model.model_json_schema())

    routes = {}
    for route, (resource, method, answer, sent) in ROUTES[major].items():
        parameters = inspect.signature(getattr(getattr(client, resource), method)).parameters
        routes[route] = {"query": list(map(camel, parameters)), "answer": shape(answer), "sent": shape(sent)}
    return {"client": version("langfuse"), "routes": routes}


if __name__ == "__main__":
    path = Path(__file__).with_name("recorded") / f"langfuse{sys.argv[1]}.json"
    path.write_text(json.dumps(record(sys.argv[1])) + "\n")
