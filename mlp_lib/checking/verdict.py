"""The result of checking one exercise, as text and numbers only."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

State = Literal["not started", "wrong", "right"]
STILL_TO_EARN = "still to earn"  # the second of the two parts that credit.py gives


@dataclass(frozen=True)
class Panel:
    """A small table of values. `marked` holds the [row, column] of each wrong one."""

    title: str
    rows: list[list[str]]
    marked: list[list[int]] = field(default_factory=list)


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong with an answer: what to tell the student, and the evidence."""

    mistake: str | None  # None where no known mistake fits: the message then makes no guess
    message: str
    detail: str = ""  # the error with its lines, or how the value differs
    case: str = ""  # the failing case's description
    inputs: list[Panel] = field(default_factory=list)
    outputs: list[Panel] = field(default_factory=list)
    printed: str = ""
    raised: bool = False  # the case ended in an error


@dataclass(frozen=True)
class Part:
    """A share of an exercise's points, which is earned whole or not at all.

    Usually it is one of `Exercise.parts`: a named group of cases, all of which have to pass. Where
    points follow a mistake's severity, credit.py makes two parts instead: the credit, and the rest.
    """

    name: str
    points: float
    earned: bool


@dataclass(frozen=True)
class Verdict:
    """The result of checking one answer: its state, its points part by part, and what is wrong."""

    exercise: str
    state: State
    parts: list[Part]
    findings: list[Finding] = field(default_factory=list)
    note: str = ""

    @property
    def points(self) -> float:
        return round(float(sum(part.points for part in self.parts if part.earned)), 6)

    @property
    def max_points(self) -> float:
        return round(float(sum(part.points for part in self.parts)), 6)

    @property
    def share(self) -> float:
        """The fraction of the points that was earned, from 0 to 1."""
        return self.points / self.max_points if self.max_points else 0

    @property
    def has_error(self) -> bool:
        return any(finding.raised for finding in self.findings)

    @property
    def is_credited(self) -> bool:
        """Whether its points are for a named mistake, and not for the parts that it passed."""
        return self.parts[-1].name == STILL_TO_EARN

    def out_of(self, points: float) -> "Verdict":
        """Return the verdict with its parts scaled to a cell that is worth `points`."""
        scale = points / self.max_points if self.max_points else 0
        return replace(self, parts=[replace(p, points=p.points * scale) for p in self.parts])

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Verdict":
        """Return the verdict that `dataclasses.asdict` turned into these fields."""
        findings = []
        for finding in fields["findings"]:
            inputs = [Panel(**panel) for panel in finding["inputs"]]
            outputs = [Panel(**panel) for panel in finding["outputs"]]
            findings.append(Finding(**finding | {"inputs": inputs, "outputs": outputs}))
        parts = [Part(**part) for part in fields["parts"]]
        return cls(fields["exercise"], fields["state"], parts, findings, fields["note"])
