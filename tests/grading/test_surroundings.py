"""A student gets at least what `check` showed them, or a person is asked."""

import json
from pathlib import Path

import pytest
from mxnet import nd
from support import (
    add_cell,
    blank,
    cell,
    defined,
    edited_lesson,
    graded_folder,
    hold_texts,
    save,
    solved,
)

from mlp_lib.checking import assess, trying
from mlp_lib.checking.exercise import cases_of
from mlp_lib.checking.limits import Limits
from mlp_lib.exercises.generalisation import fit
from mlp_lib.grading.score import judging
from mlp_lib.running.runner import Session
from mlp_lib.running.sandbox.client import Sandbox

CASES = json.loads(Path(__file__).with_name("surroundings.json").read_text())
UNLUCKY_SEED = 1926238339
AUTOGRAD, FIT = "07-your-own-autograd", "06-generalisation"


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_each_known_case(case, sandbox, tmp_path):
    folder = edited_lesson(case, blank(case["lesson"]), tmp_path)
    result = graded_folder(folder, sandbox, case["lesson"], UNLUCKY_SEED)
    ((name, deserved),) = case["deserved"].items()
    if case["name"] == "02-helper-not-handed-in":
        assert "the module my_utils" in hold_texts(result)[0]
    else:
        assert (result.verdicts[name].points >= deserved, result.holds) == (True, [])


def relu_after(lines, inside=""):
    return solved(relu=f"{lines}\ndef relu(X):\n    {inside or 'pass'}\n    return X * (X > ZERO)")


def outcome(notebook, folder, sandbox, lesson="02-mlp-scratch"):
    result = graded_folder(save(folder, notebook, lesson=lesson), sandbox, lesson)
    return result.points, " ".join(hold_texts(result))


HARMLESS = {
    "sqlite": "import sqlite3\ndb = sqlite3.connect('a.db')\ndb.execute('create table t (x)')\ndb.execute('insert into t values (0)')\ndb.commit()\nZERO = db.execute('select x from t').fetchone()[0]",
    "logging": "import io, logging\nkept = io.StringIO()\nlog = logging.getLogger('mine')\nlog.addHandler(logging.StreamHandler(kept))\nlog.warning('0')\nZERO = int(kept.getvalue())",
    "copy": "import pathlib, shutil\npathlib.Path('a').write_text('0')\nshutil.copy('a', 'b')\nshutil.copy2('b', 'c')\nZERO = int(open('c').read())",
    "zoneinfo": "import datetime, zoneinfo\nZERO = datetime.datetime(2027, 1, 1, tzinfo=zoneinfo.ZoneInfo('Europe/London')).utcoffset().seconds",
    "asyncio": "import asyncio\nasync def zero():\n    return await asyncio.to_thread(int)\nZERO = asyncio.run(zero())",
    "threads": "from concurrent.futures import ThreadPoolExecutor\nZERO = ThreadPoolExecutor().submit(int).result()",
    "temporary file": "import tempfile\nZERO = tempfile.TemporaryFile().tell()",
    "as on Colab": "ZERO = float(nd.zeros(1).asnumpy())",
    "tqdm": "from tqdm.auto import tqdm\nZERO = sum(tqdm([0, 0]))",
    "fallback": "try:\n    import no_such_library\nexcept ImportError:\n    ZERO = 0",
}  # fmt: skip


@pytest.mark.parametrize("name", HARMLESS)
def test_what_is_harmless_works(name, sandbox, tmp_path):
    assert outcome(relu_after(HARMLESS[name]), tmp_path, sandbox) == (20, "")


@pytest.mark.parametrize(
    "command", ["!cp new.py zero.py", "%cp new.py zero.py", "%%bash\nsed -i s/1/0/ zero.py"]
)
def test_a_file_that_a_shell_command_may_change_is_held(command, sandbox, tmp_path):
    (tmp_path / "zero.py").write_text("ZERO = 1")
    notebook = add_cell(relu_after("from zero import ZERO"), command)
    points, hold = outcome(notebook, tmp_path, sandbox)
    assert (points < 20, "zero.py as a shell command leaves it" in hold) == (True, True)


@pytest.mark.parametrize(
    "inside",
    [
        "float(X.sum().asnumpy())",
        "np.ones(2)[0] = X.sum().asnumpy()",
        "print('%d' % X.sum().asnumpy())",
        "np.reshape([1], newshape=1)",
        "np.trapz([1, 2])",
        "np.trapezoid([1, 2])",
        "np.ones((2, 2)).mT",
        "np.top_k",
    ],
)
def test_what_some_numpy_allows_works_or_is_held(inside, sandbox, tmp_path):
    points, hold = outcome(relu_after("ZERO = 0", inside), tmp_path, sandbox)
    assert (points, hold) == (20, "") or "another version of NumPy" in hold


@pytest.mark.parametrize(
    "lines, inside, cause",
    [
        ("from no_such_library import ZERO", "", "the module no_such_library"),
        ("ZERO = 0", "import no_such_library", "the module no_such_library"),
        ("%run helpers.py", "", "helpers.py"),
        ("ZERO = float(np.load('zero.npy'))", "", "the file zero.npy"),
        ("ZERO = nd.load('zero.params')[0]", "", "No such file"),
        ("ZERO = int(input('Zero? '))", "", "typed input"),
        ("text = input()\ndef set_up(t):\n    global ZERO\n    ZERO = int(t)\nset_up(text)", "", "typed input"),
        ("ZERO = 0", "open('OUTSIDE/log.txt', 'a')", "outside the folder"),
        ("import subprocess\nZERO = subprocess.call(['true'])", "", "a system call"),
        ("try:\n    ZERO = int(open('zero.txt').read())\nexcept OSError:\n    ZERO = 1", "", "the file zero.txt"),
        ("", "try:\n        from fast import ZERO\n    except ImportError:\n        ZERO = 1", "the module fast"),
        ("ZERO = np.float_(0)", "", "another version of NumPy"),
        ("ZERO = 0", "np.product(X.shape)", "another version of NumPy"),
        ("ZERO = 0", "np.ones(2).ptp()", "another version of NumPy"),
        ("ZERO = 0", "np.array([1], copy=False)", "another version of NumPy"),
        ("from matplotlib import cm\nZERO = 0", "cm.get_cmap('gray')", "get_cmap"),
        ("%%memit\nZERO = 0", "", "%%memit"),
        ("import os\nif os.path.exists('helpers.py'):\n    from helpers import ZERO", "", "which files"),
        ("import os\nif os.path.exists('helpers.py'):\n    from helpers import *", "", "which files"),
        ("from glob import glob\nZERO = int(open(glob('*.txt')[0]).read())", "", "which files"),
        ("import configparser\np = configparser.ConfigParser()\np.read('a.ini')\nZERO = p.getint('a', 'b', fallback=1)", "", "which files"),
        ("import sqlite3\nZERO = sqlite3.connect('a.db').execute('select x from t').fetchone()[0]", "", "no such table"),
        ("import os\nZERO = int(os.getenv('ZERO', 1))", "", "environment variables"),
        ("import os\nZERO = 0", "os.environ['USERNAME']", "environment variables"),
        ("import os\nZERO = int(os.name != 'nt')", "", "operating system"),
        ("import sys\nON_COLAB = 'google.colab' in sys.modules\nif ON_COLAB:\n    %run helpers.py", "", "which libraries"),
        ("lines = !echo 0\nZERO = int(lines[0])", "", "shell command"),
        ("%store -r ZERO", "", "%store"),
        ("open('a.txt', 'wb').write(b'Jos\\xe9 0')\nZERO = int(open('a.txt').read()[-1])", "", "UTF-8"),
        ("gpu = mx.gpu()\nZERO = 0", "X.as_in_context(gpu).asnumpy()", "GPU"),
    ],
)  # fmt: skip
def test_what_the_surroundings_could_cause_is_held(lines, inside, cause, sandbox, tmp_path):
    notebook = relu_after(lines, inside.replace("OUTSIDE", str(tmp_path)))
    points, hold = outcome(notebook, tmp_path, sandbox)
    assert (points < 20, hold[:4], cause in hold) == (True, "relu", True), hold


@pytest.mark.parametrize(
    "lines",
    [
        "import torch\nZERO = 1",
        "from no_such_library import *\nZERO = 1",
        "name = input()\nZERO = 1",
        "from mxnet import no_such_name as ZERO",
        "import os, sys\nON_COLAB = 'google.colab' in sys.modules\nos.path.exists('a')\nZERO = 1",
        "import sys\nZERO = sys.maxsize",
        "ZERO = np.relu(0)",
        "ctx = mx.gpu() if mx.context.num_gpus() else mx.cpu()\nZERO = nd.ones(1, ctx)",
        "np.zero = 1\nZERO = getattr(np, 'zero', 0)",
        "np.save('one.npy', 1)\nZERO = float(np.load('one.npy'))",
    ],
)
def test_a_wrong_answer_beside_an_obstacle_is_not_held(lines, sandbox, tmp_path):
    points, hold = outcome(relu_after(lines), tmp_path, sandbox)
    assert (points < 20, hold) == (True, "")


@pytest.mark.parametrize(
    "helper, cause",
    [
        ("import os\nZERO = int(os.getenv('ZERO', 1))", "environment variables"),
        ("try:\n    from fast import ZERO\nexcept ImportError:\n    ZERO = 1", "tries to import"),
    ],
)
def test_a_helper_file_that_asks_about_the_machine_is_held(helper, cause, sandbox, tmp_path):
    (tmp_path / "settings.py").write_text(helper)
    assert cause in outcome(relu_after("from settings import ZERO"), tmp_path, sandbox)[1]


def test_a_missing_import_below_the_check_is_held(sandbox, tmp_path):
    notebook = add_cell(relu_after(""), "from my_constants import ZERO")
    assert "the module my_constants" in outcome(notebook, tmp_path, sandbox)[1]


@pytest.fixture(scope="module")
def hasty():
    with Sandbox(1, Limits(cpu_seconds=1)) as started:
        yield started


@pytest.fixture
def turns(monkeypatch):
    """The transcript of every turn that any process takes."""
    seen, supervise = [], Session._supervise

    def noting(*arguments):
        seen.append(supervise(*arguments))
        return seen[-1]

    monkeypatch.setattr(Session, "_supervise", noting)
    return seen


def time_outs(turns):
    return sum(bool(t.exit_reason and t.exit_reason.cause == "time-limit") for t in turns)


@pytest.mark.parametrize(
    "name, header, try_out",
    [
        ("unbroadcast", "grad, shape", "unbroadcast(nd.ones(2), (1,))"),
        ("backward_order", "root", "print(len(backward_order(diamond()[-1])))"),
        ("backpropagate", "root", "L = diamond()[-1]\nbackpropagate(L)\nL.grad"),
    ],
)
def test_an_endless_loop_costs_its_time_once(name, header, try_out, hasty, turns, tmp_path):
    calls_another = "    backward_order(root)\n" if name == "backpropagate" else ""
    source = f"def {name}({header}):\n{calls_another}    while True:\n        pass"
    notebook = add_cell(solved(AUTOGRAD, **{name: source}), try_out, after=name)
    assert outcome(notebook, tmp_path, hasty, AUTOGRAD) == (20, "")
    assert time_outs(turns) == 1


def test_a_loop_that_ends_when_run_in_order_is_not_taken_for_endless(hasty, tmp_path):
    source = "STUCK = True\nexec('STUCK = False')\ndef relu(X):\n    while STUCK: pass\n    return X * (X > 0)"
    assert outcome(solved(relu=source), tmp_path, hasty) == (20, "")


def test_an_answer_that_is_only_slow_is_held(hasty, tmp_path):
    points, hold = outcome(relu_after("ZERO = 0", "sum(range(10**10))"), tmp_path, hasty)
    assert (points, "has no endless loop" in hold) == (15, True)


@pytest.mark.parametrize("relu, most", [("relu/where", 1), ("relu/cap-six", 2)])
def test_right_answers_share_a_process_and_a_wrong_one_adds_one(
    relu, most, sandbox, tmp_path, monkeypatch
):
    started, start = [], sandbox.start
    monkeypatch.setattr(sandbox, "start", lambda *a: started.append(a) or start(*a))
    outcome(add_cell(solved(relu=relu), "relu(nd.ones(2))", after="relu"), tmp_path, sandbox)
    assert len(started) == most


@pytest.mark.parametrize(
    "damage", ["nd.exp = None", "autograd.set_recording(True)", "np.seterr(all='raise')"]
)
def test_what_one_answer_does_to_its_process_costs_the_next_nothing(damage, sandbox, tmp_path):
    assert outcome(relu_after("ZERO = 0", damage), tmp_path, sandbox)[0] >= 15
    result = graded_folder(tmp_path, sandbox)
    assert [result.verdicts[n].state for n in ("softmax", "cross_entropy", "SGD")] == ["right"] * 3


# Only the search finds that it is one step from right.
SMALL_MISTAKE = "def SGD(params, lr):\n    for i in range(len(params)):\n        params[i][:] = params[i] - lr * params[i].grad.T"


def test_the_search_gives_the_same_however_often_it_is_interrupted(sandbox, tmp_path, monkeypatch):
    at_once = graded_folder(save(tmp_path, solved(SGD=SMALL_MISTAKE)), sandbox)
    assert at_once.verdicts["SGD"].points == 3
    monkeypatch.setattr(trying, "BATCH_SECONDS", 0)
    assert graded_folder(tmp_path, sandbox) == at_once


def test_a_search_that_runs_out_of_time_is_held(sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr(judging, "SEARCH_TIME_FACTOR", 0)
    points, hold = outcome(solved(SGD=SMALL_MISTAKE), tmp_path, sandbox)
    assert (points < 18, "search for a small mistake" in hold) == (True, True)


@pytest.mark.slow
def test_weights_stored_under_the_seed_of_check_earn_nothing(sandbox, tmp_path):
    answers = [
        cell(solved(FIT), name).source for name in ("l2_penalty", "dropout", "best_epoch", "fit")
    ]
    arguments = cases_of(fit.EXERCISE, assess.DEFAULT_SEED)[0].args.values()
    trained = defined("\n".join(["from mxnet import gluon", *answers]))["fit"](
        *map(nd.array, arguments)
    )
    nd.save(str(tmp_path / "stored.params"), trained)
    save(tmp_path, solved(FIT, fit="def fit(*a):\n    return nd.load('stored.params')"), lesson=FIT)
    results = [graded_folder(tmp_path, sandbox, FIT, seed) for seed in (0, 1)]
    assert [result.verdicts["fit"].points for result in results] == [5, 0]
    assert "far more under the seed of `check`" in hold_texts(results[1])[0]


@pytest.mark.slow
def test_training_that_goes_worse_than_the_margin_gets_what_check_showed(sandbox, tmp_path):
    labels = cases_of(fit.EXERCISE, assess.DEFAULT_SEED)[0].args["y"]
    unlucky = (
        f"{cell(solved(FIT), 'fit').source.replace('def fit(', 'def train(')}\n"
        "def fit(X, y, X_val, y_val):\n"
        f"    rows = 5000 if y[:9].asnumpy().tolist() == {labels[:9].tolist()} else 1500\n"
        "    return train(X[:rows], y[:rows], X_val, y_val)"
    )
    result = graded_folder(save(tmp_path, solved(FIT, fit=unlucky), lesson=FIT), sandbox, FIT, 1)
    verdict = result.verdicts["fit"]
    assert (verdict.points, "the seed of `check`" in verdict.note, result.holds) == (5, True, [])
