"""Tell how a notebook differs from a tidy one, in ways that cost nothing."""

from collections.abc import Iterator

from .statements import statements_of
from .student_copy import StudentCopy


def repairs_of(copy: StudentCopy) -> Iterator[str]:
    """Yield a sentence for each thing that the grader had to work around in a notebook."""
    lesson = copy.lesson
    yield from copy.notebook.repairs
    if any(cell.grade_id for cell in lesson.cells) and not any(c.grade_id for c in copy.cells):
        yield "The cells' metadata was lost, so answers were found by name."
    elif doubled := [c.grade_id for c in lesson.cells if c.grade_id and len(copy.copies_of(c)) > 1]:
        yield f"Cells were there more than once: {', '.join(doubled)}."
    present = {cell.source.strip() for cell in copy.cells if cell.is_code}
    own = [cell for cell in lesson.cells if cell.is_given or cell.is_only_a_check]
    if changed := sum(cell.source.strip() not in present for cell in own):
        yield f"Given cells were changed or missing ({changed}); the course's stood in."
    for name in lesson.exercises:
        yield from _repairs_of_answer(copy, name)


def _repairs_of_answer(copy: StudentCopy, name: str) -> Iterator[str]:
    home = copy.home_of(name)
    if home is None:
        return
    if len(copy.definitions.definitions_of(name)) > 1:
        yield f"{name} was defined more than once; the best definition counts."
    original = copy.originals[home]
    if not copy.cells[home].is_code:
        yield f"The cell of {name} was no longer a code cell."
    elif any(c.grade_id for c in copy.cells) and (not original or original.grade_id != name):
        yield f"{name} was found outside its answer cell."
    broken = [s for s in statements_of(copy.cells[home].source) if s.error]
    if broken and copy.definitions.answer(name):
        yield f"Lines beside {name} that are not valid Python were skipped."
