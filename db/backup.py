"""A consistent copy of a database that is in use."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from db.engine import BUSY_SECONDS, Database, StorageError

SQLITE_FILE = "studies.sqlite3"
POSTGRESQL_FILE = "studies.pgdump"


def copy_database(database: Database, folder: Path) -> Path:
    """Write the database into `folder`: an SQLite file, or an archive for `pg_restore`."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    target = folder / (SQLITE_FILE if database.is_sqlite else POSTGRESQL_FILE)
    partial = target.with_suffix(".partial")
    try:
        (_copy_sqlite if database.is_sqlite else _dump_postgresql)(database, partial)
        return partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _copy_sqlite(database: Database, target: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(str(database.engine.url.database), timeout=BUSY_SECONDS)) as source,
            closing(sqlite3.connect(target)) as copy,
        ):
            source.backup(copy)
    except sqlite3.Error as error:
        raise StorageError(f"The backup failed: {error}.") from error


def _dump_postgresql(database: Database, target: Path) -> None:
    url = database.engine.url
    # Other users of the machine can read a command line, so the password goes in the environment.
    address = url._replace(drivername="postgresql", password=None).render_as_string()
    password = {"PGPASSWORD": url.password} if url.password else {}
    command = ["pg_dump", "--format=custom", "--no-password", f"--file={target}", f"--dbname={address}"]
    try:
        subprocess.run(command, env=os.environ | password, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        raise StorageError("Backing up PostgreSQL needs pg_dump: install PostgreSQL's client programs.") from None
    except subprocess.CalledProcessError as error:
        raise StorageError(f"The backup failed: {error.stderr.strip()}") from error
