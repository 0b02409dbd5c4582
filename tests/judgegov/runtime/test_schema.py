import pytest

from tests.processes import Installation

# Names are left out where Django derives them from a column's history, and so is one unused table of Django's
# own, whose id it widens only when migrating.
DESCRIPTIONS = [
    """SELECT table_name, column_name, udt_name, character_maximum_length, is_nullable, column_default,
        collation_name, is_identity, generation_expression
    FROM information_schema.columns WHERE table_schema = 'public' AND table_name <> 'auth_group_permissions'""",
    """SELECT conrelid::regclass::text, pg_get_constraintdef(oid)
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace""",
    "SELECT regexp_replace(indexdef, 'INDEX \\S+', 'INDEX') FROM pg_indexes WHERE schemaname = 'public'",
    "SELECT pg_get_triggerdef(oid), pg_get_functiondef(tgfoid) FROM pg_trigger WHERE NOT tgisinternal",
    "SELECT extname FROM pg_extension",
    "SELECT app, name FROM django_migrations",
    "SELECT codename FROM auth_permission",
]


@pytest.mark.processes
def test_a_new_database_equals_one_made_by_the_migrations(tmp_path):
    with Installation(tmp_path / "new") as site, Installation(tmp_path / "migrated") as migrated:
        migrated.run("migrate", "--skip-checks")
        migrated.run("createcachetable")
        site.run("doctor")
        for query in DESCRIPTIONS:
            assert set(site.sql(query)) == set(migrated.sql(query))
