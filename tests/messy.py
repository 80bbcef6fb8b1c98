"""Messy notebooks, composed at random from students' habits.

Each answer rests on one value, its knob. Habits set that value, spoil it, or do something else.
In a habit, NAME stands for a name of its own, GOOD and BAD for the knob's values, and F for the
exercise. A list of strings is several cells.
"""

import random
import re
from dataclasses import dataclass, field

import nbformat
from support import blank, cell

# The code, the knob's right value, and a wrong one.
ANSWERS = {
    "relu": ("def relu(X):\n    return nd.maximum(X, KNOB)", "0.0", "0.5"),
    "softmax": ("def softmax(y):\n    e = nd.exp(y - KNOB * y.max(axis=1, keepdims=True))\n    return e / e.sum(axis=1).reshape((len(y), 1))", "1.0", "0.0"),
    "cross_entropy": ("def cross_entropy(p, y):\n    return -nd.sum(y * nd.log(p + KNOB), axis=1)", "1e-12", "0.0"),
    "SGD": ("def SGD(params, lr):\n    for p in params:\n        p[:] = p - KNOB * lr * p.grad", "1.0", "-1.0"),
}  # fmt: skip

# How the answer reads its knob, the cells that set it, and what spoils it.
KNOBS = [
    ("GOOD", [], "pass"),
    ("NAME", ["NAME = GOOD"], "NAME = BAD"),
    ("NAME", ["NAME = BAD", "NAME = GOOD"], "del NAME"),
    ("NAME", ["for NAME in [BAD, GOOD]:\n    print(F)"], "for NAME in [BAD]: pass"),
    ("NAME", ["NAME = GOOD", "print(undefined)\nNAME = BAD"], "NAME += 7"),
    ("NAME", ["NAME = GOOD", "NAME = BAD\nprint('oops'"], "NAME, other = BAD, 1"),
    ("NAME", ["NAME = GOOD\nassert False\nNAME = BAD"], "if (NAME := BAD): pass"),
    ("NAME", ["def set_NAME(v):\n    global NAME\n    NAME = v", "def go_NAME():\n    set_NAME(GOOD)", "go_NAME()"], "set_NAME(BAD)"),
    ("NAME", ["globals()['NAME'] = GOOD"], "exec('NAME = BAD')"),
    ("NAME", ["exec('NAME = GOOD')"], "globals().update(NAME=BAD)"),
    ("NAME", ["try:\n    import no_such_module\n    NAME = BAD\nexcept ImportError:\n    NAME = GOOD"], "NAME = BAD"),
    ("NAME", ["%%capture\n%%time\nNAME = GOOD"], "%time NAME = BAD"),
    ("NAME", ["GOOD", "NAME = _"], "NAME = BAD"),
    ("NAME", ["!echo hello\nfound = !echo hello\n%env A_B=1\nNAME = GOOD"], "%xdel NAME"),
    ("NAME", ["NAME = GOOD + 0 * float(train_images.labels[0])"], "NAME = BAD"),
    ("NAME", ["NAME = GOOD * len(params) / 6"], "NAME = BAD"),
    ("NAME", ["NAME = BAD if W1.grad is None else GOOD"], "NAME = BAD"),
    ("NAME['k']", ["NAME = {'k': BAD}", "alias = NAME\nalias['k'] = GOOD"], "NAME.update(k=BAD)"),
    ("NAME[-1]", ["NAME = [GOOD, BAD]\ndropped = NAME.pop()"], "NAME.append(BAD)"),
    ("NAME[0]", ["NAME = [BAD]\nfor each in [NAME]:\n    each[0] = GOOD"], "NAME.clear()"),
    ("np.NAME", ["np.NAME = GOOD"], "np.NAME = BAD"),
    ("NAME.k", ["class NAME:\n    k = BAD", "setattr(NAME, 'k', GOOD)"], "NAME.k = BAD"),
    ("NAME()", ["def NAME():\n    return BAD", "def NAME():\n    return GOOD"], "NAME = None"),
    ("NAME()", ["import functools\nNAME = functools.partial(float, GOOD)"], "def NAME(): pass"),
    ("float(os.environ['NAME'])", ["import os", "os.environ['NAME'] = 'GOOD'"], "%env NAME=BAD"),
    ("NAME.k", ["%%writefile NAME.py\nk = BAD", "%%writefile -a NAME.py\n\nk = GOOD", "import NAME"], "NAME.k = BAD"),
    ("NAME", ["%run NAME_file.py"], "NAME = BAD"),
    ("NAME", ["from NAME_file import *"], "NAME = BAD"),
    ("NAME", ["import sys\nsys.path.insert(0, 'NAME_new')\nfrom NAME_lib import NAME"], "NAME = BAD"),
    ("NAME['k']", ["import json\nwith open('NAME.json') as file:\n    NAME = json.load(file)"], "NAME = {}"),
    ("NAME", ["np.save('NAME.npy', GOOD)", "NAME = float(np.load('NAME.npy'))"], "NAME = BAD"),
]  # fmt: skip
FILES = {
    "NAME_file.py": "NAME = GOOD\n",
    "NAME_new/NAME_lib.py": "NAME = GOOD\n",
    "NAME_backup/NAME_lib.py": "NAME = BAD\n",
    "NAME.json": '{"k": GOOD}',
}
SCRATCH = [
    "X = nd.array([[1, -2], [3, 4]])\nX",
    "print(F)",
    "F(nd.ones((2, 3)))",
    "hint(F)",
    "F?",
    "W1.shape",
    "train_images[:3].labels",
    "print(net(some_images).shape)",
    "next(iter(train_data)).data[0].shape",
    "what does this do",
    "import torch",
    "input('go on?')",
    "raise SystemExit",
    "# a note to myself",
    "%timeit -n1 -r1 nd.ones(3)",
    "%who",
    "sum = 0",
    "rows, labels, weights = 1, 2, 3",
]
AFTERWARDS = ["len = 3", "nd = None", "float = int", "del F", "F = nd.relu", "F = F(nd.ones((2, 2)))", "%reset -f"]  # fmt: skip
CHECKS = [
    ["check(F)"],
    ["score = check(F)\nprint(score)"],
    ["for f in [F]:\n    check(f)"],
    ["import mlp_lib\nmlp_lib.check(F)"],
    ["def test_F():\n    check(F)", "test_F()"],
    ["from mlp_lib import check as verify", "verify(F)"],
    ["%time check(F)"],
    ["%%capture\ncheck(F)"],
]
WRAPPINGS = ["CODE", "CODE", "CODE", "%%time\nCODE", "%%capture\n%%time\nCODE", "CODE\nprint(missing)"]  # fmt: skip
# These take seconds, and the oracle runs every cell.
SLOW = ("plots.", "evaluate_accuracy(", "for epoch", "predict(", "NDArrayIter", "set_up_colab")


@dataclass
class Messy:
    notebook: nbformat.NotebookNode
    files: dict[str, str] = field(default_factory=dict)

    def save(self, folder):
        for name, text in {
            **self.files,
            "02-mlp-scratch.ipynb": nbformat.writes(self.notebook),
        }.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return folder / "02-mlp-scratch.ipynb"


def compose(seed):
    rng, messy = random.Random(seed), Messy(blank())
    cells = messy.notebook.cells
    for each in cells:
        each.source = each.source.partition("\n\nplots.digits(train")[0]
    cells[:] = [c for c in cells if c.cell_type == "code" and not any(s in c.source for s in SLOW)]
    for exercise in ANSWERS:
        _answer(messy, exercise, rng)
    return messy


def _answer(messy, exercise, rng):
    code, good, bad = ANSWERS[exercise]
    reading, setting, spoiling = rng.choice(KNOBS)
    words = {"NAME": f"k{exercise}", "GOOD": good, "BAD": bad}
    cells, home = messy.notebook.cells, cell(messy.notebook, exercise)
    check = cell(messy.notebook, f"{exercise}-check")
    right, wrong = code.replace("KNOB", reading), code.replace("KNOB", "BAD")

    def fill(text):
        text = re.sub("NAME|GOOD|BAD", lambda match: words[match[0]], text)
        return re.sub(r"\bF\b|(?<=test_)F", exercise, text)

    def add(sources, index):
        cells[index:index] = [nbformat.v4.new_code_cell(fill(source)) for source in sources]

    def below():
        return rng.randint(cells.index(check) + 1, len(cells))

    messy.files |= {fill(name): fill(text) for name, text in FILES.items()}
    story = rng.choice(["right", "right", "mended later", "set later", "spoilt first", "wrong"])
    is_right = story not in ("mended later", "wrong")
    home.source = fill(rng.choice(WRAPPINGS).replace("CODE", right if is_right else wrong))
    if story == "set later":
        add(setting + rng.choice(CHECKS), below())
    else:
        add(setting, cells.index(rng.choice([home, check])))
    if story == "mended later":
        add([right, *rng.choice(CHECKS)], below())
    if story == "spoilt first":
        add([spoiling], cells.index(check))
        add((setting + rng.choice(CHECKS)) * rng.randint(0, 1), below())
    for later in rng.sample([[spoiling], [wrong], [wrong, "check(F)"], []], 2):
        add(later, below())
    add(rng.sample(AFTERWARDS, rng.random() < 0.3), below())
    for _ in range(rng.randint(0, 3)):
        add([rng.choice(SCRATCH)], rng.randint(1, len(cells)))
