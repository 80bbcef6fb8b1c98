"""Reasons to think that a score is lower than it should be. A person then decides."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from ...checking.verdict import Verdict
from ..read import saved_checks, versions
from ..read.folder import listed
from ..read.student_copy import StudentCopy
from ..read.submission import Submission


def holds_on(
    submission: Submission, verdicts: Mapping[str, Verdict], lost_points: bool
) -> Iterator[str]:
    copy = submission.copy
    right = [name for name, verdict in verdicts.items() if verdict.state == "right"]
    settled = right if lost_points else [str(cell.name) for cell in copy.lesson.cells]
    yield from versions.differences(copy, settled)
    for name in (name for name in verdicts if name not in right):
        yield from _saw_more(submission, verdicts[name])
        yield from _newer_python(copy, name)
    if lost_points:
        yield from submission.doubts
        yield from _files_left_out(submission)


def _saw_more(submission: Submission, verdict: Verdict) -> Iterator[str]:
    copy, name = submission.copy, verdict.exercise
    records, files = copy.notebook.saved_checks, submission.files.contents
    share = saved_checks.best_share(records, name, copy.statements, files)
    if share > verdict.share + 1e-6:
        yield (
            f"{name}: the saved check showed {share:.0%} for the same code, which earns "
            f"{verdict.share:.0%} here. It may need a file, a deleted cell or another library."
        )


def _newer_python(copy: StudentCopy, name: str) -> Iterator[str]:
    theirs, ours = copy.notebook.python, sys.version_info[:2]
    if theirs <= ours:
        return
    used, home = copy.effects.behind(name), copy.home_of(name)
    broken = [
        index
        for index, code in enumerate(copy.code)
        if any(s.error for s in code.statements)
        and (index == home or any(s.binds & used for s in code.statements))
    ]
    if broken:
        yield (
            f"{name} does not parse on this Python {ours[0]}.{ours[1]}, and was saved by "
            f"Python {'.'.join(map(str, theirs))}."
        )


def _files_left_out(submission: Submission) -> Iterator[str]:
    """Any that the code could be using: a module, or a file that it names."""
    files = submission.files
    modules = [
        data.decode(errors="replace") for n, data in files.contents.items() if n[-3:] == ".py"
    ]
    code = "\n".join([*(code.source for code in submission.copy.code), *modules])
    paths = map(PurePosixPath, files.left_out)
    if used := [
        str(p) for p in paths if p.suffix == ".py" or p.stem in code or f"*{p.suffix}" in code
    ]:
        yield f"The code may need {listed(used)}, left out for being over a limit."
