"""The manual's worked examples print what their pages show."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from own_course import GUIDE, write_exercise
from support import ROOT, run

pytestmark = pytest.mark.slow


def steps_of(page):
    """Return each command in the page's console blocks, with the output shown below it."""
    blocks = "".join(re.findall(r"(?ms)^```console\n(.*?)^```", page))
    return [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", blocks)[1:]]


def comparable(output):
    """Submissions are graded at the same time, so their lines of progress come in any order."""
    progress, rest = [], []
    for line in output.splitlines():
        without_count, is_progress = re.subn(r"\[\d+/\d+\] ", "", line)
        (progress if is_progress else rest).append(without_count)
    return sorted(progress), rest


def test_the_tutorial_prints_what_it_shows(tmp_path):
    steps = steps_of((ROOT / "docs/tutorial.md").read_text(encoding="utf-8"))
    assert len(steps) > 10
    folder = ROOT
    for command, shown in steps:
        words = [word.replace("~", str(tmp_path)) for word in shlex.split(command)]
        if words[0] == "cd":
            folder = Path(words[1])
            continue
        printed = run(*words, cwd=folder).replace(str(tmp_path), "~")
        assert comparable(printed) == comparable(shown), command


def test_the_example_exercise_tells_a_student_what_its_page_shows(course):
    write_exercise(course)
    run("mlp-course", "trust", cwd=course)
    _, right, wrong = re.findall(r"(?ms)^```python\n(.*?)^```", GUIDE)
    lines = ["from mlp_lib import check", "from mxnet import nd"]
    script = course / "answers.py"
    script.write_text("\n".join([*lines, right, "check(leaky_relu)", wrong, "check(leaky_relu)"]))
    printed = run(sys.executable, script, cwd=course)
    assert "leaky_relu: right, 5 of 5 points" in printed
    assert re.search(r"(?ms)^```text\n(.*?)^```", GUIDE)[1] in printed
