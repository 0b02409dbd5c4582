import os

# With a key of its own, a test run touches no data folder.
os.environ.setdefault("JUDGEGOV_SECRET_KEY", "x" * 50)

from judgegov.settings import *  # noqa: F403

JOBS_WAKE = "ignore"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
