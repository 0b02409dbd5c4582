"""Send cases and scores to judgegov, and act on its decisions."""

from judgegov_client.client import ApiError, Change, Client, Decision
from judgegov_client.files import data_url
from judgegov_client.suites import SuiteCheck

__all__ = ["ApiError", "Change", "Client", "Decision", "SuiteCheck", "data_url"]
