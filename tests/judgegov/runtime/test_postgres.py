import os
import stat

import psycopg
import pytest

from judgegov.base.errors import Refused
from judgegov.runtime import postgres, programs
from judgegov.runtime.postgres import Cluster
from tests.processes import alive, kill

pytestmark = pytest.mark.processes


def ask(cluster, query):
    with psycopg.connect(host=str(cluster.sockets), user="judgegov", dbname="judgegov") as connection:
        return connection.execute(query).fetchone()[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Too long for a socket, with spaces, and below a folder that only we may enter."""
    closed = tmp_path_factory.mktemp("closed")
    closed.chmod(0o700)
    return closed / ("a long name " * 10).strip()


@pytest.fixture
def cluster(folder):
    return Cluster(folder, fsync="off")


def test_it_is_private_and_loosens_nothing_above_it(cluster):
    with cluster.in_use():
        assert ask(cluster, "SHOW listen_addresses") == ""
        assert ask(cluster, "SELECT upper('é')") == "É"
        assert cluster.server().uids().effective != 0
        for path in (cluster.sockets, cluster.data, cluster.folder, cluster.folder.parent):
            assert stat.S_IMODE(path.stat().st_mode) == 0o700
    assert not cluster.sockets.exists()


def test_the_last_user_to_leave_stops_it(cluster, folder):
    second = Cluster(folder).in_use()
    with cluster.in_use():
        server = cluster.server()
        second.__enter__()
    assert ask(cluster, "SELECT 1") == 1
    assert cluster.server() == server
    second.__exit__(None, None, None)
    assert not alive([server])


def test_a_killed_server_is_started_again(cluster):
    with cluster.in_use():
        assert not cluster.revive()
        server = cluster.server()
        kill(server)
        os.waitid(os.P_PID, server.pid, os.WEXITED | os.WNOWAIT)
        assert cluster.revive()
        assert ask(cluster, "SELECT 1") == 1


def test_a_server_that_cannot_be_seen_is_left_alone(cluster, folder, monkeypatch):
    monkeypatch.setattr(postgres, "LINGER_SECONDS", 0)
    same_folder = folder.parent / "as another container sees it"
    same_folder.symlink_to(folder)
    with cluster.in_use():
        with pytest.raises(Refused, match="cannot reach"), Cluster(same_folder).in_use():
            pass
        assert cluster.server()
        assert ask(cluster, "SELECT 1") == 1


def test_a_stale_process_id_is_not_taken_for_the_server(cluster):
    with cluster.in_use():
        pass
    (cluster.data / "postmaster.pid").write_text(f"{os.getpid()}\n")
    with cluster.in_use():
        assert cluster.server().pid != os.getpid()


def test_a_missing_major_version_is_explained(tmp_path):
    (tmp_path / "postgres").mkdir()
    (tmp_path / "postgres/PG_VERSION").write_text("99\n")
    with pytest.raises(Refused, match="made by PostgreSQL 99"), Cluster(tmp_path).in_use():
        pass


def test_missing_programs_come_with_the_line_that_installs_them(tmp_path, monkeypatch):
    monkeypatch.setenv("JUDGEGOV_POSTGRES_BIN", str(tmp_path))
    with pytest.raises(Refused, match=r"install .*postgresql"):
        programs.server_folder()


def test_a_socket_folder_that_others_can_enter_is_refused(cluster):
    cluster.sockets.mkdir()
    cluster.sockets.chmod(0o755)
    with pytest.raises(Refused, match="not private"), cluster.in_use():
        pass
