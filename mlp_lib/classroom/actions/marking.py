"""`mlp-course mark`: collect what markers saved, and write their pages."""

from pathlib import Path

from ...plumbing.errors import CourseError
from ..database.open_course import OpenCourse
from ..database.sync import sync
from ..grades.final import by_submission
from ..marking import marks_file
from ..marking.merging import merge, rubric_warnings
from ..marking.queue import assign_markers, marking_queue
from ..pages.marking import MarkingPages, with_names_restored
from ..publishing import publish
from ..text import counted

INSTRUCTOR = "instructor"  # the marker whose page has every answer


def mark_lesson(
    course: OpenCourse, lesson: str, collect: list[Path], markers: list[str]
) -> list[str]:
    """Take in the files of marks, split the rest among the markers, and return lines to print."""
    before = sync(course, lesson)
    if not before.lesson.written_questions:
        raise CourseError(f"{lesson} has no written question. Tasks are marked in Formgrader.")
    files = marks_file.files_in(collect, course, lesson)
    edits = [edit for path in files for edit in marks_file.read_marks(path, course, lesson)]
    merged = merge(course, before, with_names_restored(course, before, edits))
    lines = []
    if collect:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in merged.marks.items())
        lines.append(f"Marks: {counts or 'none'}.")
    after = publish(course, lesson)
    lines += [*merged.rubric_news, *rubric_warnings(after.snapshot)]

    questions = marking_queue(course, after.snapshot, after.grades)
    if not questions:
        advice = (
            "Nothing is graded yet, or the lesson has changed since. "
            f"Run `nbgrader autograde {lesson}`."
        )
        raise CourseError("\n".join([*lines, advice]))
    lines += map(str, questions)
    if left_out := [g for g in by_submission(after.grades).values() if not g.has_results]:
        lines += ["Not in the marking queue:", *(f"  {g.label}: {g.state}" for g in left_out)]
    shares = assign_markers(course, lesson, questions, markers) if markers else {}
    pages = MarkingPages(course, after.snapshot)
    for marker, share in {INSTRUCTOR: questions, **shares}.items():
        paths = [str(path.relative_to(course.root)) for path in pages.write(marker, share)]
        answers = sum(len(question.answers) for question in share)
        lines.append(f"For {marker}, {counted(answers, 'answer')}: {', '.join(paths) or 'no page'}")
    if not collect:
        lines.append(
            "Each marker opens their page in a browser, marks, and presses Save marks. Then run"
        )
        lines.append(f"  mlp-course mark {lesson} --collect FILE...")
    return lines
