"""The lessons on Colab's Python and packages. Of google.colab itself, there is only a stand-in."""

import json
import shutil
import subprocess
from pathlib import Path

import nbformat
import pytest
from routes import (
    LESSON,
    assert_checked_and_trained,
    assert_graded_in_full,
    assert_numpy_differs_only_as_known,
    conda_python,
)
from support import (
    CORE,
    CORE_EXERCISES,
    LESSONS,
    add_cell,
    cell,
    core_scores,
    read,
    reference,
    run,
    scores,
    solved,
    submit,
    zipped,
)

pytestmark = pytest.mark.slow

PACKAGES = Path(__file__).with_name("colab-packages.txt")
FILES = """
import os, pathlib
def upload():
    if os.environ["UPLOAD"] == "fails":
        raise RuntimeError("TypeError: Cannot read properties of undefined (reading '_uploadFiles')")
    chosen = [pathlib.Path(name) for name in [os.environ["UPLOAD"]] if name]
    return {path.name: path.read_bytes() for path in chosen}
"""
# Runs on Colab's own nbclient, and keeps the outputs whatever fails.
EXECUTE = """
import sys, nbclient, nbformat
notebook = nbformat.read(sys.argv[1], 4)
nbclient.NotebookClient(notebook, allow_errors=True).execute()
nbformat.write(notebook, sys.argv[1])
"""


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return conda_python(tmp_path_factory.mktemp("colab") / "python", "3.13")


@pytest.fixture
def colab(base, tmp_path):
    """A freshly wiped machine."""
    env = tmp_path / "env"
    run("uv", "venv", "--python", base, env)
    run("uv", "pip", "install", "--python", env, "pip", "-r", PACKAGES)
    stand_in = next(env.glob("lib/*/site-packages")) / "google/colab"
    stand_in.mkdir(parents=True)
    (stand_in / "files.py").write_text(FILES)
    return env


def execute(env, notebook, upload=""):
    path = env.parent / "content" / f"{CORE}.ipynb"
    path.parent.mkdir(exist_ok=True)
    nbformat.write(notebook, path)
    variables = {"PATH": f"{env}/bin:/usr/bin:/bin", "UPLOAD": str(upload), "VIRTUAL_ENV": ""}
    run(env / "bin/python", "-c", EXECUTE, path, cwd=path.parent, env=variables)
    return path


def packages(env):
    listing = subprocess.check_output([env / "bin/python", "-m", "pip", "list", "--format=json"])
    return {(package["name"], package["version"]) for package in json.loads(listing)}


def set_up_only(handout):
    notebook = read(handout / "for-colab" / LESSON)
    notebook.cells = notebook.cells[:3]
    return notebook


def said(path):
    outputs = read(path).cells[2].outputs
    return "".join(output.get("text") or "\n".join(output.traceback) for output in outputs)


def as_colab_saves(path):
    """With its own ids, and without nbgrader's metadata, which may not survive."""
    notebook = json.loads(path.read_text())
    for number, each in enumerate(notebook["cells"]):
        del each["id"]
        each["metadata"] = {"id": f"colab{number}"}
    return json.dumps(notebook | {"nbformat_minor": 0}).encode()


def test_lesson_02_from_the_instructors_address(colab, handout, wheel, web, course):
    shutil.copy(wheel, web.folder / "course.whl")
    notebook, before = read(handout / "for-colab" / LESSON), packages(colab)
    for name in CORE_EXERCISES:
        cell(notebook, name).source = cell(reference(), name).source
    path = execute(colab, notebook)
    assert "Choose the file" not in said(path)
    assert_checked_and_trained(path)
    assert_numpy_differs_only_as_known(colab / "bin/python")
    assert {name for name, _ in packages(colab) ^ before} == {"mxnet", "mlp-course"}
    assert_graded_in_full(path, course)
    submit(course, "s2", as_colab_saves(path))
    run("nbgrader", "autograde", CORE, cwd=course)
    assert scores(course)["s2"] == core_scores()
    assert said(execute(colab, set_up_only(handout))) == ""
    # The run in order, on Colab's older IPython.
    messy = add_cell(solved(), "%%time\ndef relu(X): return X")
    path.write_text(json.dumps(messy))
    assert "20 of 20" in run(colab / "bin/python", "-m", "mlp_lib", "check", path, cwd=path.parent)


def test_the_other_lessons_from_an_upload(colab, handout, wheel, web, tmp_path):
    (web.folder / "course.whl").write_bytes(wheel.read_bytes() + b"tampered")
    before = packages(colab)
    for wrong in ("", handout / "README.md"):
        text = said(execute(colab, set_up_only(handout), upload=wrong))
        assert "its SHA-256 differs" in text
        assert "The lesson is not set up. It needs the .whl file" in text
        assert "Traceback" not in text
    assert packages(colab) == before

    (web.folder / "course.whl").unlink()
    renamed = shutil.copy(wheel, tmp_path / f"{wheel.stem} (1).whl")
    text = said(execute(colab, set_up_only(handout), upload=renamed))
    assert "could not be downloaded" in text
    assert "Ready." in text
    for lesson in sorted(set(LESSONS) - {CORE}):
        notebook = reference(lesson)
        if lesson == "06-generalisation":  # its last minute of training needs no further package
            del notebook.cells[notebook.cells.index(cell(notebook, "fit-check")) + 1 :]
        outputs = [o for c in read(execute(colab, notebook)).cells for o in c.get("outputs", [])]
        assert [
            o for o in outputs if o.output_type in ("error", "stream") and o.get("name") != "stdout"
        ] == []
        assert "not right yet" not in json.dumps(outputs)
        assert ("widget-view" in json.dumps(outputs)) == (lesson[:2] in ("01", "04", "05", "07"))


@pytest.mark.parametrize("place", ["", "drive/MyDrive/Courses/MLP/mlp-course-handout"])
def test_the_wheel_is_found_where_the_dialog_fails(colab, handout, wheel, web, place):
    (web.folder / "course.whl").unlink(missing_ok=True)
    folder = colab.parent / "content" / place
    folder.mkdir(parents=True)
    (folder / wheel.name).write_bytes(wheel.read_bytes()[:5000])
    zipped(folder / "mlp_course-old.whl", {"mlp_course-0.2.0.post1.dist-info/WHEEL": ""})
    text = said(execute(colab, set_up_only(handout), upload="fails"))
    for words in ("is cut short", "from an earlier handout", "drag the handout's .whl file"):
        assert words in text
    assert "Traceback" not in text
    shutil.copy(wheel, folder)
    text = said(execute(colab, set_up_only(handout), upload="fails"))
    assert "Ready." in text
    assert "Choose the file" not in text
