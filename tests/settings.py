import os

# With a key of its own, a test run touches no data folder.
os.environ.setdefault("JUDGEGOV_SECRET_KEY", "x" * 50)
# The other cores have tests of their own to run, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from judgegov.settings import *  # noqa: F403

JOBS_WAKE = "ignore"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
# Tables come straight from the models, as in a new installation. tests/upgrade holds the migrations to them.
DATABASES["default"]["TEST"] = {"MIGRATE": False}  # noqa: F405
