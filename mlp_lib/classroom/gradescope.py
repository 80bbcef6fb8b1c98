"""Build Gradescope's autograder zip, and be the program that it runs."""

import importlib.metadata
import io
import json
import sys
import sysconfig
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..checking import show
from ..checking.limits import Limits
from ..files import write_atomically
from ..grading.in_nbgrader.gradebook import Records
from ..grading.in_nbgrader.settings import Grader
from ..grading.read.folder import Folder
from ..grading.read.lesson import Lesson, LessonCell
from ..grading.read.notebook import Ungradable
from ..grading.run.sandbox.client import Sandbox, SandboxError
from ..grading.run.sandbox.readable import PACKAGE
from ..grading.score.grade import Result, grade
from .course import Course
from .pages import TEMPLATES

# Gradescope gives 768 MB in all, and the grader itself needs some 300.
MAX_MEMORY_MB = 400


def build_zip(course: Course, name: str, out: Path) -> None:
    settings = Grader(config=course.directory.config)
    with course.gradebook() as gradebook:
        records = Records(gradebook, name)
    lesson = records.load_lesson(course.directory)
    limits = replace(settings.limits, memory_mb=min(settings.memory_mb, MAX_MEMORY_MB))
    job: dict[str, Any] = {
        "notebook": lesson.name,
        "masters": records.masters,
        "limits": vars(limits),
    }
    job |= {"seed": max(settings.seed, 0), "confine": settings.confine}
    released = course.folder("release", ".", name) / f"{lesson.name}.ipynb"
    files = {
        "grader.json": json.dumps(job).encode(),
        f"lesson/{released.name}": released.read_bytes(),
        **{f"lesson/{path}": data for path, data in lesson.support.items()},
        **{script: (TEMPLATES / script).read_bytes() for script in ("setup.sh", "run_autograder")},
        **_requirements(),
    }
    for path in PACKAGE.rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            files[path.relative_to(PACKAGE.parent).as_posix()] = path.read_bytes()
    write_atomically(out, _zipped(files))


def _requirements() -> dict[str, bytes]:
    """What the package needs, held to the versions that are installed here."""
    names = {found.name for found in importlib.metadata.distributions()} - {"mlp-course"}
    pins = {f"{name}=={importlib.metadata.version(name)}" for name in names}
    needs = importlib.metadata.requires("mlp-course") or []
    return {
        "python-version.txt": sysconfig.get_python_version().encode(),
        "requirements.txt": "\n".join(n for n in needs if not n.startswith("mxnet")).encode(),
        "constraints.txt": "\n".join(sorted(pins)).encode(),
    }


def _zipped(files: dict[str, bytes]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def run(root: Path) -> int:
    """Grade root/submission. One that cannot be graded gets a reason and no score."""
    job = json.loads((root / "source/grader.json").read_text())
    lesson = Lesson.load(root / "source/lesson" / f"{job['notebook']}.ipynb", job["masters"])
    try:
        with Sandbox(
            1, Limits(**job["limits"]), job["confine"], [root / "source/lesson"]
        ) as sandbox:
            notebook, modules = Folder.scan(root / "submission").read(lesson.name)
            results = _results(lesson, grade(lesson, notebook, modules, sandbox, job["seed"]))
    except (Ungradable, SandboxError) as reason:
        results = {"output": f"Not graded. {reason}", "output_format": "text"}
        print(results["output"])
    write_atomically(root / "results/results.json", json.dumps(results).encode())
    return 0 if "tests" in results else 1


def _results(lesson: Lesson, result: Result) -> dict[str, Any]:
    notes = list(result.repairs)
    if any(cell.is_graded and not cell.is_test for cell in lesson.cells):
        notes.append("Written answers are graded by your instructor, and are not counted here.")
    tests = [_test(cell, result) for cell in lesson.cells if cell.is_test]
    return {"output": "\n".join(notes), "output_format": "text", "tests": tests}


def _test(cell: LessonCell, result: Result) -> dict[str, Any]:
    name = str(cell.name)
    texts = [show.as_text(result.verdicts[exercise.name]) for exercise in cell.checked]
    texts += [show.printable(result.tests[name].output)] if name in result.tests else []
    return {
        "name": name.removesuffix("-check"),
        "score": result.scores[name],
        "max_score": cell.points,
        "status": "passed" if result.scores[name] == cell.points else "failed",
        "output": "\n".join(texts),
        "output_format": "text",
        "visibility": "after_published" if cell.has_hidden_tests else "visible",
    }


if __name__ == "__main__":
    sys.exit(run(Path(sys.argv[1])))
