"""A hold is a reason why a person must look at a grade before it counts.

It is a code with data, and is put into words only when it is shown. The grader's own codes are
worded here. Those about marks, lateness and the LMS are in classroom/grades/reasons.py.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from ..checking.show import printable


@dataclass(frozen=True)
class Hold:
    """One reason for holding a grade.

    `code` and `about` identify it: a decision on it lasts while they stay the same. `details` only
    fill in its wording. `about` and `details` hold plain JSON values.
    """

    code: str
    about: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def id(self) -> str:
        """What a decision stores in order to settle this hold."""
        return json.dumps([self.code, self.about], sort_keys=True)

    @staticmethod
    def code_in(hold_id: str) -> str:
        """Return the code of the hold that has this id."""
        return json.loads(hold_id)[0]

    def worded(self, template: str) -> str:
        """Fill a sentence such as "{cell} has {points:g}." with this hold's data."""
        text = template.format_map(self.about | self.details)
        if "notebook" in self.about:
            text = f"In {self.about['notebook']}: {text}"
        return printable(text)


ANOTHER_VERSION = "The notebook was made from another version of the lesson"
GRADER_WORDING = {
    "extra-cells": ANOTHER_VERSION + ": it has {cells}, which this course's lacks.",
    "missing-cells": ANOTHER_VERSION + ", or cells were deleted: it lacks {cells}.",
    "changed-cells": ANOTHER_VERSION + ": the signature or the contract of {cells} differs.",
    "check-showed-more": (
        "{exercise}: the saved check showed {shown}% for the same code, which earns {earned}% "
        "here. It may need a file, a deleted cell or another library."
    ),
    "newer-python": (
        "{exercise} does not parse on this Python {ours}, and was saved by Python {theirs}."
    ),
    "files-left-out": "The code may need {files}, left out for being over a limit.",
    "unreadable-notebook": "{file} cannot be read. {error}",
    "several-notebooks": "There is different work in {files}. The best was graded.",
    "limit-reached": "{exercise}: the notebook {limit}.",
    "depends-on-seed": "{exercise} earns far more under the seed of `check` than the course's.",
    "missing-notebook": "{file} was not handed in, and its cells have 0.",
    "obstacle": "{exercise} may have lost points because it needs {obstacle}.",
    "other": "{text}",
}


def describe_grader_hold(hold: Hold) -> str:
    """Say why the grader thinks that a score may be too low."""
    return hold.worded(GRADER_WORDING[hold.code])
