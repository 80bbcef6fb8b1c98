"""`mlp-course check`, which prints what the autograder would give, as text or as JSON."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

from ..checking import show
from ..grading.hold import describe_grader_hold
from ..plumbing.errors import CourseError
from ..running.runner import Runner
from . import self_check
from .self_check import Checked, Unreadable, automatic_points


def print_text(paths: list[Path]) -> bool:
    """Check notebooks or folders, print a report, and return whether all have full marks."""
    complete = []
    with _runner_for(paths) as runner:
        for path in paths:
            if path.is_dir():
                complete.append(_print_folder(path, runner))
            else:
                complete.append(_print_notebook(path, runner))
    return all(complete)


def print_json(paths: list[Path]) -> bool:
    """Check notebooks or folders, print JSON, and return whether all have full marks."""
    outcomes: list[Checked | Unreadable] = []
    with _runner_for(paths) as runner:
        for path in paths:
            if path.is_dir():
                outcomes += self_check.check_lessons(self_check.notebooks_in(path), runner)
            else:
                outcomes.append(self_check.check_notebook(path, runner))
    print(json.dumps(list(map(_as_json, outcomes)), indent=2))
    return bool(outcomes) and all(outcome.is_complete for outcome in outcomes)


def _runner_for(paths: list[Path]) -> contextlib.AbstractContextManager[Runner]:
    if missing := [path for path in paths if not path.exists()]:
        raise CourseError(f"There is no {missing[0]}.")
    return self_check.checking(lambda text: print(text, file=sys.stderr))


def _as_json(outcome: Checked | Unreadable) -> dict[str, Any]:
    if isinstance(outcome, Unreadable):
        return {"notebook": str(outcome.path), "exercises": {}, "error": outcome.reason}
    exercises = {
        name: {
            "points": verdict.points,
            "out_of": verdict.max_points,
            "mistakes": [finding.mistake for finding in verdict.findings if finding.mistake],
        }
        for name, verdict in outcome.result.verdicts.items()
    }
    return {"notebook": str(outcome.path), "exercises": exercises}


def _written_answer_lines(checked: Checked) -> list[str]:
    return [
        f"{name}: {'written' if answered else 'blank'} (graded by your instructor)"
        for name, answered in checked.written.items()
    ]


def _print_notebook(path: Path, runner: Runner) -> bool:
    """Print a notebook's verdicts in full, and return whether it has full marks."""
    checked = self_check.check_notebook(path, runner)
    if isinstance(checked, Unreadable):
        print(f"{path} cannot be graded. {checked.reason}")
        return False
    lesson, result = checked.lesson, checked.result
    score = f"{checked.points:g} of {automatic_points(lesson):g} automatic points"
    notes = [*result.repairs, *map(describe_grader_hold, result.holds)]
    if result.tests:
        notes.append("Your instructor's own test cells may have hidden parts, which did not run.")
    notes += _written_answer_lines(checked)
    ending = "\n".join([*notes, f"{path} ({lesson.name}): {score}"])
    print(*map(show.as_text, result.verdicts.values()), ending, sep="\n\n")
    return checked.is_complete


def _print_folder(folder: Path, runner: Runner) -> bool:
    """Print a summary of each lesson in a folder, and return whether all have full marks."""
    outcomes = []
    for outcome in self_check.check_lessons(self_check.notebooks_in(folder), runner):
        outcomes.append(outcome)
        _print_briefly(outcome, outcome.path.relative_to(folder))
    best = self_check.best_of_each_lesson(outcomes)
    if absent := [lesson.name for lesson in self_check.lessons() if lesson.name not in best]:
        print(f"No notebook here for: {', '.join(absent)}")
    print(self_check.course_total(best))
    complete = all(outcome.is_complete for outcome in outcomes)
    if not complete:
        print("Run `mlp-course check NOTEBOOK` to see the mistakes in one.")
    return complete and bool(best)


def _print_briefly(outcome: Checked | Unreadable, name: Path) -> None:
    if isinstance(outcome, Unreadable):
        print(f"{name} cannot be graded. {outcome.reason}")
        return
    marks = [f"{show.MARKS[v.state]} {v.exercise}" for v in outcome.result.verdicts.values()]
    print(f"{outcome.points:4g} of {automatic_points(outcome.lesson):g}  {name}")
    for line in ["  ".join(marks), *_written_answer_lines(outcome)]:
        print(" " * 12 + line)
