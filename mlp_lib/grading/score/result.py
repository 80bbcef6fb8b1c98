"""What comes of grading one notebook."""

from dataclasses import dataclass, field

from ...checking.verdict import Verdict
from ..hold import Hold
from ..read.student_copy import OwnCell
from ..read.written_answers import Answer


@dataclass(frozen=True)
class TestResult:
    """The result of one of an instructor's own test cells."""

    points: float
    output: str  # for the student: nothing that a hidden test printed or raised
    hidden_output: str = ""
    could_improve: bool = False  # it earned less than its checks allow
    obstacle: str = ""  # that the test met, or a cell that it may need


@dataclass(frozen=True)
class Result:
    """The scores, answers and holds of one graded notebook."""

    verdicts: dict[str, Verdict] = field(default_factory=dict)  # by exercise
    tests: dict[str, TestResult] = field(default_factory=dict)  # the rest is by grade id
    answers: dict[str, Answer | None] = field(default_factory=dict)  # None for no response
    scores: dict[str, float | None] = field(default_factory=dict)  # None where a person grades
    repairs: list[str] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)  # why a person must look before this counts
    file: str = ""  # the one that was graded
    own_cells: list[OwnCell] = field(default_factory=list)

    @property
    def points(self) -> float:
        """The total of the automatic scores."""
        return sum(filter(None, self.scores.values()))
