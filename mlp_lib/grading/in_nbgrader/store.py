"""What nbgrader's gradebook has no place for. It holds no scores.

One SQLite file in the course folder. `PRAGMA user_version` is its format version.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from ...errors import CourseError

FILE_NAME = "mlp-course.db"
VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS status (
    lesson TEXT, student TEXT, state TEXT NOT NULL, digest TEXT NOT NULL, rules TEXT NOT NULL,
    notes TEXT NOT NULL, hidden_outputs TEXT NOT NULL, PRIMARY KEY (lesson, student)
);
CREATE TABLE IF NOT EXISTS arrival (
    lesson TEXT, student TEXT, digest TEXT NOT NULL, attempt TEXT NOT NULL, late INTEGER,
    PRIMARY KEY (lesson, student)
);
CREATE TABLE IF NOT EXISTS alias (
    lesson TEXT, lms_id TEXT, student TEXT NOT NULL, PRIMARY KEY (lesson, lms_id)
);
CREATE TABLE IF NOT EXISTS policy (
    lesson TEXT PRIMARY KEY, zone TEXT NOT NULL, per_day REAL NOT NULL,
    grace_minutes REAL NOT NULL, cap REAL NOT NULL
);
CREATE TABLE IF NOT EXISTS extension (
    lesson TEXT, student TEXT, until TEXT NOT NULL, PRIMARY KEY (lesson, student)
);
PRAGMA user_version = {VERSION};
COMMIT;
"""
# A course of 0.1.0 lacks this table, and gains it when it is opened.
HOLDS = """
CREATE TABLE IF NOT EXISTS hold (
    lesson TEXT, student TEXT, reason TEXT, digest TEXT NOT NULL, accepted TEXT,
    PRIMARY KEY (lesson, student, reason)
)
"""


@dataclass(frozen=True)
class Status:
    # "pending": the lesson has changed since, or a run was killed while it saved the scores.
    state: Literal["pending", "graded", "repaired", "flagged"]
    digest: str = ""  # of the submission
    rules: str = ""  # a digest of all else that went into the result
    notes: list[str] = field(default_factory=list)  # the repairs, or the reason for the flag
    hidden_outputs: dict[str, str] = field(default_factory=dict)  # for the instructor alone

    @property
    def is_graded(self) -> bool:
        return self.state in ("graded", "repaired")


@dataclass(frozen=True)
class Arrival:
    """What an LMS said of the submission with this digest."""

    digest: str
    order: str  # sorts a student's attempts: a time, or a padded upload number; empty if unknown
    late: bool | None


@dataclass(frozen=True)
class Policy:
    zone: str
    per_day: float  # this and `cap` are percentages of the points earned
    grace_minutes: float = 0
    cap: float = 100


class Store:
    def __init__(self, root: Path):
        path = root / FILE_NAME
        try:
            self._db = sqlite3.connect(path, timeout=60)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._db.executescript(SCHEMA)
            if version <= VERSION:
                self._db.execute(HOLDS)
        except sqlite3.OperationalError as error:
            raise CourseError(f"{path} cannot be opened ({error}). Is the disk full?") from None
        except sqlite3.DatabaseError as error:
            raise CourseError(f"{path} cannot be opened ({error}). Restore a backup.") from None
        if version > VERSION:
            raise CourseError(f"{path} was written by a newer mlp-course. Upgrade this one.")

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def _rows(self, table: str, lesson: str) -> list[tuple]:
        rows = self._db.execute(f"SELECT * FROM {table} WHERE lesson = ? ORDER BY rowid", [lesson])
        return [row[1:] for row in rows]

    def _put(self, table: str, *rows: tuple) -> None:
        with self._db:
            for row in rows:
                self._db.execute(f"REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", row)

    def statuses(self, lesson: str) -> dict[str, Status]:
        return {
            student: Status(state, digest, rules, json.loads(notes), json.loads(hidden))
            for student, state, digest, rules, notes, hidden in self._rows("status", lesson)
        }

    def set_status(self, lesson: str, student: str, status: Status) -> None:
        lists = json.dumps(status.notes), json.dumps(status.hidden_outputs)
        self._put("status", (lesson, student, status.state, status.digest, status.rules, *lists))

    def holds(self, lesson: str, accepted: bool = False) -> dict[str, list[str]]:
        """The reasons, by student: those that still stand, or else those that were accepted."""
        found: dict[str, list[str]] = {}
        for student, reason, _, when in self._rows("hold", lesson):
            if bool(when) == accepted:
                found.setdefault(student, []).append(reason)
        return found

    def set_holds(self, lesson: str, student: str, digest: str, reasons: list[str]) -> list[str]:
        """Returns those that stand. One stays accepted while it and the submission are the same."""
        whose = "FROM hold WHERE lesson = ? AND student = ?", [lesson, student]
        rows = self._db.execute(f"SELECT reason, digest, accepted {whose[0]}", whose[1]).fetchall()
        accepted = {reason: when for reason, earlier, when in rows if earlier == digest}
        if rows or reasons:
            self._db.execute(f"DELETE {whose[0]}", whose[1])
            self._put("hold", *((lesson, student, r, digest, accepted.get(r)) for r in reasons))
        return [reason for reason in reasons if not accepted.get(reason)]

    def accept(self, lesson: str, students: Iterable[str], when: datetime | None) -> None:
        """With no time, they are held again."""
        update = "UPDATE hold SET accepted = ? WHERE lesson = ? AND student = ?"
        with self._db:
            time = when.isoformat() if when else None
            self._db.executemany(update, [(time, lesson, student) for student in students])

    def expire(self, lesson: str) -> int:
        """Mark every grade of a lesson as due to be worked out again. Returns how many."""
        with self._db:
            update = "UPDATE status SET state = 'pending' WHERE lesson = ?"
            return self._db.execute(update, [lesson]).rowcount

    def arrivals(self, lesson: str) -> dict[str, Arrival]:
        return {
            student: Arrival(digest, order, None if late is None else bool(late))
            for student, digest, order, late in self._rows("arrival", lesson)
        }

    def set_arrival(self, lesson: str, student: str, arrival: Arrival) -> None:
        self._put("arrival", (lesson, student, *astuple(arrival)))

    def aliases(self, lesson: str) -> dict[str, str]:
        """Students, by the ids that the LMS has for them in this lesson."""
        return dict(self._rows("alias", lesson))

    def set_aliases(self, lesson: str, aliases: Mapping[str, str]) -> None:
        """Replaces them all, in one transaction."""
        self._db.execute("DELETE FROM alias WHERE lesson = ?", [lesson])
        self._put("alias", *((lesson, *pair) for pair in aliases.items()))

    def policy(self, lesson: str) -> Policy | None:
        return next((Policy(*row) for row in self._rows("policy", lesson)), None)

    def set_policy(self, lesson: str, policy: Policy) -> None:
        self._put("policy", (lesson, *astuple(policy)))

    def extensions(self, lesson: str) -> dict[str, datetime]:
        return {
            who: datetime.fromisoformat(until) for who, until in self._rows("extension", lesson)
        }

    def set_extension(self, lesson: str, student: str, until: datetime) -> None:
        self._put("extension", (lesson, student, until.isoformat()))

    def cancel_extension(self, lesson: str, student: str) -> None:
        with self._db:
            delete = "DELETE FROM extension WHERE lesson = ? AND student = ?"
            self._db.execute(delete, [lesson, student])
