import json

import pytest

from review.cases.media.models import StoredMedium
from review.cases.models import Case
from tests import files as f
from tests.review.traces.app import close
from tests.spans import span

pytestmark = pytest.mark.django_db


def test_a_trace_brings_its_images_and_documents_whole_though_they_outweigh_the_limit_on_text(app):
    large = [f.image((n, 0, 0), (1000, 1000), compress_level=0) for n in range(3)]
    handbook, screenshot = f.pdf("Returns take 30 days."), f.image("red")
    blobs = [
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": f.encoded(each)} for each in large
    ]
    blobs.append({"type": "blob", "mime_type": "application/pdf", "content": f.encoded(handbook)})
    result = {"type": "tool_call_response", "id": "1", "response": {"screenshot": f.url(screenshot)}}
    call = {"role": "assistant", "parts": [{"type": "tool_call", "id": "1", "name": "look", "arguments": {}}]}
    found = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(
            [{"role": "user", "parts": blobs}, call, {"role": "tool", "parts": [result]}]
        ),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": "Red."}]}]),
    }
    assert app.send(span(1, 1, None, found)).json() == {}
    close(601)
    assert set(StoredMedium.objects.values_list("digest", flat=True)) == set(
        map(f.digest, [*large, handbook, screenshot])
    )
    assert Case.objects.values_list("has_media", "is_partial").get() == (True, False)
