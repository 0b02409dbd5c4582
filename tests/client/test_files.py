import pytest
from judgegov_client import Client

from judgegov.base.access.tokens import create_token
from review.cases.media.models import StoredMedium
from tests import builders as b
from tests import files as f


@pytest.mark.django_db(transaction=True)
def test_a_file_is_sent_from_a_path_or_from_bytes(live_server, tmp_path):
    app = b.member(ws := b.workspace(), "admin")
    (path := tmp_path / "handbook.pdf").write_bytes(f.pdf("Returns take 30 days."))
    asked = f.asking({"type": "image_url", "image_url": {"url": f.image()}})
    token = create_token(actor=app, user=app.user, name="app")
    with Client(f"{live_server.url}/api/v1/workspaces/{ws}/", token) as client:
        client.send(input=asked, context=[{"file": path}], answer="30 days.")
        assert client.flush()
    assert {bytes(each.content) for each in StoredMedium.objects.all()} == {path.read_bytes(), f.image()}
