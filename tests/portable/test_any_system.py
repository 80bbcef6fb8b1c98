"""`check` and `hint` in a real kernel. Runs in the handout's own environment, on any system.

python -m pytest --noconftest tests/portable
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from kernels import kernel, shown, still_running

TESTS = Path(__file__).parents[1]
ANSWERS = [
    answer
    for name in ("answers", "core-from-contract")
    for answer in json.loads((TESTS / f"answers/{name}.json").read_bytes())
]
IMPORTS = """
from mlp_lib import check, exercises, hint, student
import mxnet as mx
import numpy as np
from mxnet import autograd, nd
ctx = mx.cpu()
"""
WIDGETS = {
    "backward_pass()": "",
    "descent(step)": "def step(p, v, lr, mu): p -= lr * p.grad",
    "curve_fitting(flat)": "def flat(f, x): return 0 * x",
}
RIGHT = "def relu(X):\n    return nd.maximum(X, 0)\ncheck(relu)"


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    with kernel(tmp_path_factory.mktemp("lessons é"), MLP_COURSE_SPAWN="1") as started:
        yield started


def afresh(notebook, source):
    notebook.run("%reset -f")
    return shown(notebook.run(f"{IMPORTS}\n{source}"))


@pytest.mark.parametrize("answer", ANSWERS, ids=[answer["id"] for answer in ANSWERS])
def test_the_labelled_answers_of_lesson_02(notebook, answer):
    name = answer["exercise"]
    afresh(notebook, answer["source"])
    verdict = f"v = student.verdict_on(exercises.by_name()[{name!r}], {name}, globals())"
    found = shown(notebook.run(f"{verdict}; print(v.state, *[f.mistake for f in v.findings[:1]])"))
    mistake = answer.get("mistake")
    labels = {"right": "right", "builtin": "wrong builtin", "wrong": f"wrong {mistake}"}
    assert found.strip() == labels[answer["verdict"]]


@pytest.mark.parametrize(
    "body, told",
    [
        ("while True: pass", "time limit"),
        ("hoard = [bytearray(10**8) for _ in range(99)]", "MB of memory"),
        ("import os; os.abort()", "its process"),
    ],
)
def test_a_runaway_answer_costs_only_its_check(notebook, body, told):
    limits = "student.verdict_on.__defaults__ = (0, student.Limits(wall_seconds=6, memory_mb=300))"
    assert told in afresh(notebook, f"{limits}\ndef relu(X):\n    {body}\ncheck(relu)")
    assert "relu: right" in shown(notebook.run(RIGHT))


def test_the_check_command_runs_a_notebook_in_order(tmp_path):
    sources = [IMPORTS, "%%capture\n%%time\nglobals()['LOW'] = 0", "!mkdir x\nundefined"]
    sources += [RIGHT.replace("0", "LOW"), "def relu(X): return X"]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    (path := tmp_path / "mine.ipynb").write_text(json.dumps({"cells": cells}))
    command = sys.executable, "-m", "mlp_lib", "check", "--json", path
    (entry,) = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    assert entry["exercises"]["relu"]["points"] == 5


@pytest.mark.parametrize("call", WIDGETS)
def test_the_widgets(notebook, call):
    picture, controls, _ = notebook.run(
        f"{IMPORTS}\nfrom mlp_lib import plots\n{WIDGETS[call]}\nplots.{call}"
    )
    assert "image/png" in picture.data
    assert "application/vnd.jupyter.widget-view+json" in controls.data


def test_lesson_07(notebook):
    lesson = json.loads(next(TESTS.parent.glob("solutions/07*/*.ipynb")).read_bytes())
    sources = ["".join(c["source"]) for c in lesson["cells"] if c["cell_type"] == "code"]
    text = afresh(notebook, "\n".join(sources))
    assert text.count("right, 5 of 5 points") == 5 and "there are controls here" in text


def test_lesson_08(notebook):
    lesson = json.loads(next(TESTS.parent.glob("solutions/08*/*.ipynb")).read_bytes())
    sources = ["".join(c["source"]) for c in lesson["cells"] if c["cell_type"] == "code"]
    text = afresh(notebook, "\n".join(sources))
    assert text.count("right, 5 of 5 points") == 5 and "Saved my-network.npz" in text


@pytest.mark.parametrize("name", ["unregistered", "no-super", "two-sizes", "forward-blank"])
def test_a_wrong_answer_that_is_a_class(notebook, name):
    answers = json.loads((TESTS / "answers/08-to-a-framework.json").read_bytes())
    answer = next(one for one in answers if one["id"] == f"Residual/{name}")
    text = afresh(notebook, f"from mxnet import gluon\n{answer['source']}\ncheck(Residual)")
    assert f"{answer['points']:g} of 5 points" in text


def test_hint(notebook):
    assert "Hint 1 of" in afresh(notebook, "def softmax(z): ...\nhint(softmax)")


def test_interrupt_and_then_a_killed_kernel(tmp_path):
    with kernel(tmp_path, MLP_COURSE_SPAWN="1") as notebook:
        stuck = "def relu(X):\n    open({!r}, 'w')\n    return 10 ** 10 ** 10\ncheck(relu)".format
        notebook.run(IMPORTS)
        assert "interrupted" in shown(notebook.run(stuck("one"), (tmp_path / "one").exists))
        assert "relu: right" in shown(notebook.run(RIGHT))
        notebook.start(stuck("two"), until=(tmp_path / "two").exists)
        left = notebook.process.children(recursive=True)
        notebook.process.kill()
        assert left
        assert not still_running(left)
