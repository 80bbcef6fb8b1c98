"""One SQLite file in the course folder. `PRAGMA user_version` is its format version.

Each kind of fact has a table of (lesson, key, JSON). Facts of the whole term have no lesson.
"""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from ...plumbing.errors import CourseError
from . import facts

FILE_NAME = "mlp-course.db"
VERSION = 2
TERM = ""
Fact = TypeVar("Fact")


class Table(Generic[Fact]):
    def __init__(self, store: "Store", name: str, kind: Callable[..., Fact]):
        self._store, self.name, self._kind = store, name, kind

    def of(self, lesson: str) -> dict[str, Fact]:
        """In the order in which they were first recorded."""
        query = f"SELECT key, fact FROM {self.name} WHERE lesson = ? ORDER BY rowid"
        return {key: self._load(text) for key, text in self._store.db.execute(query, [lesson])}

    def put(self, lesson: str, changes: Mapping[str, Fact | None]) -> None:
        """None removes a fact."""
        upsert = f"INSERT INTO {self.name} VALUES (?, ?, ?) ON CONFLICT (lesson, key) DO UPDATE "
        rows = [
            (lesson, k, json.dumps(v, default=vars)) for k, v in changes.items() if v is not None
        ]
        gone = [(lesson, key) for key, fact in changes.items() if fact is None]
        with self._store.transaction() if changes else contextlib.nullcontext():
            self._store.db.executemany(f"{upsert} SET fact = excluded.fact", rows)
            self._store.db.executemany(
                f"DELETE FROM {self.name} WHERE lesson = ? AND key = ?", gone
            )

    def _load(self, text: str) -> Fact:
        value: Any = json.loads(text)
        return self._kind(**value) if isinstance(value, dict) else value


class Store:
    def __init__(self, root: Path):
        self.path = root / FILE_NAME
        self.hand_ins = Table(self, "hand_ins", facts.HandIn)
        self.problems = Table(self, "problems", str)  # by work: why a hand-in is not in
        self.senders = Table(self, "senders", facts.Sender)
        self.seats = Table(self, "seats", facts.Seat)  # by student, as are the next two
        self.standings = Table(self, "standings", facts.Standing)
        self.sent = Table(self, "sent", facts.Sent)
        self.statuses = Table(self, "statuses", facts.Status)  # by work, as is the next
        self.grants = Table(self, "grants", facts.Grant)
        self.marks = Table(self, "marks", facts.Mark)  # by work/cell
        self.edits = Table(self, "edits", facts.Edit)
        self.tokens = Table(self, "tokens", str)  # by work: what stands for it on a marker's page
        self.dealt = Table(self, "dealt", str)  # by work/cell: whose share of the pile it is in
        self.piled = Table(self, "piled", str)  # by digest: each answer that markers were shown
        self.decisions = Table(self, "decisions", facts.Decision)
        self.days_late = Table(self, "days_late", int)  # as later lessons last heard, by student
        # Of the term:
        self.policies = Table(self, "policies", facts.Policy)  # by lesson, as is the next
        self.lms = Table(self, "lms", facts.Lms)
        self.weights = Table(self, "weights", float)  # likewise
        self.stand_ins = Table(self, "stand_ins", bool)
        self.inputs = Table(self, "inputs", str)  # the digest of each sheet that was read, by path
        self.outputs = Table(self, "outputs", bool)  # the sheets that were written, by path
        self.allowances = Table(self, "allowances", int)
        try:
            self.db = sqlite3.connect(self.path, timeout=60, isolation_level=None)
            if self.version > VERSION:
                raise CourseError(
                    f"{self.path} was written by a newer mlp-course. Upgrade this one."
                )
        except sqlite3.OperationalError as error:
            raise CourseError(
                f"{self.path} cannot be opened ({error}). Is the disk full?"
            ) from None
        except sqlite3.DatabaseError as error:
            raise CourseError(
                f"{self.path} cannot be opened ({error}). Restore a backup."
            ) from None

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    @property
    def version(self) -> int:
        return self.db.execute("PRAGMA user_version").fetchone()[0]

    def create_tables(self) -> None:
        for table in (table for table in vars(self).values() if isinstance(table, Table)):
            columns = "lesson TEXT, key TEXT, fact TEXT NOT NULL, PRIMARY KEY (lesson, key)"
            self.db.execute(f"CREATE TABLE {table.name} ({columns})")
        self.db.execute(f"PRAGMA user_version = {VERSION}")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """One inside another is part of it."""
        if self.db.in_transaction:
            yield
        else:
            self.db.execute("BEGIN IMMEDIATE")
            with self.db:
                yield


def differences(before: Mapping[str, Fact], after: Mapping[str, Fact]) -> dict[str, Fact | None]:
    """What `put` needs, to make the one into the other."""
    gone: dict[str, Fact | None] = dict.fromkeys(before.keys() - after.keys())
    return gone | {key: fact for key, fact in after.items() if before.get(key) != fact}
