from judgegov.base.access.roles import ADMINISTER, MANAGE, MEMBER, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page, site_page
from judgegov.workspaces import api, home, jump, limits, members, views

urlpatterns = [
    site_page("", views.home, name="home"),
    site_page("workspaces/", views.workspaces, name="workspaces"),
    site_page("workspaces/new/", views.workspace_new, name="workspace-new", methods=("GET", "POST")),
    site_page("workspaces/<int:pk>/join/", views.workspace_join, name="workspace-join", methods=("POST",)),
    page("", views.landing, name="workspace", get=MEMBER),
    page("overview/", home.home, name="overview", get=READ),
    page("limits/", limits.limits, name="limits", get=READ, post=MANAGE),
    page("jump/", jump.jump, name="jump", get=MEMBER, query=["q"]),
    page("members/<int:pk>/tokens/", members.replace, name="member-token-replace", post=ADMINISTER),
    page("members/<int:pk>/tokens/<int:token_id>/revoke/", members.revoke, name="member-token-revoke", post=ADMINISTER),
    page("members/", members.members, name="members", get=READ, post=ADMINISTER),
    page("members/<int:pk>/", members.member, name="member", get=ADMINISTER, post=ADMINISTER),
    page(
        "members/invitations/<int:pk>/withdraw/",
        members.invitation_withdraw,
        name="invitation-withdraw",
        post=ADMINISTER,
    ),
    endpoint("workspaces/", api.Workspaces, name="workspaces"),
    endpoint("members/", api.Members, name="members", get=READ),
    endpoint("members/<str:username>/", api.Member, name="member", put=ADMINISTER),
    endpoint("invitations/", api.Invitations, name="invitations", post=ADMINISTER),
    endpoint("tokens/", api.Tokens, name="tokens"),
    endpoint("tokens/<int:id>/", api.OneToken, name="token"),
    endpoint(
        "members/<str:username>/tokens/", members.MemberTokens, name="member-tokens", get=ADMINISTER, post=ADMINISTER
    ),
    endpoint("members/<str:username>/tokens/<int:id>/", members.MemberToken, name="member-token", delete=ADMINISTER),
]
