"""Who is held, in words: each with the reason, and the command that settles it."""

from ...checking.show import printable
from .final import FinalGrade
from .holds import REASONS, command


def held_lines(grades: list[FinalGrade]) -> list[str]:
    lines = []
    for reason, (heading, _) in REASONS.items():
        held = [g for g in grades if any(hold.reason == reason for hold in g.waits_for)]
        lines += [f"Held ({reason}): {heading}."] * bool(held)
        for grade in held:
            texts = " ".join(hold.text for hold in grade.holds if hold.reason == reason)
            so_far = f"{grade.points_text}. " if grade.has_points else ""
            lines.append(f"  {grade.label}: {so_far}{texts}")
            lines.append(f"      {command(grade.lesson, grade.student, reason)}")
        if len(held) > 1:
            lines.append(f"  All {len(held)}: {command(held[0].lesson, None, reason)}")
    return list(map(printable, lines))
