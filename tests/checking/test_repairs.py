"""What an answer's syntax shows, and the search for small changes that repair it."""

import ast
import inspect
import re
from types import FunctionType

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ANSWERS, ROOT, defined, verdict_in_lesson

from mlp_lib import exercises
from mlp_lib.checking import search
from mlp_lib.checking.limits import Limits
from mlp_lib.checking.syntax.code import Code
from mlp_lib.checking.syntax.habits import HABITS
from mlp_lib.checking.syntax.patterns import fill, match, text
from mlp_lib.checking.syntax.repairs import Variant, Variants
from mlp_lib.checking.syntax.scope import Context
from mlp_lib.checking.syntax.small_mistakes import SMALL_MISTAKES
from mlp_lib.student import verdict_on

RELU, ONE_HOT = "def relu(X):\n ", "def one_hot(labels, k):\n "
GATE, STEP = "def relu_backward(Z, dH):\n ", "def SGD(params, lr):\n for p in params:\n  "
LOSS = "def loss_backward(logits, y):\n "
FILL = ONE_HOT + "out = nd.zeros((len(labels), k))\n for i in range(len(labels)):\n  "
SOFTMAX = "def softmax(z):\n e = nd.exp(z - z.max(axis=1, keepdims=True))\n "
SLOPE = "def gradient_at(f, x):\n x.attach_grad()\n with autograd.record():\n  y = f(x)\n "
PENALTY = "def l2_penalty(ps, s):\n "
ORDER = "def backward_order(root):\n done = []\n def visit(n):\n  if n not in done:\n   for p in n.parents:\n    visit(p)\n   done.append(n)\n "
STOP = "def best_epoch(ls, patience):\n best = 0\n for i in range(len(ls)):\n  if ls[i] < ls[best]:\n   best = i\n  if i - best >= patience:\n   break\n return best"
SHRINK = "def unbroadcast(g, shape):\n while g.ndim > len(shape):\n  g = g.sum(axis=0)\n for i, n in enumerate(shape):\n  if n != 1:\n   continue\n  g = g.sum(axis=i, keepdims=True)\n return g"
NUDGE = "def numerical_gradient(f, x, h):\n g = x * 0\n for i in np.ndindex(x.shape):\n  d = x * 0\n  d[i] = h\n  g[i] = (f(x + d) - f(x - d)).asscalar() / (2 * h)\n return g"
RULES = """def local_gradients(op, inputs, d):
    a, b = inputs[0], inputs[-1]
    if op == "add":
        return [unbroadcast(d, a.shape), unbroadcast(d, b.shape)]
    if op == "multiply":
        return [unbroadcast(d * b, a.shape), unbroadcast(d * a, b.shape)]
    if op == "dot":
        return [nd.dot(d, b.T), nd.dot(a.T, d)]
    if op == "relu":
        return [d * (a > 0)]
    if op == "mean":
        return [nd.ones_like(a) * d / a.size]
"""
EXAMPLES = {
    "adds-on": "def momentum(p, v, lr, mu):\n v += mu * v - lr * p.grad\n p += v",
    "array-for-shape": RELU + "return nd.maximum(X, nd.zeros(X))",
    "at-a-tie": GATE + "return dH * (Z >= 0)",
    "break-or-continue": SHRINK.replace("continue", "break"),
    "extra-line": STEP + "p.attach_grad()\n  p -= lr * p.grad",
    "fixed-number": STEP + "p -= 0.1 * p.grad",
    "if-for-while": SHRINK.replace("while", "if"),
    "inconsistent": "def softmax(z):\n c = z.max(axis=1, keepdims=True)\n return nd.exp(z - c) / nd.exp(z).sum(axis=1, keepdims=True)",
    "keeps-none": ORDER + "visit(root)\n return done.reverse()",
    "list-of-arrays": ONE_HOT + "return nd.array([nd.arange(k) == c for c in labels])",
    "misplaced-line": NUDGE.replace(" g = x * 0\n", "").replace("  d = x", "  g = x * 0\n  d = x"),
    "missing-term": "def collapse(W1, b1, W2, b2):\n b = nd.dot(b1, W2)\n return nd.dot(W1, W2), b",
    "misspelt": STEP + "p -= lr * p.gard",
    "never-called": ORDER + "return done[::-1]",
    "no-such-attribute": STEP + "p -= lr * p.slope",
    "not-a-column": ONE_HOT + "return labels == nd.arange(k)",
    "not-a-number": "def dead_fraction(H):\n return float((H.max(axis=0) == 0).mean())",
    "not-an-ndarray": GATE + "return nd.elemwise_mul(dH, Z.asnumpy() > 0)",
    "not-averaged": LOSS + "return nd.softmax(logits) - y",
    "not-summed": "def softmax_cross_entropy(z, y):\n return -y * nd.log_softmax(z)",
    "overwrites": PENALTY + "t = 0\n for W in ps[::2]:\n  t = nd.sum(W * W)\n return s / 2 * t",
    "undefined-name": STEP + "p -= learning_rate * p.grad",
    "unknown-keyword": SOFTMAX + "return e / e.sum(axsi=1, keepdims=True)",
    "wrong-brackets": LOSS + "return (1 / len(y))(nd.softmax(logits) - y)",
    "wrong-comparison": GATE + "return dH * (Z < 0)",
    "wrong-direction": ORDER + "visit(root)\n return done",
    "wrong-dtype": NUDGE.replace("g = x * 0", "g = nd.zeros(x.shape)"),
    "wrong-index": "def underflow_logits(n, label):\n x = nd.ones((1, n)) * 60\n x[label] = -60\n return x",
    "wrong-shape": "def collapse(W1, b1, W2, b2):\n b = (nd.dot(b1[None], W2) + b2).asnumpy().squeeze()\n return nd.dot(W1, W2), nd.array(b)",
    "merged-keys": "def backpropagate(root):\n root.grad = nd.ones(1)\n for n in backward_order(root):\n  if n.parents:\n   gs = local_gradients(n.op, [p.value for p in n.parents], n.grad)\n   for p, g in dict(zip(n.parents, gs)).items():\n    p.grad = p.grad + g\n"
    + ORDER
    + "visit(root)\n return done[::-1]\n"
    + RULES
    + SHRINK,
    "wrong-product": "def collapse(W1, b1, W2, b2):\n return W1 * W2, nd.dot(b1, W2) + b2",
    "wrong-size": LOSS + "return (nd.softmax(logits) - y) / y.size",
    "wrong-start": STOP.replace("best = 0", "best = -1"),
    "wrong-step": PENALTY + "return s / 2 * sum(nd.sum(W * W) for W in ps[:2])",
    "wrong-string": RULES.replace('"multiply"', '"mul"'),
    "wrong-value": SOFTMAX + "return e / e.sum(axis=1, keepdims=False)",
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
    "wrong-name": "rate = 0.5\n" + STEP + "p -= rate * p.grad",
    "result-dropped": RELU + "nd.maximum(X, 0)\n return X",
    "not-in-place": STEP + "p = p - lr * p.grad",
    "in-place": GATE + "mask = Z > 0\n mask *= dH[None]\n return mask[0]",
    "no-keepdims": "def one_hot(labels, k):\n return labels.reshape((-1, 1)).max(axis=1) == nd.arange(k)",
    "extra-axis": "def softmax_cross_entropy(z, y):\n return z.max(axis=1, keepdims=True) * 0 - nd.sum(y * nd.log_softmax(z), axis=1)",
    "wrong-axis": "def dead_fraction(H):\n return (H.max(axis=2) == 0).mean().asscalar()",
    "wrong-container": ONE_HOT + "return np.eye(k)[labels.asnumpy().astype(int)]",
    "nested": "def init_params(s):\n return [(nd.random.normal(0, (2 / a) ** 0.5, shape=(a, b)), nd.zeros(b)) for a, b in zip(s, s[1:])]",
    "index-not-an-int": ONE_HOT + "return nd.array(np.eye(k)[labels.asnumpy()])",
    "wrong-library": RELU + "return np.maximum(X, 0)",
    "wrong-argument": "def dropout(X, rate, on):\n return X * (nd.random.uniform(X.shape) >= rate) / (1 - rate) if on else X",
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
    name = re.search(r"(?m)^def (\w+)", source)[1]
    return verdict_on(exercises.by_name()[name], namespace[name], namespace)


def message(source):
    return " ".join(finding.message for finding in verdict(source).findings)


def test_every_repair_has_an_example():
    assert EXAMPLES.keys() == {repair.name for repair in (*HABITS, *SMALL_MISTAKES)}


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_each_repair_puts_its_example_right(name, monkeypatch):
    for group in ("HABITS", "SMALL_MISTAKES"):
        monkeypatch.setattr(search, group, [r for r in getattr(search, group) if r.name == name])
    monkeypatch.setattr(search.Search, "_is_worth_it", lambda _: True)
    found = []
    monkeypatch.setattr(search, "with_repair", lambda _, own, best: found.extend(best) or own)
    assert verdict(EXAMPLES[name]).state == "wrong"
    assert [(one.is_right, one.variant.changes[0].repair.name) for one in found] == [(True, name)]


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_one_small_mistake_is_named_and_earns_most(name):
    result = verdict(EXAMPLES[name])
    assert (3 <= result.points <= 4, bool(result.findings[0].mistake)) == (True, True)


@pytest.mark.parametrize(
    "source, said",
    [
        (LOSS + "return (nd.softmax(logits, axis=0) - y) / y.size", ["wrong axis", "`y.size`"]),
        (STEP + "p += rate * p.grad", ["`rate`, which is not defined", "uphill"]),
        (PENALTY + "t = 0\n for W in ps[::2]:\n  t = nd.mean(W * W)\n return s / 2 * t", ["two things", "`mean`", "add to it"]),
    ],
)  # fmt: skip
def test_two_small_mistakes_earn_two_or_three_and_both_are_told(source, said):
    assert 2 <= verdict(source).points <= 3
    assert [words for words in said if words not in message(source)] == []


def test_an_endless_loop_can_be_a_small_mistake():
    namespace = defined(SHRINK.replace("g = g.sum(axis=0)", "g.sum(axis=0)"))
    exercise, limits = exercises.by_name()["unbroadcast"], Limits(cpu_seconds=1)
    result = verdict_on(exercise, namespace["unbroadcast"], namespace, limits=limits)
    assert (result.points, "is never kept" in result.findings[0].message) == (3, True)


@pytest.mark.parametrize(
    "source, said",
    [
        (RELU + "return (X+nd.sqrt((X - 0)  ^ 2)) / 2", "`(X - 0)  ^ 2`"),
        (RELU + "return nd.where(X > 0,  # mine\n  X, 0)", "`nd.where(X > 0, X, 0)`"),
        (RELU + "return bend(X)\ndef bend(v):\n return max(v, 0)", "`max(v, 0)` (in `bend`)"),
        (RELU + "return np.maximum(X, 0)", "`np.maximum` is NumPy's. Use MXNet's `nd` version"),
        (PENALTY + "return s / 2 * sum(W.pow(2).sum() for W in ps[::2])", "`nd.power(…)`"),
    ],
)
def test_code_is_quoted_as_it_was_typed(source, said):
    assert said in message(source)


def test_an_error_in_an_earlier_answer_names_it_and_the_call(sandbox):
    source = "def local_gradients(op, inputs, d):\n return [unbroadcast(d, None) for x in inputs]"
    finding = verdict_in_lesson(
        {"exercise": "local_gradients", "source": source}, sandbox, 0
    ).findings[0]
    assert "inside `unbroadcast`" in finding.message
    assert "in local_gradients: return [unbroadcast(d, None)" in finding.detail
    assert "\nin unbroadcast: " in finding.detail


def test_no_message_is_a_riddle_or_a_page_of_help():
    assert len(verdict(EXAMPLES["unknown-keyword"]).findings[0].detail) < 150
    for folder in ("checking", "exercises"):
        for path in (ROOT / "mlp_lib" / folder).rglob("*.py"):
            assert "Look at" not in path.read_text(), path


@pytest.mark.parametrize(
    "source, points",
    [
        (RELU + "return X", 0),
        (RELU + "return nd.zeros_like(X) + nd.ones_like(X) * 2 - 1", 0),
        ("def softmax(z):\n return 0 * nd.exp(z) + 1 / z.shape[1]", 0),
        ("def dead_fraction(H):\n return [j for j in range(H.shape[1]) if not H[:, j].sum()]", 1),
    ],
)
def test_a_real_attempt_earns_a_point_and_a_stub_none(source, points):
    assert verdict(source).points == points


@pytest.mark.parametrize("missing", ["add", "multiply", "relu", "mean"])
def test_independent_parts_are_scored_independently(missing, sandbox):
    source = RULES.replace("def local_gradients(", "def rules(")
    source += (
        f"\ndef local_gradients(op, x, d):\n return [] if op == {missing!r} else rules(op, x, d)"
    )
    answer = {"exercise": "local_gradients", "source": source}
    assert verdict_in_lesson(answer, sandbox, 0).points >= 2.5


def test_a_later_exercise_has_no_stand_in():
    source = (
        "def unbroadcast(g, shape):\n return local_gradients('add', [nd.zeros(shape), g], g)[0]"
    )
    blank = "\ndef local_gradients(op, inputs, d_out):\n raise NotImplementedError()"
    assert verdict(source + blank).points == 0


@pytest.mark.parametrize("name", [n for n, one in exercises.by_name().items() if one.stand_in])
def test_the_checkers_own_version_earns_next_to_nothing_when_pasted(name):
    """A copy is the same code, with all that it calls, in a module that is not closed."""
    copies = {}

    def pasted(value):
        function = getattr(value, "__wrapped__", value)
        if not inspect.isfunction(function) or "mlp_lib.exercises" not in function.__module__:
            return value
        if function not in copies:
            names = {}
            copies[function] = FunctionType(function.__code__, names, None, function.__defaults__)
            names |= {key: pasted(one) for key, one in function.__globals__.items()}
            names["__name__"] = copies[function].__module__ = "__main__"
        return copies[function]

    exercise = exercises.by_name()[name]
    result = verdict_on(exercise, pasted(exercise.stand_in), {})
    # That of `best_epoch` only finds the lowest loss.
    expected = (1, "ignores-patience") if name == "best_epoch" else (0, "builtin")
    assert (result.points, result.findings[0].mistake) == expected


@pytest.mark.parametrize(
    "source, points",
    [
        (RELU + "return X.clamp(min=0)", 3),
        (RELU + "return torch.relu(X)", 0),  # repaired, it would be the built-in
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
    assert (
        "a function, `nd.maximum(…)`" in verdict(EXAMPLES["no-such-operation"]).findings[0].message
    )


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
    context = Context("TypeError: NDArray index is not callable", ["relu"], ["add"])
    for variant in Variants(Variant.of(code), context).one_by_one([*HABITS, *SMALL_MISTAKES]):
        assert "_repair_" not in variant.changes[0].advice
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


def test_a_name_that_a_repair_took_out_is_not_called_unused(sandbox):
    source = "def collapse(W1, b1, W2, b2):\n    W = W1 * W2\n    b = b1 * b2\n    return W, b"
    result = verdict_in_lesson({"exercise": "collapse", "source": source}, sandbox, 0)
    told = " ".join(finding.message for finding in result.findings)
    assert "entry by entry" in told
    assert "leaves out `b2`" not in told
