import pytest
from allauth.account.models import EmailAddress

from judgegov.base.access.invitations import invite
from judgegov.base.access.models import User
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from judgegov.workspaces.actions import change_active
from tests import builders as b

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("address", ["Leaver@example.com", "second@example.com"])
def test_a_deactivated_person_cannot_join_again_by_an_invitation_to_their_address(client, address):
    ws, other = b.workspace(), b.workspace()
    admin, leaver = b.member(other, "admin"), b.member(ws, "reviewer").user
    leaver.email = "leaver@example.com"
    leaver.save()
    EmailAddress.objects.create(user=leaver, email="second@example.com")
    link = invite(actor=admin, workspace=other, roles=["reviewer"], email=address)
    change_active(actor=OPERATOR, user=leaver, active=False)
    with pytest.raises(Refused, match="deactivated"):
        invite(actor=admin, workspace=other, roles=["reviewer"], email=address)
    for active in (False, True):
        change_active(actor=OPERATOR, user=leaver, active=active)
        assert client.post(link, {"username": "again", "password": b.PASSWORD}).status_code == 404
    assert not User.objects.filter(username="again").exists()
