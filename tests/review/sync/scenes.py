import pytest

from judgegov.base.access.roles import OPERATOR
from review.sync.actions import add_sync, change_sync, run_now
from review.sync.inputs import NewSync, SyncChoices

# For what no tool does in a way of its own.
one_tool = pytest.mark.parametrize("tool", ["mlflow"], indirect=True)


def address_of(tool):
    return {"name": "tool", "tool": tool.tool, "url": tool.url, "project": tool.project, "key_variable": "TOOL_KEY"}


def connect(ws, tool, **choices):
    return add_sync(actor=OPERATOR, workspace=ws, new=NewSync(**address_of(tool) | choices))


def change(sync, **choices):
    return change_sync(actor=OPERATOR, sync=sync, choices=SyncChoices(**choices))


def run(sync):
    """The counts that are not zero."""
    return run_now(actor=OPERATOR, sync=sync).model_dump(exclude_defaults=True)
