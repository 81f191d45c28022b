import os
import shutil
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import pytest

from human_eval.storage import open_database


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in ("NOC_DATABASE_URL", "NOC_ADMIN_TOKEN", "NOC_PUBLIC_URL", "NOC_JOIN_LIMIT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def postgresql_socket():
    """The socket folder of a PostgreSQL server of our own, which listens on no port."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL's server programs are not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="pg-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        run("pg_ctl", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off", "start")
        yield folder
        run("pg_ctl", "--mode=immediate", "stop")


@pytest.fixture
def postgresql_url(postgresql_socket):
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(host=postgresql_socket, user="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"postgresql://postgres@/{name}?host={postgresql_socket}"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgresql_url") if request.param == "postgresql" else None


@pytest.fixture
def either_database(database_url):
    """Runs the test on SQLite, and again on PostgreSQL."""
    database = open_database(url=database_url)
    yield database
    database.close()


@pytest.fixture
def database():
    database = open_database()
    yield database
    database.close()


@pytest.fixture
def skip_ahead(monkeypatch):
    """A function that moves the clock on by some seconds."""

    def skip(seconds):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + seconds)

    return skip
