"""The stored form of each record: format version 3 of mlp-course.db.

A record is a JSON object. Each layout maps its stored names, on the left, to the code's, on the
right. Those on the right can be renamed freely. Changing one on the left needs a migration.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from ...checking.verdict import Finding, Panel, Part, Verdict
from ...grading.hold import Hold
from ...grading.in_nbgrader.graded_cells import GradedCell, Passage
from ...grading.read.student_copy import OwnCell
from .. import records
from ..lms.sheet import LmsStatus

VERSION = 3
Record = TypeVar("Record")


@dataclass(frozen=True)
class Layout(Generic[Record]):
    """How one kind of record is turned into JSON and back."""

    kind: Callable[..., Record]
    names: Mapping[str, str]
    nested: Mapping[str, "Layout[Any]"] = field(default_factory=dict)  # by stored name

    def of_lists(self) -> "Layout[list[Record]]":
        """Return the same layout, typed for a table in which each value is a list of records."""
        return cast("Layout[list[Record]]", self)

    def dump(self, value: Any) -> Any:
        """Return a record, or a list of them, as plain JSON values."""
        if value is None:
            return None
        if isinstance(value, list):
            return [self.dump(each) for each in value]
        stored = {name: getattr(value, attribute) for name, attribute in self.names.items()}
        for name, layout in self.nested.items():
            stored[name] = layout.dump(stored[name])
        return stored

    def load(self, stored: Any) -> Any:
        """Return the record that `dump` stored. A name that is missing takes its default."""
        if stored is None:
            return None
        if isinstance(stored, list):
            return [self.load(each) for each in stored]
        fields = {self.names[name]: value for name, value in stored.items()}
        for name, layout in self.nested.items():
            if name in stored:
                fields[self.names[name]] = layout.load(stored[name])
        return self.kind(**fields)


HOLD = Layout(Hold, {"code": "code", "about": "about", "details": "details"})
ATTEMPT = Layout(
    records.Attempt,
    {
        "work": "submission",
        "attempt": "number",
        "digest": "digest",
        "source": "source",
        "recorded": "recorded",
        "time": "time",
        "zone": "zone",
        "doubt": "time_problem",
        "stamp": "timestamp_text",
        "group": "group",
        "status": "status",
        "late": "is_late",
        "lms_clock": "lms_clock",
        "upload": "upload_number",
        "saved": "saved",
        "reply_to": "feedback_path",
        "reply_as": "feedback_name",
        "version": "version",
    },
)
UPLOADER = Layout(
    records.Uploader,
    {"key": "key", "name": "name", "system": "lms", "lasting": "is_lasting", "work": "submission"},
)
ENROLMENT = Layout(
    records.Enrolment,
    {
        "keys": "keys",
        "work": "submission",
        "group": "group",
        "rivals": "other_submissions",
        "imported": "is_imported",
    },
)
LMS_STATUS = Layout(
    LmsStatus,
    {
        "participant": "participant",
        "group": "group",
        "status": "text",
        "attempt": "state",
        "modified": "modified",
        "graded": "graded",
        "extension": "extension",
        "due": "due",
        "locked": "is_locked",
        "late": "is_late",
        "from_web": "is_from_web",
        "version": "version",
        "outdated": "is_grade_outdated",
        "hidden_feedback": "hidden_feedback",
        "seconds_late": "seconds_late",
        "penalised_by": "late_policy_time",
        "has_joined_later": "has_joined_later",
        "left_group": "left_group",
        "own_copy": "own_copy",
        "own_copy_group": "own_copy_group",
        "cell": "grade",
        "cell_since": "grade_since",
        "last_grade": "last_grade",
        "was_cleared": "was_cleared",
        "is_first_grade": "is_first_grade",
        "maximum": "maximum",
        "lapsed": "lost_extension",
        "sheets": "sheets",
    },
)
SENT_GRADES = Layout(
    records.SentGrades,
    {
        "cells": "cells",
        "replaced": "replaced",
        "modified": "modified",
        "graded": "graded",
    },
)
CONNECTION = Layout(
    records.Connection,
    {"lms": "lms", "site": "site", "course": "course", "title": "title", "account": "account"},
)
PAIRING = Layout(
    records.Pairing,
    {
        "assignment": "assignment",
        "title": "title",
        "deducts_lateness": "deducts_lateness",
        "was_imported": "was_imported",
    },
)
DELIVERY = Layout(
    records.Delivery, {"page": "page", "attempt": "attempt", "hidden_feedback": "hidden_feedback"}
)
LMS_SETTINGS = Layout(
    records.LmsSettings,
    {
        "zone": "zone",
        "zone_source": "zone_source",
        "column": "column",
        "lms": "lms",
        "due": "due",
    },
)
LATE_POLICY = Layout(
    records.LatePolicy,
    {
        "zone": "zone",
        "per_day": "per_day",
        "grace_minutes": "grace_minutes",
        "cap": "cap",
        "was_nbgraders": "was_nbgraders",
    },
)
RESULT = Layout(
    records.AutogradeResult,
    {
        "state": "state",
        "digest": "digest",
        "rules": "rules",
        "notes": "notes",
        "hidden_outputs": "hidden_outputs",
        "holds": "holds",
        "answers": "answers",
        "attempt": "attempt",
        "total_before": "total_before",
        "exercise_files": "exercise_files",
        "file": "file",
        "is_unreadable": "is_about_files",
        "graded_at": "graded_at",
        "nbgrader_penalty": "nbgrader_penalty",
    },
    nested={"holds": HOLD},
)
EARLIER_SCORES = Layout(
    records.EarlierScores,
    {
        "submission": "submission",
        "attempt": "attempt",
        "cells": "cells",
        "answers": "answers",
        "maxima": "maxima",
    },
)
MARK = Layout(
    records.Mark,
    {
        "points": "points",
        "extra": "extra",
        "maximum": "maximum",
        "digest": "digest",
        "answer": "answer",
        "shown": "in_gradebook",
    },
)
EDIT = Layout(
    records.Edit,
    {
        "id": "id",
        "question": "question",
        "subject": "subject",
        "by": "by",
        "is_item": "is_item",
        "seen": "seen",
        "text": "text",
        "points": "points",
        "is_removed": "is_removed",
        "ticks": "ticks",
        "answer": "answer",
        "maximum": "maximum",
        "total": "total",
        "asked_for": "required_items",
        "state": "state",
    },
)
NBGRADER_EXTENSION = Layout(
    records.NbgraderExtension, {"given": "granted", "shown": "in_gradebook"}
)
DECISION = Layout(
    records.Decision,
    {
        "student": "student",
        "kind": "kind",
        "made": "made",
        "value": "value",
        "points": "points",
        "maximum": "maximum",
        "digest": "digest",
        "attempt": "attempt",
        "settles": "settles",
        "undone": "undone",
        "is_for_group": "is_for_group",
        "note": "note",
        "reason": "reason",
        "source": "source",
        "is_typed": "is_typed",
    },
)
CHANGE = Layout(
    records.Change,
    {"subject": "subject", "kind": "kind", "source": "source", "data": "data", "time": "time"},
)
PANEL = Layout(Panel, {"title": "title", "rows": "rows", "marked": "marked"})
FINDING = Layout(
    Finding,
    {
        "mistake": "mistake",
        "message": "message",
        "detail": "detail",
        "case": "case",
        "inputs": "inputs",
        "outputs": "outputs",
        "printed": "printed",
        "raised": "raised",
    },
    nested={"inputs": PANEL, "outputs": PANEL},
)
PART = Layout(Part, {"name": "name", "points": "points", "earned": "earned"})
VERDICT = Layout(
    Verdict,
    {
        "exercise": "exercise",
        "state": "state",
        "parts": "parts",
        "findings": "findings",
        "note": "note",
    },
    nested={"parts": PART, "findings": FINDING},
)
PASSAGE = Layout(Passage, {"text": "text", "pictures": "pictures", "is_code": "is_code"})
GRADED_CELL = Layout(
    GradedCell,
    {
        "name": "name",
        "is_answer": "is_answer",
        "is_code": "is_code",
        "points": "points",
        "question": "question",
        "answer": "answer",
        "answer_proper": "answer_proper",
        "verdicts": "verdicts",
        "output": "output",
        "is_task": "is_task",
    },
    nested={"question": PASSAGE, "answer": PASSAGE, "verdicts": VERDICT},
)
OWN_CELL = Layout(
    OwnCell, {"source": "source", "is_code": "is_code", "answers": "answers", "id": "id"}
)
GRADED_CELLS = GRADED_CELL.of_lists()
OWN_CELLS = OWN_CELL.of_lists()
