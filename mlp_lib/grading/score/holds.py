"""Reasons to think that a score is lower than it should be. A person then decides."""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from ...checking.verdict import Verdict
from ..hold import Hold
from ..read import saved_checks, versions
from ..read.folder import listed
from ..read.student_copy import StudentCopy
from ..read.submission import Submission


def holds_on(
    submission: Submission, verdicts: Mapping[str, Verdict], lost_points: bool
) -> Iterator[Hold]:
    """Yield the holds that follow from a submission's files, cells and saved checks."""
    copy = submission.copy
    right = [name for name, verdict in verdicts.items() if verdict.state == "right"]
    settled = right if lost_points else [cell.grade_id for cell in copy.lesson.cells]
    yield from versions.differences(copy, settled)
    for name in (name for name in verdicts if name not in right):
        yield from _saw_more(submission, verdicts[name])
        yield from _newer_python(copy, name)
    if lost_points:
        yield from submission.doubts
        yield from _files_left_out(submission)


def _saw_more(submission: Submission, verdict: Verdict) -> Iterator[Hold]:
    """Yield a hold if a saved check of the same code showed more than the verdict gives."""
    copy, name = submission.copy, verdict.exercise
    records, files = copy.notebook.saved_checks, submission.files.contents
    share = saved_checks.best_share(records, name, copy.statements, files)
    if share > verdict.share + 1e-6:
        percentages = {"shown": round(100 * share), "earned": round(100 * verdict.share)}
        yield Hold("check-showed-more", {"exercise": name, **percentages})


def _newer_python(copy: StudentCopy, name: str) -> Iterator[Hold]:
    """Yield a hold if code behind an answer does not parse, and a newer Python saved it."""
    theirs, ours = copy.notebook.python_version, sys.version_info[:2]
    if theirs <= ours:
        return
    used, home = copy.effects.dependencies_of(name), copy.home_of(name)
    broken = [
        index
        for index, code in enumerate(copy.code)
        if any(s.error for s in code.statements)
        and (index == home or any(s.binds & used for s in code.statements))
    ]
    if broken:
        pythons = {"ours": f"{ours[0]}.{ours[1]}", "theirs": ".".join(map(str, theirs))}
        yield Hold("newer-python", {"exercise": name}, pythons)


def _files_left_out(submission: Submission) -> Iterator[Hold]:
    """Yield a hold if a file that was left out is a module, or is one that the code names."""
    code = _code_in_use(submission)
    paths = map(PurePosixPath, submission.files.left_out)
    used = [str(p) for p in paths if p.suffix == ".py" or p.stem in code or f"*{p.suffix}" in code]
    if used:
        yield Hold("files-left-out", {"files": listed(used)})


def _code_in_use(submission: Submission) -> str:
    """Return the notebook's code, and that of the student's modules which it may import.

    A module that nothing names, such as the start script in a zipped handout, does not count.
    """
    code = "\n".join(cell.source for cell in submission.copy.code)
    waiting = {
        PurePosixPath(name): data.decode(errors="replace")
        for name, data in submission.files.contents.items()
        if name.endswith(".py")
    }
    while True:
        words = set(re.findall(r"\w+", code))
        named = [path for path in waiting if _import_name(path) in words]
        if not named:
            return code
        code = "\n".join([code, *map(waiting.pop, named)])


def _import_name(module: PurePosixPath) -> str:
    return module.parent.name if module.stem == "__init__" else module.stem
