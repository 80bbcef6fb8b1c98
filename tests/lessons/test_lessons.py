"""lessons/ against solutions/, and both in an nbgrader course that knows nothing of ours."""

import ast
import json
import shutil

import nbformat
import pytest
from support import (
    CORE,
    LESSONS,
    ROOT,
    blank,
    cell,
    contents,
    core_scores,
    grade_id,
    reference,
    run,
    scores,
    solved,
    submit,
)

from mlp_lib import exercises


def test_lessons_are_up_to_date(pristine_course):
    current = {k: v for k, v in contents(ROOT / "lessons").items() if k.parent.name in LESSONS}
    assert contents(pristine_course / "lessons") == current, "Run `make lessons`."


@pytest.mark.parametrize("lesson", LESSONS)
def test_each_exercise_has_a_blank_with_a_contract_and_a_check(lesson):
    notebook = blank(lesson)
    own = {name: e for name, e in exercises.by_name().items() if e.lesson == lesson}
    code = [c for c in notebook.cells if c.cell_type == "code"]
    assert {grade_id(c) for c in code if "NotImplementedError" in c.source} == set(own)
    for name, exercise in own.items():
        answer = ast.parse(cell(notebook, name).source).body[0]
        assert answer.name == name and ast.get_docstring(answer)
        for function in answer.body[1:] if isinstance(answer, ast.ClassDef) else [answer]:
            assert ast.unparse(function.body[-1]) == "raise NotImplementedError()"
            assert len(function.body) <= 2
        assert cell(notebook, f"{name}-check").source == f"check({name})"
        assert cell(notebook, f"{name}-check").metadata.nbgrader.points == exercise.points


@pytest.mark.parametrize("lesson", LESSONS)
def test_reference_is_stored_with_full_marks_and_described_pictures(lesson):
    notebook = reference(lesson)
    for checked in (c for c in notebook.cells if c.source.startswith("check(")):
        points = checked.metadata.nbgrader.points
        assert f"right, {points} of {points} points" in checked.outputs[-1].data["text/plain"]
    outputs = [output for c in notebook.cells for output in c.get("outputs", [])]
    pictures = [output for output in outputs if "image/png" in output.get("data", {})]
    assert pictures
    assert all(len(picture.metadata["image/png"]["alt"]) > 20 for picture in pictures)


def up_to_last_check(notebook):
    """Without the training, which takes most of the time and carries no points."""
    notebook.cells = notebook.cells[: notebook.cells.index(cell(notebook, "SGD-check")) + 1]
    return notebook


def test_a_broken_reference_fails_nbval(tmp_path):
    notebook = up_to_last_check(reference())
    cell(notebook, "softmax").source = cell(solved(softmax="softmax/global-max"), "softmax").source
    nbformat.write(notebook, tmp_path / "broken.ipynb")
    output = run("pytest", "--nbval", "--nbval-current-env", "broken.ipynb", cwd=tmp_path, status=1)
    assert "2 failed" in output  # softmax's check, and the last cell, which points back to it
    assert "Rows far below the batch" in output
    assert "not every check passes" in output


@pytest.mark.slow
def test_scores_in_a_stock_course(tmp_path):
    shutil.copytree(ROOT / "solutions" / CORE, tmp_path / "source" / CORE)
    run("nbgrader", "generate_assignment", CORE, cwd=tmp_path)
    submit(tmp_path, "blank", blank())
    submit(tmp_path, "near", up_to_last_check(solved(relu="relu/step", SGD="SGD/pairs-only")))
    run("nbgrader", "autograde", CORE, cwd=tmp_path)
    assert scores(tmp_path) == {"blank": core_scores(0, 0, 0, 0), "near": core_scores(0, SGD=4)}


@pytest.mark.parametrize(
    "answer, message", [("softmax/helpers", "Success"), ("softmax/axis-zero", "columns sum to 1")]
)
@pytest.mark.slow
def test_validate(tmp_path, answer, message):
    (tmp_path / "mine.ipynb").write_text(json.dumps(up_to_last_check(solved(softmax=answer))))
    assert message in run("nbgrader", "validate", "mine.ipynb", cwd=tmp_path)
