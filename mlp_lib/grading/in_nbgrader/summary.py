"""The few lines that end a run: what was graded, and who needs attention."""

from dataclasses import dataclass, field

from ...checking.show import printable
from .store import Status


@dataclass
class Summary:
    lesson: str
    graded: int = 0
    unchanged: int = 0
    repaired: dict[str, str] = field(default_factory=dict)
    flagged: dict[str, str] = field(default_factory=dict)
    held: dict[str, str] = field(default_factory=dict)
    moved: dict[str, str] = field(default_factory=dict)
    to_review: dict[str, str] = field(default_factory=dict)
    written: int = 0

    @property
    def needing_attention(self) -> int:
        return len(self.flagged) + len(self.held)

    def note_status(self, student: str, status: Status) -> None:
        self.graded += status.is_graded
        if status.notes:
            (self.repaired if status.is_graded else self.flagged)[student] = " ".join(status.notes)

    def note_scores(
        self, student: str, before: float | None, now: float, review: bool, written: bool
    ) -> None:
        self.written += written
        if before is not None and abs(before - now) > 1e-9:
            self.moved[student] = f"{before:g} -> {now:g}"
        if review:
            self.to_review[student] = "The manual grade was given to an earlier submission."

    def __str__(self) -> str:
        lines = [
            f"{self.lesson}: {self.graded} graded ({len(self.repaired)} repaired), "
            f"{self.unchanged} unchanged, {self.needing_attention} needing attention."
        ]
        sections = {
            "Repaired": self.repaired,
            "Automatic scores that moved": self.moved,
            "Kept, but worth a second look": self.to_review,
            "Held, with a score that is not exported until you accept it": self.held,
            "Needing attention, and given no score": self.flagged,
        }
        for title, notes in sections.items():
            lines += [f"{title}:"] * bool(notes) + [f"  {who}: {why}" for who, why in notes.items()]
        if self.held:
            lines.append(f"To accept: `mlp-course score {self.lesson} STUDENT --accept`, or --all.")
        if self.written:
            lines.append(f"{self.written} with written answers, which are graded in Formgrader.")
        return printable("\n".join(lines))
