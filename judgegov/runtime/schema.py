"""Brings the database's tables up to this version."""

import pgtrigger
from django.apps import apps
from django.core.management.sql import emit_post_migrate_signal, emit_pre_migrate_signal
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState

from judgegov.base.errors import Refused


def update() -> None:
    loader = MigrationLoader(connection)
    _refuse_later_version(loader)
    if set(loader.graph.nodes) <= set(loader.applied_migrations):
        return
    if loader.applied_migrations:
        _migrate()
    else:
        _create(loader)


class _NearbyState(ProjectState):
    """After each step Django would build every model anew, since all are related through their workspace.

    This builds only the changed model and its neighbours. Before a migration's Python runs, Django builds them all.
    """

    def reload_model(self, app_label: str, model_name: str, delay: bool = False) -> None:
        super().reload_model(app_label, model_name, delay=True)


def _migrate() -> None:
    """What Django's `migrate` does, with the quicker state."""
    executor = MigrationExecutor(connection)
    loader, targets = executor.loader, executor.loader.graph.leaf_nodes()
    loader.check_consistent_history(connection)
    plan = executor.migration_plan(targets)
    before = loader.project_state([node for node in loader.applied_migrations if node in loader.graph.nodes])
    emit_pre_migrate_signal(0, False, connection.alias, plan=plan)
    executor.migrate(targets, plan, _NearbyState(before.models, before.real_apps))
    emit_post_migrate_signal(0, False, connection.alias, apps=apps, plan=plan)


def _refuse_later_version(loader: MigrationLoader) -> None:
    squashed = {old for migration in loader.disk_migrations.values() for old in migration.replaces}
    unknown = set(loader.applied_migrations) - set(loader.disk_migrations) - squashed
    if later := sorted(f"{app}.{name}" for app, name in unknown if app in loader.migrated_apps):
        raise Refused(f"A later version of judgegov has changed this database ({later[0]}). Upgrade judgegov.")


@transaction.atomic
def _create(loader: MigrationLoader) -> None:
    """Make a new database straight from the models, several times faster than by replaying the migrations.

    A test holds the two results equal, so a table, index or trigger must be declared on a model.
    """
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
    install_triggers_of_proxies()
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    recorder.migration_qs.bulk_create(recorder.Migration(app=app, name=name) for app, name in loader.disk_migrations)
    emit_post_migrate_signal(0, False, connection.alias, apps=apps, plan=[])


def install_triggers_of_proxies() -> None:
    """Other triggers come with their model's table, and a proxy has none."""
    for model, trigger in pgtrigger.registered():
        if model._meta.proxy:
            trigger.install(model)
