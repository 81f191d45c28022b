"""Where studies are kept."""

import os
import shutil
from pathlib import Path

import platformdirs
from sqlalchemy import URL, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from db.backup import SQLITE_FILE, copy_database
from db.engine import Database, StorageError
from db.models import Study
from db.schema import upgrade
from human_eval.errors import HumanEvalError


def open_database(home: Path | None = None, url: str | None = None) -> Database:
    """Open, and if need be create or migrate, the database.

    `home` defaults to NOC_HOME, else the user's data directory; `url` to NOC_DATABASE_URL, else SQLite in `home`.
    """
    home = Path(home or os.environ.get("NOC_HOME") or platformdirs.user_data_dir("novel-object-captioning"))
    home = home.expanduser().absolute()
    address = _address(url or os.environ.get("NOC_DATABASE_URL"), home)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = Database(address, home)
    except OSError as error:
        raise HumanEvalError(f"The folder {home} cannot be made ({error.strerror}). Set NOC_HOME.") from error
    except ImportError as error:
        raise HumanEvalError('PostgreSQL needs an extra: run pip install ".[postgres]" in the checkout.') from error
    try:
        upgrade(database)
    except (StorageError, DBAPIError) as error:
        database.close()
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise HumanEvalError(f"Cannot open {address}: {cause}") from error
    return database


def find_study(session: Session, name: str, lock: bool = False) -> Study:
    """The study of that name. With `lock`, other writers to it wait until the transaction ends."""
    query = select(Study).where(Study.name == name)
    study = session.scalar(query.with_for_update(key_share=True) if lock else query)
    if study is None:
        raise HumanEvalError(f"There is no study named {name!r}. `human-eval list` shows those that exist.", 404)
    return study


def back_up(database: Database, folder: Path) -> None:
    """Copy the live database and the studies' images into a new folder, laid out like NOC_HOME."""
    images = database.home / "studies"
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise HumanEvalError(f"{folder} is not empty. Name a new folder for the backup.")
    if folder.resolve().is_relative_to(images.resolve()):
        raise HumanEvalError(f"A backup cannot go inside {images}, which it copies.")
    try:
        copy_database(database, folder)
    except StorageError as error:
        raise HumanEvalError(str(error)) from error
    if images.exists():  # Images are written before their items, so this order misses none.
        shutil.copytree(images, folder / images.name, ignore=shutil.ignore_patterns(".*"))


def _address(url: str | None, home: Path) -> URL:
    if not url:
        return URL.create("sqlite", database=str(home / SQLITE_FILE))
    problem = HumanEvalError("NOC_DATABASE_URL must look like postgresql://user:password@host/name or sqlite:///file.")
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        raise problem from None
    if address.get_backend_name() in ("postgres", "postgresql"):
        return address.set(drivername="postgresql+psycopg")
    if address.get_backend_name() != "sqlite" or address.database in (None, "", ":memory:"):
        raise problem
    return address
