"""The broker's connection, against servers on loopback with real certificates."""

from urllib.parse import quote

import pytest
from pgmq.install import get_embedded_install_sql
from psycopg import sql

from judgegov.runtime import home
from judgegov.runtime.postgres import Cluster
from tests.processes import Installation, Redis, certificate, free_port, reaches_broker

pytestmark = pytest.mark.processes


def test_the_queues_in_the_database_are_reached_as_the_database_is(tmp_path, monkeypatch):
    port, password = free_port(), "a b\\c'd@e/f"
    monkeypatch.setattr(home, "DATABASE_PORT", port)
    site = Installation(tmp_path)
    site.cluster = Cluster(tmp_path / "home", listen_addresses="127.0.0.1", port=str(port), fsync="off")
    monkeypatch.setenv("PGPORT", str(port))
    with site:
        (trusted, _), (other, _) = certificate(site.cluster.data), certificate(tmp_path, "other")
        rules = "local all all trust\nhostssl all odd 127.0.0.1/32 scram-sha-256\nhostssl all bare 127.0.0.1/32 trust\n"
        (site.cluster.data / "pg_hba.conf").write_text(rules)
        site.sql(sql.SQL("CREATE USER bare SUPERUSER; CREATE USER odd SUPERUSER PASSWORD {}").format(password))
        site.sql(get_embedded_install_sql())
        site.sql("ALTER SYSTEM SET ssl = on")
        site.sql("SELECT pg_reload_conf()")

        def reached(user, authority):
            url = f"postgres://{user}@127.0.0.1:{port}/{home.DATABASE_NAME}?sslmode=verify-full&sslrootcert={authority}"
            return reaches_broker(tmp_path, DATABASE_URL=url)

        assert reached(f"odd:{quote(password, safe='')}", trusted)
        assert reached("bare", trusted)
        assert not reached("bare", other)


def test_rediss_checks_the_certificate_and_its_name(tmp_path):
    (trusted, key), server, port = certificate(tmp_path), Redis(), free_port()
    other, _ = certificate(tmp_path, "other")
    server.start("--tls-port", port, "--tls-cert-file", trusted, "--tls-key-file", key, "--tls-auth-clients", "no")
    try:
        assert reaches_broker(tmp_path, CELERY_BROKER_URL=f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={trusted}")
        assert not reaches_broker(tmp_path, CELERY_BROKER_URL=f"rediss://127.0.0.1:{port}/0")
        assert not reaches_broker(tmp_path, CELERY_BROKER_URL=f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={other}")
        assert not reaches_broker(tmp_path, CELERY_BROKER_URL=f"rediss://localhost:{port}/0?ssl_ca_certs={trusted}")
    finally:
        server.kill()
