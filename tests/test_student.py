"""A student's first ten minutes: the handout, the commands, and JupyterLab."""

import json
import shutil
import sys
import zipfile

import pytest
from browser import TOKEN, browser_page, lab
from support import (
    ANSWERS,
    CORE,
    LESSONS,
    ROOT,
    WITHOUT_LANDLOCK,
    blank,
    contents,
    read,
    reference,
    run,
    solution_lines,
    solved,
)

from mlp_lib import exercises


def save(path, notebook):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook))
    return path


def test_start_never_overwrites(tmp_path):
    mine = save(tmp_path / "lessons" / CORE / f"{CORE}.ipynb", solved())
    before = mine.read_bytes()
    run("mlp-course", "start", "--copy-only", cwd=tmp_path)
    assert mine.read_bytes() == before
    assert contents(tmp_path / "lessons").keys() == contents(ROOT / "lessons").keys()


def test_the_index_lists_every_lesson_and_exercise():
    index = read(ROOT / "lessons/index.ipynb").cells[0].source
    for exercise in exercises.by_name().values():
        link = f"({exercise.lesson}/{exercise.lesson}.ipynb)"
        assert any(link in row and f"`{exercise.name}`" in row for row in index.splitlines())


def test_check_names_mistakes_whatever_the_file_is_called(tmp_path):
    path = save(tmp_path / "Untitled (3).txt", solved(softmax="softmax/axis-zero"))
    (tmp_path / "empty.ipynb").touch()
    output = run("mlp-course", "check", path, tmp_path / "empty.ipynb", status=1)
    assert "Your columns sum to 1" in output
    assert f"({CORE}): 15 of 20" in output
    assert "The file is empty" in output


def test_check_is_confined_where_it_can_be_and_works_where_it_cannot(tmp_path):
    path = tmp_path / "mine.ipynb"
    save(path, solved(relu=f"def relu(X):\n open({str(path)!r})\n return X * (X > 0)"))
    assert "PermissionError" in run("mlp-course", "check", path, status=1)
    assert "cannot confine" in run(
        sys.executable, "-c", WITHOUT_LANDLOCK, "mlp-course", "check", path
    )


@pytest.mark.parametrize("make, status", [(reference, 0), (blank, 1)])
def test_references_earn_everything_and_blanks_nothing(tmp_path, make, status):
    for lesson in LESSONS:
        save(tmp_path / f"{lesson}.ipynb", make(lesson))
    total = sum(exercise.points for exercise in exercises.by_name().values())
    output = run("mlp-course", "check", tmp_path, status=status)
    assert f"The course: {0 if status else total:g} of {total:g}" in output
    assert "✗" not in output


def test_doctor(tmp_path):
    assert run("mlp-course", "doctor").count("✓") == 5
    (tmp_path / "numpy.py").write_text("__version__ = '2.2.0'")
    save(
        tmp_path / "kernels/python3/kernel.json",
        {"argv": ["/elsewhere/python"], "display_name": ""},
    )
    broken = {"PYTHONPATH": str(tmp_path), "JUPYTER_PATH": str(tmp_path)}
    output = run("mlp-course", "doctor", env=broken, status=1)
    assert "pip install numpy==1.23.5" in output
    assert "ipykernel install" in output
    assert "✗ MXNet" in output
    assert "Traceback" not in output


def test_the_handout_installs_and_holds_no_answer(tmp_path):
    run("python", ROOT / "scripts/handout.py", tmp_path / "built")
    shutil.unpack_archive(tmp_path / "built/mlp-course-handout.zip", tmp_path)
    handout = tmp_path / "mlp-course-handout"
    wheel = next(handout.glob("*.whl"))
    for name in ("environment.yml", ".devcontainer/Dockerfile"):
        assert wheel.name in (handout / name).read_text()
    with zipfile.ZipFile(wheel) as archive:
        files = [*contents(handout).values(), *map(archive.read, archive.namelist())]
    text = b"\n".join(files).decode(errors="ignore").replace('\\"', '"')
    bodies = [answer["source"].strip().partition("\n")[2].strip() for answer in ANSWERS.values()]
    secrets = [*solution_lines(), "BEGIN SOLUTION\\n", *(body for body in bodies if len(body) > 45)]
    assert [s for s in secrets if s in text.replace(r"### BEGIN SOLUTION\n\1", "")] == []
    run("uv", "venv", "--python", sys.executable, tmp_path / "env")
    run(
        "uv",
        "pip",
        "install",
        "--python",
        tmp_path / "env",
        "-c",
        "constraints.txt",
        wheel,
        cwd=handout,
    )
    run(
        tmp_path / "env/bin/mlp-course",
        "check",
        save(tmp_path / "mine.ipynb", solved()),
        cwd=handout,
    )


def test_mending_a_softmax_in_jupyterlab(tmp_path):
    def cell_with(text):
        return page.locator(".jp-Notebook:visible .jp-CodeCell", has_text=text).last

    def run_cell(text, source=None):
        editor = cell_with(text).locator(".cm-content")
        editor.click()
        if source:
            page.keyboard.press("Control+a")
            page.keyboard.insert_text(source)
        page.keyboard.press("Control+Enter")

    settings = tmp_path / "settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    save(settings, {"windowingMode": "none"})  # so that cells out of view are on the page too
    start = "mlp-course", "start", "work", f"--LabApp.user_settings_dir={tmp_path / 'settings'}"
    with lab(start, tmp_path, tmp_path / "home") as address, browser_page() as page:
        page.goto(f"{address}/?token={TOKEN}")
        page.get_by_role("link", name="02 An MLP from scratch").click()
        for _ in range(100):  # JupyterLab ignores the key until it has a kernel
            if (
                "[ ]"
                not in cell_with("from mlp_lib import").locator(".jp-InputPrompt").inner_text()
            ):
                break
            run_cell("from mlp_lib import")
            page.wait_for_timeout(1000)
        run_cell("def softmax", ANSWERS["softmax/axis-zero"]["source"])
        run_cell("check(softmax)")
        page.get_by_text("Your columns sum to 1; each row should.").wait_for()
        page.keyboard.press("b")
        page.keyboard.press("Enter")
        page.keyboard.insert_text("hint(softmax)")
        page.keyboard.press("Control+Enter")
        page.get_by_text("Hint 1 of 3").wait_for()
        run_cell("def softmax", ANSWERS["softmax/row-max-keepdims"]["source"])
        run_cell("check(softmax)")
        page.get_by_text("softmax: right, 5 of 5 points").wait_for()
        assert page.get_by_text("Your columns sum to 1").count() == 0
