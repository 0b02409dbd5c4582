"""A pytest plugin: without DATABASE_URL, each test process gets a temporary PostgreSQL cluster."""

import pytest
from django.conf import settings

from judgegov.runtime.postgres import Cluster


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings_parallel_suffix, tmp_path_factory):
    if not settings.PRIVATE_DATABASE:
        yield
        return
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), fsync="off", full_page_writes="off")
    settings.DATABASES["default"]["HOST"] = str(cluster.sockets)
    with cluster.in_use():
        yield
