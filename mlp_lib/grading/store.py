"""What nbgrader's gradebook has no place for. It holds no scores.

One SQLite file in the course folder. `PRAGMA user_version` is its format version.
"""

import json
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Literal

from ..errors import CourseError

FILE_NAME = "mlp-course.db"
VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS status (
    lesson TEXT, student TEXT, state TEXT NOT NULL, digest TEXT NOT NULL, rules TEXT NOT NULL,
    notes TEXT NOT NULL, hidden_outputs TEXT NOT NULL, PRIMARY KEY (lesson, student)
);
PRAGMA user_version = {VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class Status:
    # "saving" is only ever found after a run was killed.
    state: Literal["saving", "graded", "repaired", "flagged"]
    digest: str = ""  # of the submission
    rules: str = ""  # a digest of the lesson, the checker and the settings that graded it
    notes: list[str] = field(default_factory=list)  # the repairs, or the reason for the flag
    hidden_outputs: dict[str, str] = field(default_factory=dict)  # for the instructor alone

    @property
    def is_graded(self) -> bool:
        return self.state in ("graded", "repaired")


class Store:
    def __init__(self, root: Path):
        path = root / FILE_NAME
        try:
            self._db = sqlite3.connect(path, timeout=60, isolation_level=None)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._db.executescript(SCHEMA)
        except sqlite3.DatabaseError as error:
            raise CourseError(
                f"{path} cannot be opened ({error}). Restore it from a backup."
            ) from None
        if version > VERSION:
            raise CourseError(f"{path} was written by a newer mlp-course. Upgrade this one.")

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: type | BaseException | TracebackType | None) -> None:
        self._db.close()

    def statuses(self, lesson: str) -> dict[str, Status]:
        rows = self._db.execute("SELECT * FROM status WHERE lesson = ?", [lesson])
        return {
            student: Status(state, digest, rules, json.loads(notes), json.loads(hidden))
            for _, student, state, digest, rules, notes, hidden in rows
        }

    def set_status(self, lesson: str, student: str, status: Status) -> None:
        lists = json.dumps(status.notes), json.dumps(status.hidden_outputs)
        row = lesson, student, status.state, status.digest, status.rules, *lists
        self._db.execute("REPLACE INTO status VALUES (?, ?, ?, ?, ?, ?, ?)", row)
