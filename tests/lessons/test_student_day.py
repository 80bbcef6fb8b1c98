"""A lesson on a bad day: untouched, resumed in the middle, and interrupted."""

import json

import pytest
from kernels import kernel, shown
from support import LESSONS, ROOT, add_cell, blank, cell, solved


def code(notebook):
    return [c.source for c in notebook.cells if c.cell_type == "code"]


def first_error(notebook, sources):
    for source in sources:
        if errors := [out for out in notebook.run(source) if out.output_type == "error"]:
            return shown(errors)


@pytest.fixture
def lesson(tmp_path):
    (tmp_path / "mine.ipynb").write_text(json.dumps(solved()))
    with kernel(tmp_path, JPY_SESSION_NAME=str(tmp_path / "mine.ipynb")) as started:
        yield started


def test_run_all_on_an_untouched_lesson_names_the_first_blank(lesson):
    outputs = (lesson.run(source) for source in code(blank("01-arrays-and-gradients")))
    error, note = next(o for o in outputs if o and o[0].output_type == "error")
    assert error.traceback == ["This cell needs xor_weights, which is still blank."]
    assert "Finish standardize first." in shown([note])


def test_a_name_from_further_down(lesson):
    notebook = add_cell(solved(), "print(accuracies)", after="relu-check")
    (lesson.folder / "mine.ipynb").write_text(json.dumps(notebook))
    said = shown(lesson.run("print(accuracies)"))
    assert "the cell that makes it is further down" in said
    assert "Run All Above" not in said


def test_an_answer_under_another_name(lesson):
    notebook = solved(relu="def ReLU(X):\n    return X")
    (lesson.folder / "mine.ipynb").write_text(json.dumps(notebook))
    lesson.run("from mlp_lib import check")
    said = shown(lesson.run("check(relu)"))
    assert "no cell defines relu" in said and "Fix relu first" in said


def test_a_blank_method_is_named_for_its_class(lesson):
    lesson.run("from mlp_lib import check\nfrom mxnet import gluon")
    lesson.run(cell(blank("08-to-a-framework"), "Residual").source)
    assert "not started" in shown(lesson.run("check(Residual)"))
    assert "This cell needs Residual, which is still blank" in shown(lesson.run("Residual(3, 4)"))


def test_resuming_says_to_run_the_cells_above(lesson):
    for source, name in [("check(relu)", "check"), ("net(some_images)", "net")]:
        outputs = lesson.run(source)
        assert outputs[0].ename == "NameError"
        assert len(outputs[0].traceback) == 1
        assert f"{name} is not defined yet" in shown(outputs)
        assert "Run All Above Selected Cell" in shown(outputs)


def test_other_errors_keep_their_tracebacks(lesson):
    lesson.run("from mlp_lib import check")
    for source in ("chekc(relu)", "def mine():\n    raise NotImplementedError()\nmine()"):
        assert "Traceback" in shown(lesson.run(source))


def test_a_notebook_that_is_no_lesson_is_left_alone(tmp_path):
    other = {"cells": [{"cell_type": "code", "source": "x = 1"}]}
    (tmp_path / "other.ipynb").write_text(json.dumps(other))
    with kernel(tmp_path) as notebook:
        assert "Traceback" in shown(notebook.run("x"))


def test_the_plot_after_an_interrupted_epoch(lesson):
    notebook = solved()
    cell(notebook, "SGD").source += "\n    import os; os.path.exists('go') and open('begun', 'w')"
    sources = code(notebook)
    training = next(i for i, source in enumerate(sources) if "for epoch in" in source)
    assert first_error(lesson, [s for s in sources[:training] if "check(" not in s]) is None
    (lesson.folder / "go").touch()
    stopped = lesson.run(sources[training], interrupt_when=(lesson.folder / "begun").exists)
    assert stopped[-2].traceback[0].startswith("Interrupted, so this cell did not finish")
    assert len(stopped[-2].traceback) <= 6
    assert first_error(lesson, sources[training + 1 :]) == (
        "No epoch has finished, so there is nothing to plot. Train again."
    )


@pytest.mark.parametrize("name", LESSONS)
def test_each_lesson_starts_with_the_colab_cell_and_ends_with_handing_in(name):
    notebook, shared = blank(name), ROOT / "scripts/cells"
    assert code(notebook)[0] == (shared / "colab-setup.py").read_text().strip()
    assert notebook.cells[-1].source == (shared / "hand-in.md").read_text().strip()
