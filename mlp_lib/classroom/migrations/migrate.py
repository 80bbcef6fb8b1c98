"""Migrate in one transaction, after copying both databases."""

import contextlib
import sqlite3
from pathlib import Path

from nbgrader.api import Gradebook

from ..course import Course
from ..database import schema
from ..database.open_course import OpenCourse
from ..database.store import Database


def migrate(course: Course, gradebook: Gradebook) -> None:
    """Make a new database's tables, or convert an old one. If that fails, nothing has changed."""
    from . import format_1, format_2  # few commands need these

    with Database(course.root) as database, database.transaction():
        version = database.version  # another run may have got here first
        if version == schema.VERSION:
            return
        if version:
            _keep_copy(database.path, version)
            if gradebook.engine.url.get_backend_name() == "sqlite":
                _keep_copy(Path(gradebook.engine.url.database), version)
        database.create_tables()
        if version == 1:
            format_1.convert(OpenCourse(course.directory, gradebook, database))
        elif version == 2:
            format_2.convert(OpenCourse(course.directory, gradebook, database))


def _keep_copy(path: Path, version: int) -> None:
    """Copy an SQLite database to `NAME.format-VERSION`, beside it."""
    target = path.with_name(f"{path.name}.format-{version}")
    target.touch(path.stat().st_mode)
    with (
        contextlib.closing(sqlite3.connect(path)) as source,
        contextlib.closing(sqlite3.connect(target)) as copy,
    ):
        source.backup(copy)
