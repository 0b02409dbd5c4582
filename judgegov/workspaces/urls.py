from judgegov.base.access.roles import ADMINISTER, MEMBER, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page, site_page
from judgegov.site import access_api, home, member_tokens, members, workspaces

urlpatterns = [
    site_page("", home.home, name="home"),
    site_page("workspaces/", workspaces.workspaces, name="workspaces"),
    site_page("workspaces/new/", workspaces.workspace_new, name="workspace-new", methods=("GET", "POST")),
    site_page("workspaces/<int:pk>/join/", workspaces.workspace_join, name="workspace-join", methods=("POST",)),
    page("", home.landing, name="workspace", get=MEMBER),
    page("members/<int:pk>/tokens/", member_tokens.replace, name="member-token-replace", post=ADMINISTER),
    page(
        "members/<int:pk>/tokens/<int:token_id>/revoke/",
        member_tokens.revoke,
        name="member-token-revoke",
        post=ADMINISTER,
    ),
    page("members/", members.members, name="members", get=READ, post=ADMINISTER),
    page("members/<int:pk>/", members.member, name="member", get=ADMINISTER, post=ADMINISTER),
    page(
        "members/invitations/<int:pk>/withdraw/",
        members.invitation_withdraw,
        name="invitation-withdraw",
        post=ADMINISTER,
    ),
    endpoint("workspaces/", access_api.Workspaces, name="workspaces"),
    endpoint("members/", access_api.Members, name="members", get=READ),
    endpoint("members/<str:username>/", access_api.Member, name="member", put=ADMINISTER),
    endpoint("invitations/", access_api.Invitations, name="invitations", post=ADMINISTER),
    endpoint("tokens/", access_api.Tokens, name="tokens"),
    endpoint("tokens/<int:id>/", access_api.OneToken, name="token"),
    endpoint(
        "members/<str:username>/tokens/",
        member_tokens.MemberTokens,
        name="member-tokens",
        get=ADMINISTER,
        post=ADMINISTER,
    ),
    endpoint(
        "members/<str:username>/tokens/<int:id>/", member_tokens.MemberToken, name="member-token", delete=ADMINISTER
    ),
]
