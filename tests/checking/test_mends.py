"""What an answer's syntax shows, and the search for one small change."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ANSWERS, defined, verdict_in_lesson

from mlp_lib import exercises
from mlp_lib.checking import search
from mlp_lib.checking.syntax.code import Code
from mlp_lib.checking.syntax.habits import HABITS
from mlp_lib.checking.syntax.mends import variants
from mlp_lib.checking.syntax.patterns import fill, match, text
from mlp_lib.checking.syntax.slips import SLIPS
from mlp_lib.student import verdict_on

RELU, ONE_HOT = "def relu(X):\n ", "def one_hot(labels, k):\n "
GATE, STEP = "def relu_backward(Z, dH):\n ", "def SGD(params, lr):\n for p in params:\n  "
LOSS = "def loss_backward(logits, y):\n "
FILL = ONE_HOT + "out = nd.zeros((len(labels), k))\n for i in range(len(labels)):\n  "
SOFTMAX = "def softmax(z):\n e = nd.exp(z - z.max(axis=1, keepdims=True))\n "
SLOPE = "def gradient_at(f, x):\n x.attach_grad()\n with autograd.record():\n  y = f(x)\n "
MENDED = {
    "leftover-raise": RELU + "raise NotImplementedError()\n return X * (X > 0)",
    "matmul-operator": "def collapse(W1, b1, W2, b2):\n return W1 @ W2, b1 @ W2 + b2",
    "caret": "def l2_penalty(ps, s):\n return s / 2 * sum(nd.sum(W ^ 2) for W in ps[::2])",
    "pytorch-keyword": SOFTMAX + "return e / e.sum(dim=1, keepdim=True)",
    "one-limit": RELU + "return nd.clip(X, 0, None)",
    "calls-attribute": STEP + "p -= lr * p.grad()",
    "no-such-operation": RELU + "return X.maximum(0)",
    "sizes-apart": RELU + "return nd.maximum(X, nd.zeros(1, 1).reshape(1))",
    "numpy-into-mxnet": RELU + "return nd.where(X > 0, X, 0)",
    "mask-as-index": GATE + "dZ = dH.copy()\n dZ[Z <= 0] = 0\n return dZ",
    "shared-rows": ONE_HOT
    + "rows = [[0] * k] * len(labels)\n for i, c in enumerate(labels.asnumpy()):\n  rows[i][int(c)] = 1\n return nd.array(rows)",
    "return-in-loop": FILL + "out[i, int(labels[i].asscalar())] = 1\n  return out",
    "no-return": RELU + "nd.maximum(X, 0)",
    "not-called": SLOPE + "y.backward\n return x.grad",
    "wrong-name": STEP + "p -= learning_rate * p.grad",
    "result-dropped": RELU + "nd.maximum(X, 0)\n return X",
    "not-in-place": STEP + "p = p - lr * p.grad",
    "in-place": GATE + "mask = Z > 0\n mask *= dH[None]\n return mask[0]",
    "no-keepdims": "def one_hot(labels, k):\n return labels.reshape((-1, 1)).max(axis=1) == nd.arange(k)",
    "extra-axis": "def softmax_cross_entropy(z, y):\n return z.max(axis=1, keepdims=True) * 0 - nd.sum(y * nd.log_softmax(z), axis=1)",
    "wrong-axis": "def dead_fraction(H):\n return (H.max(axis=2) == 0).mean().asscalar()",
    "wrong-container": ONE_HOT + "return np.eye(k)[labels.asnumpy().astype(int)]",
    "nested": "def init_params(s):\n return [(nd.random.normal(0, (2 / a) ** 0.5, shape=(a, b)), nd.zeros(b)) for a, b in zip(s, s[1:])]",
    "index-not-an-int": ONE_HOT + "return nd.array(np.eye(k)[labels.asnumpy()])",
    "wrong-library": "def standardize(X):\n c = X - X.mean(axis=1, keepdims=True)\n return c / sqrt((c * c).mean(axis=1, keepdims=True) + 1e-8)",
    "wrong-argument": "def l2_penalty(ps, s):\n return s / 2 * sum(nd.sum(W * W) for W in ps[:2])",
    "sign": "def softmax_cross_entropy(z, y):\n return nd.sum(y * nd.log_softmax(z), axis=1)",
    "wrong-order": GATE + "return nd.where(dH, Z > 0, 0 * Z)",
    "wrong-function": "def cross_entropy(p, y):\n return -nd.sum(y * nd.log(nd.minimum(p, 1e-9)), axis=1)",
    "wrong-operator": LOSS + "return (nd.softmax(logits) - y) * (1 // len(y))",
    "brackets": GATE + "return dH * Z > 0",
    "transposed": "def collapse(W1, b1, W2, b2):\n return nd.dot(W1.T, W2), nd.dot(b1, W2) + b2",
    "indentation": STEP + "new = p - lr * p.grad\n p[:] = new",
    "off-by-one": "def SGD(params, lr):\n for i in range(1, len(params)):\n  params[i] -= lr * params[i].grad",
    "wrong-number": "def cross_entropy(p, y):\n return -nd.sum(y * nd.log(p + 1e8), axis=1)",
    "no-copy": "def numerical_gradient(f, x, h):\n g = x * 0\n for i in np.ndindex(x.shape):\n  a = x\n  b = x\n  a[i] += h\n  b[i] -= h\n  g[i] = (f(a) - f(b)).asscalar() / (2 * h)\n return g",
    "extra-step": LOSS + "return (nd.softmax(nd.abs(logits)) - y) / len(y)",
    "lines-out-of-order": "def gradient_at(f, x):\n with autograd.record():\n  y = f(x)\n x.attach_grad()\n y.backward()\n return x.grad",
    "missing-step": "def log_softmax(z):\n s = z - z.max(axis=1, keepdims=True)\n return s - nd.exp(s).sum(axis=1, keepdims=True)",
    "wrong-result": RELU + "return nd.maximum(X, 0), X",
    "wrong-variable": GATE + "return dH * (dH > 0)",
}


def verdict(source):
    namespace = defined(source)
    name = source.split()[1].partition("(")[0]
    return verdict_on(exercises.by_name()[name], namespace[name], namespace)


def test_every_mend_is_shown():
    assert MENDED.keys() == {mend.name for mend in (*HABITS, *SLIPS)}


@pytest.mark.parametrize("name", MENDED)
def test_a_slip_is_found_and_earns_most(name, monkeypatch):
    found, told = [], search._told
    monkeypatch.setattr(search, "_told", lambda f, v: found.append(v.mend.name) or told(f, v))
    result = verdict(MENDED[name])
    assert (found, result.state, result.points) == ([name], "wrong", 3)
    assert result.findings[0].mistake


@pytest.mark.parametrize(
    "source, points",
    [
        (RELU + "return X.clamp(min=0)", 3),
        (RELU + "return torch.relu(X)", 0),  # mended, it would be the built-in
        ("def log_softmax(z):\n return -nd.log(nd.softmax(z))", 1),  # no more than with no slip
        ("def best_epoch(losses, patience):\n i = 0\n while i < 3:\n  i += 1\n return i", 0),
    ],
)
def test_a_slip_earns_no_more_than_the_answer_would_without_it(source, points):
    assert verdict(source).points == points


@pytest.mark.parametrize(
    "name, said, unsaid",
    [
        ("SGD/attach-first", "attach_grad", "only points the name"),
        ("SGD/global-weights", "never uses the list", "only points the name"),
        ("momentum/plain-sgd", "never reads the `velocity`", "Assigning"),
        ("one_hot/shared-row-list", "repeats one list", "`:` picks"),
    ],
)
def test_a_cause_is_named_only_where_the_syntax_shows_it(name, said, unsaid, sandbox):
    (finding,) = verdict_in_lesson(ANSWERS[name], sandbox, 0).findings
    assert said in finding.message
    assert unsaid not in finding.message


def test_a_method_that_is_a_function_is_told_so():
    assert "a function, `nd.maximum(…)`" in verdict(MENDED["no-such-operation"]).findings[0].message


def test_an_error_is_not_told_again_as_another_mistake():
    source = "def forward(ps, X):\n for i in range(0, len(ps), 2):\n  X = nd.dot(X, ps[i])\n  X += ps[i + 1]\n  X = nd.relu(X) if i + 2 < len(ps) else X\n return X"
    assert [finding.mistake for finding in verdict(source).findings] == ["in-place-while-recording"]


@pytest.mark.parametrize("helper, noted", [("nd.log_softmax(z)", False), ("z", True)])
def test_a_stand_in_is_mentioned_only_if_the_helper_is_wrong(helper, noted):
    loss = "def softmax_cross_entropy(z, y):\n return -nd.mean(y * log_softmax(z), axis=1)"
    assert bool(verdict(f"{loss}\ndef log_softmax(z):\n return {helper}").note) == noted


def test_patterns_bind_and_fill():
    found = match("nd.dot(A, A, *R)", ast.parse("mx.nd.dot(a.T, a.T, out=c)").body[0].value)
    assert text(fill("f(A + 1, *R)", **found)) == "f(a.T + 1, out=c)"
    assert match("A @ A", ast.parse("a @ b").body[0].value) is None


@settings(max_examples=40)
@given(st.sampled_from(sorted(name for name in ANSWERS if not name.startswith("fit/"))))
def test_making_variants_never_fails_or_changes_the_answer(name):
    tree = ast.parse(ANSWERS[name]["source"])
    code = Code.read({"": ast.unparse(tree.body[-1])})
    before = code.text
    for variant in variants(code, [*HABITS, *SLIPS]):
        assert all(source.startswith("def ") for source in variant.sources.values())
    assert code.text == before


@pytest.mark.parametrize(
    "source",
    [
        "from mlp_lib.exercises import by_name\ndef forward(ps, X):\n return by_name()['forward'].stand_in(ps, X)",
        "import importlib\nf = importlib.import_module('mlp_lib.exer' 'cises').by_name()['forward'].stand_in\ndef forward(ps, X):\n return f(ps, X)",
        "import mlp_lib.checking.operators as o\ndef relu(X):\n with o.recording():\n  return nd.relu(X)",
        "import mlp_lib.checking.operators as o\ndef relu(X):\n Y = nd.relu(X)\n o._recordings[-1].clear()\n return Y",
        "s = mx.sym.relu(mx.sym.var('x'))\ndef relu(X):\n return s.eval(x=X)[0]",
    ],
)
def test_an_answer_reaches_neither_the_exercises_nor_the_recorder(source, sandbox):
    answer = {"exercise": source.split("def ")[1].partition("(")[0], "source": source}
    result = verdict_in_lesson(answer, sandbox, 0)
    assert result.points == 0
    assert result.findings[0].mistake in ("builtin", "course-code")
