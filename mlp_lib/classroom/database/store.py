"""mlp-course.db: one SQLite file in the course folder, for all that the gradebook has no place for.

Each table has rows of (lesson, key, JSON). `PRAGMA user_version` is the file's format version.
"""

import contextlib
import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from ...plumbing.errors import CourseError
from ..lms.sheet import AttemptState
from ..records import Change, Decision
from . import schema
from .schema import Layout

FILE_NAME = "mlp-course.db"
TERM = ""  # in place of a lesson, for what is about the whole term
SLIP_DAYS, DROP_LOWEST = "slip days", "drop lowest"  # the keys of `term_settings`
CONNECTION = "lms"  # the one key of `connections`
Value = TypeVar("Value")


class Table(Generic[Value]):
    """One kind of record. A lesson's rows are parsed once, and kept in step with each `put`."""

    def __init__(self, database: "Database", name: str, layout: Layout[Value] | None = None):
        self.name = name
        self._database = database
        self._layout = layout
        self._rows: dict[str, dict[str, Value]] = {}

    def all(self, lesson: str) -> dict[str, Value]:
        """Return a lesson's records by key, in the order in which they were first stored."""
        return dict(self._loaded(lesson))

    def get(self, lesson: str, key: str) -> Value | None:
        """Return one record, without reading the others."""
        if lesson in self._rows:
            return self._rows[lesson].get(key)
        query = f"SELECT fact FROM {self.name} WHERE lesson = ? AND key = ?"
        row = self._database.connection.execute(query, [lesson, key]).fetchone()
        return self._load(row[0]) if row else None

    def put(self, lesson: str, changes: Mapping[str, Value | None]) -> None:
        """Store records by key. None removes one."""
        if not changes:
            return
        if self._database.can_write:
            self._write(lesson, changes)
        if lesson in self._rows or not self._database.can_write:
            rows = self._loaded(lesson)
            for key, value in changes.items():
                if value is None:
                    rows.pop(key, None)
                else:
                    rows[key] = value

    def replace_all(self, lesson: str, values: Mapping[str, Value]) -> None:
        """Make these a lesson's only records. Only the differences are written."""
        before = self._loaded(lesson)
        changes: dict[str, Value | None] = dict.fromkeys(before.keys() - values.keys())
        changes |= {key: value for key, value in values.items() if before.get(key) != value}
        self.put(lesson, changes)

    def _loaded(self, lesson: str) -> dict[str, Value]:
        if lesson not in self._rows:
            query = f"SELECT key, fact FROM {self.name} WHERE lesson = ? ORDER BY rowid"
            rows = self._database.connection.execute(query, [lesson])
            self._rows[lesson] = {key: self._load(text) for key, text in rows}
        return self._rows[lesson]

    def _write(self, lesson: str, changes: Mapping[str, Value | None]) -> None:
        stored = [
            (lesson, k, self._dump(value)) for k, value in changes.items() if value is not None
        ]
        removed = [(lesson, key) for key, value in changes.items() if value is None]
        with self._database.transaction():
            self._database.connection.executemany(
                f"INSERT INTO {self.name} VALUES (?, ?, ?) "
                "ON CONFLICT (lesson, key) DO UPDATE SET fact = excluded.fact",
                stored,
            )
            self._database.connection.executemany(
                f"DELETE FROM {self.name} WHERE lesson = ? AND key = ?", removed
            )

    def _load(self, text: str) -> Value:
        value = json.loads(text)
        return self._layout.load(value) if self._layout else value

    def _dump(self, value: Value) -> str:
        return json.dumps(self._layout.dump(value) if self._layout else value)


class Database:
    """The tables of mlp-course.db.

    Without `can_write`, as when another run holds the lock, changes stay in memory.
    """

    def __init__(self, root: Path, can_write: bool = True):
        self.path = root / FILE_NAME
        self.can_write = can_write
        self.connection = _connect(self.path)

        # Each table's stored name is part of the file format, and so can differ from the code's.
        # By submission and attempt.
        self.attempts = Table(self, "hand_ins", schema.ATTEMPT)
        self.earlier_scores = Table(self, "earlier_scores", schema.EARLIER_SCORES)
        # By submission.
        self.import_problems = Table(self, "problems", schema.HOLD)
        self.results = Table(self, "statuses", schema.RESULT)
        self.graded_cells = Table(self, "graded_cells", schema.GRADED_CELLS)
        self.own_cells = Table(self, "own_cells", schema.OWN_CELLS)
        self.nbgrader_extensions = Table(self, "grants", schema.NBGRADER_EXTENSION)
        self.anonymous_ids: Table[str] = Table(self, "tokens")  # for markers' pages
        self.exported_pages: Table[str] = Table(self, "exported_pages")  # digests, by recipient
        # By submission and cell.
        self.marks = Table(self, "marks", schema.MARK)
        self.assigned_markers: Table[str] = Table(self, "dealt")
        # By student.
        self.enrolments = Table(self, "seats", schema.ENROLMENT)
        self.lms_statuses = Table(self, "standings", schema.LMS_STATUS)
        self.sent_grades = Table(self, "sent", schema.SENT_GRADES)
        self.deliveries = Table(self, "deliveries", schema.DELIVERY)
        # These two are as they were last published, so that a change can be noticed.
        self.days_late: Table[int | str] = Table(self, "days_late")
        self.late_grades: Table[str] = Table(self, "late_grades")
        # By a key of their own.
        self.uploaders = Table(self, "senders", schema.UPLOADER)
        self.edits = Table(self, "edits", schema.EDIT)
        self.decisions = Table(self, "decisions", schema.DECISION)
        self.changes = Table(self, "changes", schema.CHANGE)
        self.answer_texts: Table[str] = Table(self, "piled")  # each written answer, by its digest
        # Under TERM, by lesson.
        self.late_policies = Table(self, "policies", schema.LATE_POLICY)
        self.lms_settings = Table(self, "lms", schema.LMS_SETTINGS)
        self.pairings = Table(self, "pairings", schema.PAIRING)
        self.weights: Table[float] = Table(self, "weights")
        # Under TERM, by student.
        self.placeholders: Table[bool] = Table(self, "stand_ins")
        self.withdrawn: Table[bool] = Table(self, "withdrawn")
        # Under TERM, by the path of a sheet.
        self.sheets_read: Table[str] = Table(self, "inputs")  # its digest
        self.sheets_written: Table[bool] = Table(self, "outputs")
        # Under TERM, by name.
        self.connections = Table(self, "connections", schema.CONNECTION)
        self.term_settings: Table[int] = Table(self, "allowances")
        self.wordings: Table[AttemptState] = Table(self, "wordings")  # of the LMS's statuses

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    @property
    def version(self) -> int:
        """The format version, which is 0 for a new file."""
        return _version_of(self.connection)

    def create_tables(self) -> None:
        """Add the tables that are missing, and stamp the file with today's format version."""
        columns = "lesson TEXT, key TEXT, fact TEXT NOT NULL, PRIMARY KEY (lesson, key)"
        for table in vars(self).values():
            if isinstance(table, Table):
                self.connection.execute(f"CREATE TABLE IF NOT EXISTS {table.name} ({columns})")
        self.connection.execute(f"PRAGMA user_version = {schema.VERSION}")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Store all that is put within the block, or none of it. A nested one joins the outer."""
        if self.connection.in_transaction or not self.can_write:
            yield
        else:
            self.connection.execute("BEGIN IMMEDIATE")
            with self.connection:
                yield

    def put_decisions(self, lesson: str, decisions: Iterable[Decision]) -> None:
        self.decisions.put(lesson, {decision.key: decision for decision in decisions})

    def log(self, lesson: str, changes: Iterable[Change]) -> None:
        """Add to the history that `mlp-course score LESSON STUDENT` shows."""
        self.changes.put(lesson, {uuid.uuid4().hex: change for change in changes})


def _version_of(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def _connect(path: Path) -> sqlite3.Connection:
    try:
        connection = sqlite3.connect(path, timeout=60, isolation_level=None)
        version = _version_of(connection)
    except sqlite3.OperationalError as error:
        raise CourseError(f"{path} cannot be opened ({error}). Is the disk full?") from None
    except sqlite3.DatabaseError as error:
        raise CourseError(f"{path} cannot be opened ({error}). Restore a backup.") from None
    if version > schema.VERSION:
        raise CourseError(f"{path} was written by a newer mlp-course. Upgrade this one.")
    return connection
