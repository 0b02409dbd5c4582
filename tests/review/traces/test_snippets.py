import json
import shlex
from unittest.mock import Mock

import pytest

from review.judges.queries import live_judge
from review.traces.snippets import snippets
from tests import builders as b

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("judge", ["", "grounded"])
def test_lines_that_run_unchanged_add_no_judge(judge):
    ws, client = b.workspace(judge=judge), Mock()
    lines = snippets(ws, live_judge(ws))
    exec(lines["program"].partition("\n")[2], {"Client": lambda: client})
    [posted] = json.loads(shlex.split(lines["case"])[0])
    assert client.send.call_args.kwargs == posted
    b.send(ws, [posted])
    assert [each.name for each in ws.judges.all()] == judge.split()
