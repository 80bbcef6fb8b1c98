"""An exercise gets at least what its check shows when the notebook is run from the top."""

import json
from pathlib import Path

import pytest
from support import (
    CORE,
    add_cell,
    as_in_0_1_0,
    blank,
    cell,
    edited_lesson,
    graded_folder,
    hold_texts,
    run,
    save,
    solved,
)

from mlp_lib.checking.limits import Limits
from mlp_lib.running.sandbox.client import Sandbox

CASES = {c["name"]: c for c in json.loads(Path(__file__).with_name("notebooks.json").read_text())}
NEEDS_EPS = "def cross_entropy(p, y):\n    return -(y * nd.log(p + EPS)).sum(axis=1)"
SETTER = "def set_eps(value):\n    global EPS\n    EPS = value"
RELU, WRONG_RELU = "def relu(X):\n    return X * (X > 0)", "def relu(X):\n    return X"


def build(case, folder):
    return edited_lesson(case, as_in_0_1_0(blank(case["lesson"])), folder)


@pytest.mark.parametrize("name", CASES)
def test_each_known_case_gets_what_it_deserves(name, sandbox, tmp_path):
    case = CASES[name]
    result = graded_folder(build(case, tmp_path), sandbox, case["lesson"])
    found = result.scores | {name: v.points for name, v in result.verdicts.items()}
    assert case["deserved"].items() <= (found | {"autograde": result.points}).items()
    assert not result.holds


@pytest.mark.slow
def test_the_check_command_agrees(tmp_path, either_process):
    names = "helper-deep-package", "helper-json", "check-all-at-end-loop", "stacked-magics"
    paths = [build(CASES[name], tmp_path / name) / f"{CORE}.ipynb" for name in names]
    output = run("mlp-course", "check", "--json", *paths)
    entries = json.loads(output[output.index("[") :])
    assert [sum(e["points"] for e in entry["exercises"].values()) for entry in entries] == [20] * 4


def test_an_unconfined_check_leaves_the_students_files_alone(tmp_path, spawning):
    notes = tmp_path / "notes.txt"
    notebook = solved(relu=WRONG_RELU)
    for source in (
        f"open({str(notes)!r}, 'w')",
        f"import os; os.remove({str(notes)!r})",
        f"import shutil; shutil.rmtree({str(tmp_path)!r})",
        f"import os; os.system('rm {notes}')",
        f"!rm {notes}",
        "open('notes.txt', 'w')",
    ):
        add_cell(notebook, source, after="relu")
    save(tmp_path, notebook, {notes.name: "mine"})
    assert "15 of 20" in run("mlp-course", "check", tmp_path / f"{CORE}.ipynb", status=1)
    assert notes.read_text() == "mine"


@pytest.fixture(scope="module")
def hasty():
    with Sandbox(1, Limits(cpu_seconds=1, wall_seconds=2)) as started:
        yield started


def around_the_answer(before, after=()):
    """With these cells above the check of a cross_entropy that needs EPS, and at the end."""
    notebook = solved(cross_entropy=f"{SETTER}\n{NEEDS_EPS}")
    for source in reversed(before):
        add_cell(notebook, source, after="cross_entropy")
    for source in after:
        add_cell(notebook, source)
    return notebook


GOOD, BAD, LOOP = "set_eps(1e-9)", "set_eps(0)", "while True: pass"
CRASH = "import ctypes; ctypes.string_at(0)"


@pytest.mark.parametrize(
    "before, after, points",
    [
        ([LOOP, GOOD], [], 5),
        ([CRASH, "import os; os._exit(0)", "import time; time.sleep(99)", GOOD], [], 5),
        ([f"{GOOD}\n{LOOP}"], [], 5),
        ([GOOD, f"{BAD}\n{LOOP}"], [], 5),
        ([GOOD, f"{BAD}\n{CRASH}"], [], 5),
        ([f"from google.colab import drive\n{GOOD}"], [], 5),
        ([f"{GOOD}\nprint('oops'"], [], 5),
        (["%matplotlib inline\n%pip install x\n%load_ext autoreload\n%autoreload 2\n%cd .\nx = 1\n%timeit x", "%%bash\nls", GOOD], [], 5),
        (["import matplotlib.pyplot as plt\nplt.imshow(train_images.pixels[0])\nplt.show()\nglobals()['EPS'] = 1e-9"], [], 5),
        ([BAD], [f"if check(cross_entropy) < 5:\n    {GOOD}\ncheck(cross_entropy)"], 5),
        (["!mkdir -p my/lib", "%%writefile my/lib/e.py\nEPS = 1e-9", "%run my/lib/e.py"], [], 5),
        (["async def eps(): return 1e-9\nEPS = await eps()"], [], 5),
        ([BAD, f"%%timeit -n1 -r1\n{GOOD}"], [], 5),
        (["!pip install torch", "import torch", BAD], [], 4),
        ([BAD, LOOP], [], 4),
        ([BAD], [GOOD], 4),
    ],
)  # fmt: skip
@pytest.mark.slow
def test_cells_that_fail_crash_or_never_end(before, after, points, hasty, tmp_path):
    result = graded_folder(save(tmp_path, around_the_answer(before, after)), hasty)
    assert (result.verdicts["cross_entropy"].points, result.holds) == (points, [])


@pytest.mark.parametrize(
    "before, after, reason",
    [
        ([BAD], ["for _ in range(30): check(cross_entropy)"], "over 20 times"),
        ([BAD, *(f"{CRASH} # {n}" for n in range(11))], [], "over 10 cells"),
        ([BAD, f"sum(range(10**10))\n{GOOD}"], [], "limits stopped: sum("),
        ([BAD, "import os\nif os.fork(): EPS = 0"], [], "a system call that is refused"),
        (["!echo 'EPS = 1e-9' > mine.py", "from mine import EPS"], [], "the module mine"),
    ],
)
def test_past_a_limit_the_score_is_held(before, after, reason, hasty, tmp_path):
    result = graded_folder(save(tmp_path, around_the_answer(before, after)), hasty)
    assert result.points >= 15
    assert [reason in hold for hold in hold_texts(result)] == [True]


def test_past_the_time_for_all_tries_the_score_is_held(hasty, tmp_path, monkeypatch):
    monkeypatch.setattr("mlp_lib.grading.run.time_budget.TIME_FACTOR", 2)
    naps = [f"import time; time.sleep(1) # {n}" for n in range(5)]
    result = graded_folder(save(tmp_path, around_the_answer([BAD, *naps])), hasty)
    assert hold_texts(result) == ["cross_entropy: the notebook ran for over 2 s."]


def test_the_definition_that_counted_is_the_one_shown(sandbox, tmp_path):
    result = graded_folder(save(tmp_path, add_cell(solved(relu=RELU), WRONG_RELU)), sandbox)
    assert (result.points, result.answers["relu"].text) == (20, RELU)


def test_a_check_has_no_effect_on_the_next(sandbox, tmp_path):
    """In a kernel each is a fork, so this answer is wrong every time."""
    warms_up = (
        "calls = []\ndef relu(X):\n    calls.append(1)\n    return X * (X > 0) * (len(calls) > 1)"
    )
    notebook = add_cell(solved(relu=warms_up), "check(relu)", after="relu-check")
    assert graded_folder(save(tmp_path, notebook), sandbox).verdicts["relu"].state == "wrong"


@pytest.mark.slow
def test_the_training_runs_for_an_answer_that_needs_it(sandbox, tmp_path):
    notebook = solved(relu=RELU, cross_entropy=f"EPS = 1e-9\n{NEEDS_EPS}", SGD="SGD/copyto")
    training = next(each for each in notebook.cells if each.source.startswith("epochs = 5"))
    training.source = training.source.replace("epochs = 5", "epochs = 1")
    cell(notebook, "relu").source = "def relu(X):\n    return (X * (X > 0)).clip(0, 1e4)"
    add_cell(
        notebook, f"if evaluate_accuracy(test_data, net) > 0.5:\n    exec({RELU!r})\ncheck(relu)"
    )
    assert graded_folder(save(tmp_path, notebook), sandbox).points == 20
