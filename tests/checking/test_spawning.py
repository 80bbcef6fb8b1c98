"""`check` as it runs on Windows and macOS, with Linux's fork as the oracle."""

import itertools

import psutil
import pytest
from kernels import kernel, shown, still_running
from support import ANSWERS, IMPORTS, ROOT, assert_as_labelled, defined, grade_id, ids_in, reference

from mlp_lib import exercises
from mlp_lib.plumbing.errors import CourseError
from mlp_lib.running import spawned
from mlp_lib.student import verdict_on

pytestmark = pytest.mark.slow

RIGHT = "def relu(X):\n    return nd.maximum(X, 0)"
# Each is run in a real kernel, and is a right relu only if the notebook's state reaches it.
NOTEBOOKS = {
    "helper and constant": "Z = 0\ndef up(X): return nd.maximum(X, Z)\ndef relu(X): return up(X)",
    "lambda": "floor = lambda: 0\nrelu = lambda X: nd.maximum(X, floor())",
    "closure": "def make(z):\n    return lambda X: nd.maximum(X, z)\nrelu = make(0)",
    "partial": "from functools import partial\nrelu = partial(lambda z, X: nd.maximum(X, z), 0)",
    "object": "class R:\n    z = 0\n    def __call__(s, X): return nd.maximum(X, s.z)\nrelu = R()",
    "weights and their gradient": (
        "W = nd.array([3]); W.attach_grad()\nwith autograd.record(): y = W * W\ny.backward()\n"
        "def relu(X): return nd.maximum(X, (W.grad - 2 * W).asscalar())"
    ),
    "gluon block": (
        "net = mx.gluon.nn.Dense(1, in_units=1); net.initialize(mx.init.Zero())\n"
        "def relu(X): return nd.maximum(X, net(nd.ones((1, 1))).sum().asscalar())"
    ),
    "data iterator": (
        "from mlp_lib import ImageIter, load_mnist\ndata = ImageIter(load_mnist()[1][:9], 3)\n"
        "def relu(X): return nd.maximum(X, len(data) - 3)"
    ),
    "operator by name": "from mxnet.ndarray import abs as size\ndef relu(X): return (X + size(X)) / 2",
    "cached helper": (
        "import functools\n@functools.lru_cache\ndef z(): return 0\n"
        "def relu(X): return nd.maximum(X, z())"
    ),
    "name looked up late": "LOW = 0\ndef relu(X): return nd.maximum(X, globals()['LOW'] + eval('LOW'))",
    "attribute of a library": "np.LOW = 0\ndef relu(X): return nd.maximum(X, np.LOW)",
    "lock, log and stream": (
        "import sys, threading\nlock, log, out = threading.Lock(), open('log', 'w'), sys.stdout\n"
        "def relu(X):\n    with lock: print(1, file=log); print(2, file=out)\n"
        "    return nd.maximum(X, 0)"
    ),
    "uncopyable but unused": (
        "state = {'z': 0, 'rows': (i for i in [1]), 'shell': get_ipython()}\n"
        "def relu(X): return nd.maximum(X, state['z'])"
    ),
    "own module, changed in memory": (
        "open('mine.py', 'w').write('Z = 5\\ndef z(): return Z')\nimport mine\nmine.Z = 0\n"
        "def relu(X): return nd.maximum(X, mine.z())"
    ),
    "own module, changed in memory and imported inside": (
        "open('cfg.py', 'w').write('Z = 1')\nimport cfg\ncfg.Z = 0\n"
        "def relu(X):\n    from cfg import Z\n    return nd.maximum(X, Z)"
    ),
    "method given to NDArray": "nd.NDArray.up = lambda s: nd.maximum(s, 0)\nrelu = lambda X: X.up()",
    "variable": "import os\nos.environ['Z'] = '0'\nrelu = lambda X: nd.maximum(X, int(os.environ['Z']))",
    "private name looked up late": "unused = np.finfo('f'); _low = 0\ndef relu(X): return nd.maximum(X, globals()['_low'])",
    "generator": "steps = (0 for _ in range(999))\ndef relu(X): return nd.maximum(X, next(steps))",
    "magic": "def relu(X):\n    %time z = 0\n    return nd.maximum(X, 0)",
    "copy that will not load": (
        "info = np.finfo(np.float32)\ndef relu(X): return nd.maximum(X, 0 * float(info.eps))"
    ),
    "own module, imported inside": (
        "open('late.py', 'w').write('Z = 0')\n"
        "def relu(X):\n    import late\n    return nd.maximum(X, late.Z)"
    ),
}


def verdict(source, name="relu"):
    namespace = defined(source)
    return verdict_on(exercises.by_name()[name], namespace[name], namespace)


# Lesson 02's all run under Wine.
OTHERS = [name for path in sorted(ROOT.glob("tests/answers/0*.json")) for name in ids_in(path)]


def answers_above(name):
    """The reference's, since an answer may call them."""
    cells = reference(exercises.by_name()[name].lesson).cells
    above = itertools.takewhile(lambda each: grade_id(each) != name, cells)
    return [each.source for each in above if grade_id(each) in exercises.by_name()]


@pytest.mark.parametrize("name", OTHERS[::2])
def test_labelled_answers(name, spawning):
    answer = ANSWERS[name]
    source = "\n".join([*answers_above(answer["exercise"]), answer["source"]])
    assert_as_labelled(verdict(source, answer["exercise"]), answer)


@pytest.fixture(scope="module", params=["", "1"], ids=["forked", "spawned"])
def notebook(request, tmp_path_factory):
    with kernel(tmp_path_factory.mktemp("kernel"), MLP_COURSE_SPAWN=request.param) as started:
        started.run(f"from mlp_lib import check\n{IMPORTS}")
        yield started


@pytest.mark.parametrize("source", NOTEBOOKS.values(), ids=NOTEBOOKS)
def test_the_notebook_reaches_the_answer(notebook, source):
    assert "relu: right" in shown(notebook.run(f"{source}\ncheck(relu)"))


def test_an_error_quotes_the_line_and_shows_what_was_displayed(notebook):
    notebook.run("from IPython.display import display as show")
    notebook.run("def relu(X):\n    display('one'); show('two')\n    return X.nope + 1")
    text = shown(notebook.run("check(relu)"))
    assert "in relu: return X.nope + 1" in text
    assert "one\n  two" in text


def test_interrupt_stops_the_check_alone(notebook):
    notebook.run("def relu(X):\n    open('begun', 'w')\n    while True: pass")
    outputs = notebook.run("check(relu)", interrupt_when=(notebook.folder / "begun").exists)
    assert [output.traceback for output in outputs if output.output_type == "error"] == [
        ["The check was interrupted. Nothing in your notebook has changed."]
    ]
    assert "relu: right" in shown(notebook.run(f"{RIGHT}\ncheck(relu)"))


def test_what_cannot_be_copied_is_named(spawning):
    found = verdict("rows = (i for i in range(99))\ndef relu(X): return X * next(rows)")
    assert "cannot take a generator" in found.findings[0].detail


def test_a_well_behaved_answer_leaves_the_process_warm(spawning):
    verdict(RIGHT)
    worker = spawned.shared().warm_worker()
    for source in ("def relu(X): return X.nope", "def relu(X): return X", RIGHT):
        verdict(source)
    assert spawned.shared().warm_worker() is worker


@pytest.mark.parametrize(
    "damage",
    [
        "nd.maximum = nd.minimum",
        "nd.NDArray.asnumpy = None",
        "import builtins; builtins.len = None",
        "mx.npx.set_np()",
        "autograd.set_recording(True)",
        "out = X.copy(); out[out < 0] = 0",
        "import subprocess, sys; subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)'])",
    ],
)
def test_no_answer_meets_what_an_earlier_one_did(spawning, damage):
    verdict(RIGHT)
    worker = spawned.shared().warm_worker()
    verdict(f"def relu(X):\n    {damage}\n    return X")
    assert not worker.alive
    assert verdict(RIGHT).state == "right"
    assert not [
        p
        for p in psutil.process_iter(["cmdline"])
        if "import time; time.sleep(99)" in (p.info["cmdline"] or [])
    ]


def test_an_edited_module_is_read_again(spawning, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = "def relu(X):\n    import edited\n    return nd.maximum(X, edited.Z)"
    for value, state in [(1, "wrong"), (0, "right")]:
        (tmp_path / "edited.py").write_text(f"Z = {value}")
        assert verdict(source).state == state


def test_a_worker_killed_while_idle_costs_nothing(spawning):
    verdict(RIGHT)
    spawned.shared().warm_worker()._child.kill()
    assert verdict(RIGHT).state == "right"


@pytest.mark.parametrize("spawn", ["", "1"], ids=["forked", "spawned"])
def test_no_process_outlives_a_killed_kernel(tmp_path, spawn):
    """This loop never lets another thread of its process run."""
    with kernel(tmp_path, MLP_COURSE_SPAWN=spawn) as notebook:
        notebook.run(f"from mlp_lib import check\n{IMPORTS}")
        notebook.run("def relu(X):\n    open('begun', 'w')\n    return 10 ** 10 ** 10")
        notebook.start("check(relu)", until=(tmp_path / "begun").exists)
        left = notebook.process.children(recursive=True)
        notebook.process.kill()
        assert left
        assert not still_running(left)


def test_a_worker_that_cannot_start_says_why(tmp_path, monkeypatch):
    (tmp_path / "cloudpickle.py").write_text("raise ImportError('it is broken')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    spawner = spawned.Spawner()
    with pytest.raises(CourseError, match="did not start. ImportError: it is broken"):
        spawner.warm_worker()
    monkeypatch.undo()
    assert spawner.warm_worker().alive
    spawner.close()
