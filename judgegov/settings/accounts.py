"""How people sign in. See docs/accounts.md."""

import os

import environ

_env = environ.Env()

AUTH_USER_MODEL = "access.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
SESSION_ENGINE = "judgegov.base.access.sessions"
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ANONYMOUS_USER_NAME = None
# Guardian stores the roles, but its backend would let superusers pass: `access.roles` decides instead.
SILENCED_SYSTEM_CHECKS = ["guardian.W001"]

ACCOUNT_ADAPTER = "judgegov.base.access.adapters.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[judgegov] "
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_PASSWORD_RESET_TOKEN_GENERATOR = "judgegov.base.access.password_links.PasswordLinks"
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_REAUTHENTICATION_TIMEOUT = 300
#: JUDGEGOV_PROXY_COUNT (0): The number of proxies in front, so that sign-in limits count the client's address.
ALLAUTH_TRUSTED_PROXY_COUNT = _env.int("JUDGEGOV_PROXY_COUNT", 0)
MFA_TOTP_ISSUER = "judgegov"
MFA_ALLOW_UNVERIFIED_EMAIL = True

SOCIALACCOUNT_ADAPTER = "judgegov.base.access.adapters.ProviderAdapter"
#: JUDGEGOV_OIDC_ISSUER (Off): The address of an OpenID Connect provider, for single sign-on.
if _issuer := _env.str("JUDGEGOV_OIDC_ISSUER", ""):
    _provider = {
        "provider_id": "sso",
        #: JUDGEGOV_OIDC_NAME (`single sign-on`): The provider's name on the sign-in page.
        "name": _env.str("JUDGEGOV_OIDC_NAME", "single sign-on"),
        #: JUDGEGOV_OIDC_CLIENT_ID: The id under which the provider knows judgegov.
        "client_id": _env.str("JUDGEGOV_OIDC_CLIENT_ID"),
        #: JUDGEGOV_OIDC_CLIENT_SECRET: The secret for that id.
        "secret": os.environ.get("JUDGEGOV_OIDC_CLIENT_SECRET", ""),  # django-environ would expand a leading $.
        "settings": {"server_url": _issuer, "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider]}}

#: JUDGEGOV_API_RATE_LIMIT (No limit): The API requests that each user may make, such as `600/minute`.
API_RATE_LIMIT = _env.str("JUDGEGOV_API_RATE_LIMIT", "")
