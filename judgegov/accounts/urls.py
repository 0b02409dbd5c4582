from django.urls import path

from judgegov.accounts import views
from judgegov.base.ui.pages import site_page

urlpatterns = [
    path("join/<slug:secret>/", views.invitation, name="invitation"),
    site_page("account/", views.account, name="account"),
    site_page("account/confirm/", views.confirm_at_provider, name="confirm-at-provider", query=["next", "returned"]),
    site_page("account/tokens/", views.tokens, name="tokens", methods=("GET", "POST")),
    site_page("account/tokens/<int:pk>/revoke/", views.token_revoke, name="token-revoke", methods=("POST",)),
    site_page("users/", views.users, name="users"),
    site_page("users/<int:pk>/", views.user_change, name="user-change", methods=("POST",)),
]
