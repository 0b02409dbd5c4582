"""What the application is made of. Where it runs is in `services`."""

from pathlib import Path

from csp.constants import NONE, SELF

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries templates and static files inside the package; a checkout keeps them beside it.
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

INSTALLED_APPS = [
    "judgegov.runtime",
    "judgegov.base.audit",
    "judgegov.base.access",
    "judgegov.base.policies",
    "judgegov.base.inbox",
    "judgegov.base.jobs",
    "judgegov.webhooks",
    "review.criteria",
    "review.cases",
    "review.cases.media",
    "review.cases.search",
    "review.cases.suites",
    "review.judges",
    "review.labels",
    "review.routing",
    "review.teams",
    "review.calls",
    "review.privacy",
    "review.queue",
    "review.notes",
    "review.imports",
    "review.traces",
    "review.sync",
    "review.browse",
    "calibration.gold",
    "calibration.agreement",
    "calibration.runs",
    "calibration.bias",
    "calibration.governance",
    "calibration.trust",
    "calibration.tuning",
    "calibration.quality",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "guardian",
    "pgtrigger",
    "rest_framework",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]

JOBS_APP = "judgegov.celery.app"
ROOT_URLCONF = "judgegov.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "judgegov.base.ui.shell.context",
                "judgegov.base.ui.navigation.context",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "judgegov.base.jobs.views",
                "judgegov.base.ui.templatetags.charts",
                "judgegov.base.ui.templatetags.ui",
                "review.cases.display.tags",
            ],
        },
    }
]
# What may put a banner on every page of a workspace.
BANNERS = ["calibration.governance.views.authority.authority_banners", "judgegov.workspaces.views.demo_banner"]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

DATA_UPLOAD_MAX_MEMORY_SIZE = 100 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["judgegov.base.api.authentication.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_THROTTLE_CLASSES": ["judgegov.base.api.authentication.OperatorLimit"],
    "DEFAULT_PARSER_CLASSES": ["judgegov.base.api.parsing.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "judgegov.base.api.pagination.Cursor",
    "DEFAULT_SCHEMA_CLASS": "judgegov.base.api.schema.Schema",
    "EXCEPTION_HANDLER": "judgegov.base.api.errors.handle",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "judgegov API",
    "VERSION": "1",
    "DESCRIPTION": "Send cases, read decisions, rate, calibrate and govern. Authenticate with a bearer token.",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": r"/api/v1(/workspaces/\{workspace\}(?=/.))?",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],
}
