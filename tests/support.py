"""Notebooks, answers and commands for the tests."""

import atexit
import contextlib
import csv
import functools
import io
import json
import linecache
import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbgrader.api import Gradebook

from mlp_lib import cli, exercises, own_exercises
from mlp_lib.checking.limits import Limits
from mlp_lib.classroom.course import Course
from mlp_lib.classroom.database.store import Database
from mlp_lib.classroom.patches.feedback import CourseFeedback
from mlp_lib.classroom.patches.generate import CourseGenerateAssignment
from mlp_lib.grading.hold import describe_grader_hold
from mlp_lib.grading.read.folder import FileRules, Folder
from mlp_lib.grading.read.lesson import Lesson
from mlp_lib.grading.read.student_copy import StudentCopy
from mlp_lib.grading.read.submission import candidates
from mlp_lib.grading.run.time_budget import TimeBudget
from mlp_lib.grading.score.first_pass import FirstPass
from mlp_lib.grading.score.grade import grade_best
from mlp_lib.grading.score.judging import Judging
from mlp_lib.notebook.reading import parse_notebook
from mlp_lib.running import choosing
from mlp_lib.running.files import Files
from mlp_lib.running.sandbox.client import Sandbox

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
CORE = "02-mlp-scratch"
CORE_EXERCISES = ["relu", "softmax", "cross_entropy", "SGD"]
LESSONS = sorted(path.name for path in ROOT.glob("solutions/[!.]*/"))
IMPORTS = "import mxnet as mx\nimport numpy as np\nfrom mxnet import autograd, gluon, nd\nctx = mx.cpu()\n"
ANSWERS = {
    answer["id"]: answer
    for path in sorted(ROOT.glob("tests/answers/*.json"))
    for answer in json.loads(path.read_text())
}


def assert_as_labelled(verdict, answer):
    named = [finding.mistake for finding in verdict.findings]
    if answer["verdict"] == "right":
        assert (verdict.state, verdict.points) == ("right", verdict.max_points), verdict
    elif answer["verdict"] == "builtin":
        assert (named, verdict.points) == (["builtin"], 0)
    else:
        assert named[:1] == [answer["mistake"]], verdict
        assert verdict.points < verdict.max_points
        assert verdict.points == answer.get("points", verdict.points) <= answer.get("at_most", 5)


def environment(**more):
    return os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | more


def run(*command, cwd=None, status=0, env=None):
    """What a command printed, on either stream."""
    result = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment(**env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        stdin=subprocess.DEVNULL,
        text=True,
        errors="replace",
        timeout=1200,
    )
    assert status is None or result.returncode == status, result.stdout
    return result.stdout


def mlp(course, *words, status=0):
    """What `mlp-course` printed, run in this process."""
    printed, path = io.StringIO(), os.environ["PATH"]
    with (
        contextlib.chdir(course),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
    ):
        try:
            cli.main(list(map(str, words)))
        except SystemExit as end:
            output = printed.getvalue() + (end.code if isinstance(end.code, str) else "")
            assert status is None or int(bool(end.code)) == status, output
        finally:
            os.environ["PATH"] = path
    return output


def feedback_pages(course, lesson=CORE):
    """`nbgrader generate_feedback` in this process. Returns each student's page."""
    directory = Course.load(course).directory
    directory.assignment_id = lesson
    CourseFeedback(coursedir=directory, config=directory.config).start()
    return {path.parts[-3]: path for path in course.glob(f"feedback/*/{lesson}/*.html")}


def plain_export(course, lesson=CORE):
    """Each student's row."""
    mlp(course, "export", lesson, "--out", "plain.csv")
    with (course / "plain.csv").open() as file:
        return {row["student_id"]: row for row in csv.DictReader(file)}


def exported(course, lesson=CORE):
    return {s: (row["status"], row["score"]) for s, row in plain_export(course, lesson).items()}


def read(path):
    return nbformat.read(path, as_version=4)


def blank(lesson=CORE):
    return read(ROOT / "lessons" / lesson / f"{lesson}.ipynb")


def reference(lesson=CORE):
    return read(ROOT / "solutions" / lesson / f"{lesson}.ipynb")


def grade_id(cell):
    return cell.metadata.get("nbgrader", {}).get("grade_id")


def cell(notebook, name):
    return next(c for c in notebook.cells if grade_id(c) == name)


def solved(lesson=CORE, **sources):
    """The lesson as a student hands it in: right, except for the given sources or answer ids."""
    notebook = blank(lesson)
    for answer in reference(lesson).cells:
        if answer.metadata.get("nbgrader", {}).get("solution"):
            cell(notebook, grade_id(answer)).source = answer.source
    for name, source in sources.items():
        cell(notebook, name).source = ANSWERS[source]["source"] if source in ANSWERS else source
    return notebook


def submit(course, student, content, name=None, lesson=CORE):
    path = course / "submitted" / student / lesson / (name or f"{lesson}.ipynb")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def gradebook(course):
    return Gradebook(f"sqlite:///{course}/gradebook.db")


def scores(course, lesson=CORE):
    """Each student's automatic score for each cell."""
    with gradebook(course) as book:
        return {
            submission.student_id: {g.name: g.auto_score for g in submission.notebooks[0].grades}
            for submission in book.find_assignment(lesson).submissions
        }


def core_scores(relu=5, softmax=5, cross_entropy=5, SGD=5):
    points = [relu, softmax, cross_entropy, SGD]
    return {f"{name}-check": value for name, value in zip(CORE_EXERCISES, points, strict=True)}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def solution_lines():
    """The telling lines of the references' code: long enough not to occur by chance."""
    cells = [c for lesson in LESSONS for c in reference(lesson).cells if c.cell_type == "code"]
    regions = [c.source.partition("### BEGIN SOLUTION")[2] for c in cells]
    lines = {line.strip() for region in regions for line in region.splitlines()}
    lines.remove("net = gluon.nn.Sequential()")  # lessons 05 and 08 teach this line
    return sorted(
        line for line in lines if len(line) > 22 and not line.startswith(("#", "for ", "with "))
    )


def configure(course, *lines):
    with (course / "nbgrader_config.py").open("a") as config:
        config.write("".join(f"{line}\n" for line in lines))


def statuses(course, lesson=CORE):
    with Database(course) as database:
        return database.results.all(lesson)


def hold_texts(result):
    """The grader's holds, as they are shown."""
    return [describe_grader_hold(hold) for hold in result.holds]


def graded_text(course, student, lesson=CORE):
    return (course / "autograded" / student / lesson / f"{lesson}.ipynb").read_text()


def add_cell(notebook, source, after=None):
    """A new code cell: after the named one, or else at the end."""
    index = notebook.cells.index(cell(notebook, after)) + 1 if after else len(notebook.cells)
    notebook.cells.insert(index, nbformat.v4.new_code_cell(source))
    return notebook


def add_graded_cell(notebook, name, source, points, after, **settings):
    """An instructor's own cell, in a reference notebook."""
    added = add_cell(notebook, source, after).cells[notebook.cells.index(cell(notebook, after)) + 1]
    defaults = {"grade": True, "locked": True, "solution": False, "task": False, "points": points}
    added.metadata["nbgrader"] = defaults | {"grade_id": name, "schema_version": 3} | settings
    return added


def republish(course, notebook, lesson=CORE, status=0):
    nbformat.write(notebook, course / "solutions" / lesson / f"{lesson}.ipynb")
    return run("nbgrader", "generate_assignment", lesson, "--force", cwd=course, status=status)


@functools.cache
def shared_sandbox():
    """One takes seconds to start. It knows no course's own exercises."""
    own_exercises.use(None)
    started = Sandbox(1, Limits())
    atexit.register(started.__exit__)
    return started


def regenerate(course, notebook, lesson=CORE):
    """As `republish`, in this process."""
    nbformat.write(notebook, course / "solutions" / lesson / f"{lesson}.ipynb")
    with pytest.MonkeyPatch.context() as patch:
        if not (course / "exercises").exists():
            runner = contextlib.nullcontext(shared_sandbox())
            patch.setattr(choosing, "best_runner", lambda _: runner)
        directory = Course.load(course).directory
        directory.assignment_id = lesson
        CourseGenerateAssignment(coursedir=directory, config=directory.config, force=True).start()


# Runs a command on what looks to it like a kernel without Landlock.
WITHOUT_LANDLOCK = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), 444)
rules.load()
os.execvp(sys.argv[1], sys.argv[1:])
"""


def zipped(target, files):
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return target


@functools.cache
def released(lesson=CORE):
    return Lesson.load(ROOT / "lessons" / lesson / f"{lesson}.ipynb")


def graded_folder(folder, runner, lesson=CORE, seed=0):
    """As autograde does it, without the gradebook."""
    lesson = released(lesson) if isinstance(lesson, str) else lesson
    return grade_best(candidates(Folder.scan(folder), lesson, FileRules()), runner, seed)


def save(folder, notebook, files=None, lesson=CORE):
    for name, content in {f"{lesson}.ipynb": notebook, **(files or {})}.items():
        text = json.dumps(content) if isinstance(content, dict) else content
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def as_in_0_1_0(notebook):
    """Without the cells and the stamp that lessons have gained since."""
    notebook.cells = [
        c for c in notebook.cells if grade_id(c) or re.fullmatch(r"(text|code)-\d+", c.id)
    ]
    del notebook.metadata["mlp_course"]
    return notebook


def edited_lesson(case, notebook, folder):
    """Save a blank lesson with a case's edits made, as tests/answers/README.md describes them."""
    files, added = {}, {}
    cells = list(notebook.cells)
    for edit, *words in case["edits"]:
        if edit == "solve":
            for answer in cells:
                if answer.cell_type == "code" and answer.metadata.get("nbgrader", {}).get(
                    "solution"
                ):
                    answer.source = cell(solved(case["lesson"]), answer.id).source
            continue
        place, text = words[0], words[-1]
        if edit == "file":
            files[place] = text
            continue
        index = {"end": -1}.get(place, place)
        target = cells[index] if isinstance(index, int) else cell(notebook, place)
        if edit in ("before", "after"):
            new = nbformat.v4.new_code_cell(text)
            anchor = added.get(place, target) if edit == "after" else target
            notebook.cells.insert(notebook.cells.index(anchor) + (edit == "after"), new)
            added |= {place: new} if edit == "after" else {}
        else:
            assert edit == "set" or words[1] in target.source
            target.source = text if edit == "set" else target.source.replace(words[1], text)
    return save(folder, notebook, files, case["lesson"])


def defined(source):
    """The names that a cell makes. As in a kernel, its text can be looked up."""
    name, namespace = f"<cell {hash(source)}>", {"__name__": "__main__"}
    linecache.cache[name] = (0, None, (IMPORTS + source).splitlines(keepends=True), name)
    exec(compile(IMPORTS + source, name, "exec"), namespace)
    return namespace


@functools.cache
def _solved_text(lesson):
    return json.dumps(solved(lesson))


def verdict_in_lesson(answer, runner, seed):
    """The answer stands in its own cell, with the lesson's other answers right."""
    exercise = exercises.by_name()[answer["exercise"]]
    notebook = json.loads(_solved_text(exercise.lesson))
    for each in notebook["cells"]:
        if each["id"] == exercise.name:
            each["source"] = IMPORTS + answer["source"]
    copy = StudentCopy(released(exercise.lesson), parse_notebook(json.dumps(notebook).encode()))
    judging = Judging(seed, False, runner.limits.cpu_seconds, list(copy.lesson.exercises))
    with TimeBudget(runner) as budget:
        return FirstPass(copy.definitions, Files(), budget, judging).thorough(exercise).verdict


def environment_with(requirement, folder):
    """A new environment that holds our package alone, and borrows its dependencies."""
    run("uv", "venv", "--python", sys.executable, folder)
    run("uv", "pip", "install", "--python", folder, "--no-deps", requirement)
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return packages


def ids_in(path):
    return [answer["id"] for answer in json.loads(path.read_text())]
