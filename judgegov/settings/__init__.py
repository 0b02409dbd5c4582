from judgegov.settings.accounts import *  # noqa: F403
from judgegov.settings.base import *  # noqa: F403
from judgegov.settings.services import *  # noqa: F403
