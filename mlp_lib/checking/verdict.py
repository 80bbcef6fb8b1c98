"""The outcome of checking one exercise, as text and numbers only."""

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
    mistake: str | None  # None where no known mistake fits: the message then makes no guess
    message: str
    detail: str = ""
    case: str = ""
    inputs: list[Panel] = field(default_factory=list)
    outputs: list[Panel] = field(default_factory=list)
    printed: str = ""
    raised: bool = False


@dataclass(frozen=True)
class Part:
    name: str
    points: float
    earned: bool


@dataclass(frozen=True)
class Verdict:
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
        return self.points / self.max_points if self.max_points else 0

    @property
    def has_error(self) -> bool:
        return any(finding.raised for finding in self.findings)

    @property
    def is_credited(self) -> bool:
        """Whether its points are for a named mistake, and not for the parts that it passed."""
        return self.parts[-1].name == STILL_TO_EARN

    def out_of(self, points: float) -> "Verdict":
        """The same, for a cell that an instructor has made worth `points`."""
        scale = points / self.max_points if self.max_points else 0
        return replace(self, parts=[replace(p, points=p.points * scale) for p in self.parts])

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Verdict":
        """The inverse of dataclasses.asdict."""
        findings = [
            Finding(**f | {side: [Panel(**p) for p in f[side]] for side in ("inputs", "outputs")})
            for f in fields["findings"]
        ]
        parts = [Part(**part) for part in fields["parts"]]
        return cls(fields["exercise"], fields["state"], parts, findings, fields["note"])
