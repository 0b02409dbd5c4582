from django.urls import path

from judgegov.base.ui.pages import site_page
from judgegov.site import accounts, sign_in

urlpatterns = [
    path("join/<slug:secret>/", sign_in.invitation, name="invitation"),
    site_page("account/", accounts.account, name="account"),
    site_page("account/confirm/", accounts.confirm_at_provider, name="confirm-at-provider"),
    site_page("account/tokens/", accounts.tokens, name="tokens", methods=("GET", "POST")),
    site_page("account/tokens/<int:pk>/revoke/", accounts.token_revoke, name="token-revoke", methods=("POST",)),
    site_page("users/", accounts.users, name="users"),
    site_page("users/<int:pk>/", accounts.user_change, name="user-change", methods=("POST",)),
]
