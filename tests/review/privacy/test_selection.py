import pytest

from review.privacy.selection import Selection, select
from tests import builders as b

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("asked", "same", "other"),
    [
        ("jo@example.com", ["Jo@Example.com", "jo@example.com ", ["x", "JO@EXAMPLE.COM"]], ["mojo@example.com", None]),
        ("Åsa Öberg", ["ÅSA ÖBERG", "åsa öberg"], ["Åsa", {"Åsa Öberg": 1}]),
        ("42", [42, "42", [42]], [420]),
        ("0015000000Gv7qJ", ["0015000000Gv7qJ"], ["0015000000Gv7Qj"]),
    ],
)
def test_a_metadata_value_finds_every_spelling_of_one_person_and_nobody_else(asked, same, other):
    ws = b.workspace()
    b.send(ws, [b.record(str(at), metadata={"user": {"id": value}}) for at, value in enumerate([*same, *other])])
    found = select(ws, Selection(metadata_key="user.id", metadata_value=asked))
    assert sorted(int(case.external_id) for case in found) == list(range(len(same)))
