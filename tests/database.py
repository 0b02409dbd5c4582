"""A pytest plugin: without DATABASE_URL, each test process gets a temporary PostgreSQL cluster."""

from contextlib import ExitStack

import pytest
from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from judgegov.runtime.postgres import Cluster
from judgegov.runtime.schema import install_triggers_of_proxies
from tests import cores
from tests.processes import DISPOSABLE

WORN = "SELECT 1 FROM pg_class WHERE relname = 'cases_case' AND (reltuples > 0 OR pg_relation_size(oid) > 2^18)"


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings_parallel_suffix, tmp_path_factory):
    if not settings.PRIVATE_DATABASE:
        yield
        return
    # Autovacuum sees no test's rows, so it would tell the planner that every table is empty.
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), **DISPOSABLE, autovacuum="off")
    settings.DATABASES["default"]["HOST"] = str(cluster.sockets)
    with ExitStack() as running:
        with cores.on(cores.OWN):
            running.enter_context(cluster.in_use())
        yield


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_keepdb):
    """A temporary cluster is thrown away whole."""
    return django_db_keepdb or settings.PRIVATE_DATABASE


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        install_triggers_of_proxies()
        recorder = MigrationRecorder(connection)
        for migration in MigrationLoader(None).disk_migrations:
            recorder.record_applied(*migration)
    with pytest.MonkeyPatch.context() as patch:
        if settings.PRIVATE_DATABASE:  # Only a superuser may switch the triggers off.
            patch.setattr("django.core.management.commands.flush.Command.handle", _delete_rows)
        yield


@pytest.fixture(scope="module", autouse=True)
def _fresh_tables_for_the_next_file(django_db_blocker):
    """A rollback leaves dead rows and the counts of ANALYZE behind, and they would spoil the plans of later tests."""
    yield
    if settings.PRIVATE_DATABASE and connection.connection:
        with django_db_blocker.unblock(), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(WORN)
            if cursor.fetchone():
                cursor.execute(f"SET LOCAL session_replication_role = replica; TRUNCATE {', '.join(data_tables())}")


def data_tables():
    """All but those that a new database has filled."""
    tables = set(connection.introspection.django_table_names(only_existing=True, include_views=False))
    return [connection.ops.quote_name(table) for table in sorted(tables - {"auth_permission", "django_content_type"})]


def _delete_rows(command, **options):
    """After a test that commits. TRUNCATE would write every table and index anew, and then every permission."""
    tables = data_tables()
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL session_replication_role = replica; LOCK {', '.join(tables)} IN EXCLUSIVE MODE")
        cursor.execute("; ".join(f"DELETE FROM {table}" for table in tables))
