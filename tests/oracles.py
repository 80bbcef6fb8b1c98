"""Each exercise's contract, tested on random inputs against plain NumPy.

Nothing here comes from the checker. A function of an exercise's name takes an answer, a random
generator and the lesson's names, and raises an error if the answer breaks the contract.
"""

import numpy as np
from mxnet import autograd, gluon, nd


def floats(rng, *shape, scale=1.0):
    return (scale * rng.normal(size=shape)).astype(np.float32)


def sizes(rng, count, most=6):
    return [int(size) for size in rng.integers(1, most + 1, count)]


def any_shape(rng):
    return sizes(rng, rng.integers(1, 4), 4)


def one_hot_rows(rng, rows, classes):
    return np.eye(classes, dtype=np.float32)[rng.integers(classes, size=rows)]


def same(got, want, atol=1e-3, rtol=1e-3, dtype=np.float32):
    assert isinstance(got, nd.NDArray)
    assert (got.dtype, got.shape) == (dtype, np.shape(want))
    np.testing.assert_allclose(got.asnumpy(), want, rtol, atol)


def all_same(got, want, **tolerance):
    assert isinstance(got, list | tuple)
    for one, wanted in zip(got, want, strict=True):
        same(one, wanted, **tolerance)


def as_mxnet(value):
    if isinstance(value, list):
        return [as_mxnet(item) for item in value]
    return nd.array(value, dtype=value.dtype) if isinstance(value, np.ndarray) else value


def call(answer, *args):
    """The arguments must stay as they are."""
    given = as_mxnet(list(args))
    result = answer(*given)
    for before, after in zip(args, given, strict=True):
        if isinstance(before, np.ndarray):
            same(after, before, 1e-12, 0, before.dtype)
        elif isinstance(before, list) and before and isinstance(before[0], np.ndarray):
            all_same(after, before, atol=0, rtol=0)
    return result


def slopes(answer, head, first, *others):
    """Return the gradient of the first argument, or of each array in it."""
    first = as_mxnet(first)
    arrays = first if isinstance(first, list) else [first]
    for array in arrays:
        array.attach_grad()
    with autograd.record():
        result = answer(first, *as_mxnet(list(others)))
    result.backward(nd.array(head))
    return [array.grad for array in arrays]


def logits_of(rng):
    rows, classes = sizes(rng, 2)
    offsets = rng.choice([0, 0, 50, -300, 5000], (rows, 1))
    logits = floats(rng, rows, classes, scale=rng.choice([1, 10, 300])) + offsets
    return logits.astype(np.float32)


def log_probabilities(logits):
    logits = logits.astype(float)
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def network(rng, widths):
    shapes = [s for pair in zip(widths, widths[1:], strict=False) for s in (pair, pair[1:])]
    return [floats(rng, *shape) for shape in shapes]


def through(params, X):
    """Return the logits, and a function from their gradient to those of the parameters."""
    inputs = []
    for W, b in zip(params[::2], params[1::2], strict=True):
        inputs.append(np.maximum(X, 0) if inputs else X.astype(float))
        X = inputs[-1] @ W + b

    def back(slope):
        found = []
        for H, W in zip(inputs[::-1], params[-2::-2], strict=True):
            found = [H.T @ slope, slope.sum(0), *found]
            slope = slope @ W.T * (H > 0)
        return found

    return X, back


def attached(value, grad):
    array = nd.array(value)
    array.attach_grad()
    array.grad[:] = grad
    return array


def standardize(answer, rng, _):
    X = floats(rng, *sizes(rng, 2), scale=rng.choice([0.5, 30])) + np.float32(rng.choice([0, 99]))
    X[X.std(1) < 0.1] = 2
    X[0] = 3 if rng.random() < 0.3 else X[0]
    exact = X.astype(float)
    want = (exact - exact.mean(1)[:, None]) / np.maximum(exact.std(1), 1e-9)[:, None]
    same(call(answer, X), want, 3e-3)


def one_hot(answer, rng, _):
    rows, classes = sizes(rng, 2, 12)
    want = one_hot_rows(rng, rows, classes)
    same(call(answer, want.argmax(1).astype(np.float32), classes), want)


def gradient_at(answer, rng, _):
    x = floats(rng, *any_shape(rng))
    same(call(answer, lambda v: nd.exp(v) * v, x), np.exp(x) * (1 + x))
    same(answer(lambda v: nd.sum(v * v), attached(x, 7)), 2 * x)


def collapse(answer, rng, _):
    W1, b1, W2, b2 = network(rng, sizes(rng, 3))
    all_same(call(answer, W1, b1, W2, b2), [W1 @ W2, b1 @ W2 + b2])


def xor_weights(answer, *_):
    params = [array.asnumpy() for array in answer()]
    assert [array.shape for array in params] == [(2, 2), (2,), (2, 1), (1,)]
    scores = through(params, np.array([[0, 0], [0, 1], [1, 0], [1, 1]]))[0].ravel()
    assert (scores * [-1, 1, 1, -1] > 0.998).all()


def relu(answer, rng, _):
    shape = any_shape(rng)
    X = (floats(rng, *shape) * 10.0 ** rng.integers(-25, 29, shape)).astype(np.float32)
    head = floats(rng, *shape)
    same(call(answer, X), np.maximum(X, 0), 0)
    all_same(slopes(answer, head, X), [head * (X > 0)])


def softmax(answer, rng, _):
    logits = logits_of(rng)
    p, head = np.exp(log_probabilities(logits)), floats(rng, *logits.shape)
    same(call(answer, logits), p, 2e-3)
    all_same(slopes(answer, head, logits), [p * (head - (head * p).sum(1)[:, None])], atol=1e-2)


def cross_entropy(answer, rng, _):
    rows, classes = sizes(rng, 2)
    y, head = one_hot_rows(rng, rows, classes + 1), floats(rng, rows)
    p = rng.uniform(0.05, 1, y.shape) * np.maximum(y, rng.random(y.shape) < 0.8)
    p = (p / p.sum(1)[:, None]).astype(np.float32)
    same(call(answer, p, y), -np.log(p[y == 1]), 3e-4)
    if p.max() < 1:
        all_same(slopes(answer, head, p, y), [-head[:, None] * y / np.maximum(p, 1e-9)])
    assert 13 <= call(answer, np.float32([[0, 1]]), np.float32([[1, 0]])).asscalar() < np.inf


def SGD(answer, rng, _):
    shapes, lr = [any_shape(rng) for _ in range(rng.integers(1, 8))], rng.choice([0, 0.03, 1, 7])
    pairs = [(floats(rng, *shape), floats(rng, *shape)) for shape in shapes]
    params = [attached(*pair) for pair in pairs]
    kept = list(params)
    answer(params, float(lr))
    assert all(a is b and a.grad is not None for a, b in zip(params, kept, strict=True))
    all_same(kept, [value - lr * grad for value, grad in pairs], atol=1e-4, rtol=1e-4)


def underflow_logits(answer, rng, _):
    classes = int(rng.integers(2, 12))
    label = int(rng.integers(classes))
    x = answer(classes, label).asnumpy()
    assert (x.shape, abs(x).max() <= 60, x.max() - x[0, label] >= 87) == ((1, classes), True, True)


def log_softmax(answer, rng, _):
    logits = logits_of(rng)
    want, head = log_probabilities(logits), floats(rng, *logits.shape)
    same(call(answer, logits), want, 1e-2 if abs(logits).max() > 100 else 1e-3, 0)
    all_same(slopes(answer, head, logits), [head - np.exp(want) * head.sum(1)[:, None]], atol=0.05)


def softmax_cross_entropy(answer, rng, _):
    logits = logits_of(rng)
    y, head, logs = (
        one_hot_rows(rng, *logits.shape),
        floats(rng, len(logits)),
        log_probabilities(logits),
    )
    same(call(answer, logits, y), -logs[y == 1], 1e-2 if abs(logits).max() > 100 else 1e-3, 0)
    all_same(slopes(answer, head, logits, y), [head[:, None] * (np.exp(logs) - y)], atol=0.05)


def numerical_gradient(answer, rng, _):
    x, h = rng.normal(size=any_shape(rng)), float(rng.choice([1e-6, 1e-3, 0.7]))
    weights = rng.normal(size=x.shape)

    def f(v):
        assert v.shape == x.shape
        return nd.exp(nd.sum(v * nd.array(weights, dtype="float64")) / 4)

    want = np.exp((x * weights).sum() / 4) * np.sinh(h * weights / 4) / h
    same(call(answer, f, x, h), want, 1e-3, dtype=np.float64)


def dense_backward(answer, rng, _):
    rows, inputs, outputs = sizes(rng, 3)
    X, W, dZ = floats(rng, rows, inputs), floats(rng, inputs, outputs), floats(rng, rows, outputs)
    all_same(call(answer, X, W, dZ), [dZ @ W.T, X.T @ dZ, dZ.sum(0)])


def relu_backward(answer, rng, _):
    shape = any_shape(rng)
    Z = (floats(rng, *shape) * rng.choice([0, 1e-15, 1, 1, 1e15], shape)).astype(np.float32)
    dH = floats(rng, *shape)
    same(call(answer, Z, dH), dH * (Z > 0))


def loss_backward(answer, rng, _):
    logits = logits_of(rng)
    y = one_hot_rows(rng, *logits.shape)
    same(call(answer, logits, y), (np.exp(log_probabilities(logits)) - y) / len(y), 2e-3)


def mlp_backward(answer, rng, _):
    rows, *widths = sizes(rng, 5)
    X, y, params = (
        floats(rng, rows, widths[0]),
        one_hot_rows(rng, rows, widths[-1]),
        network(rng, widths),
    )
    if rng.random() < 0.3:
        params[1], params[3], X[0] = 0 * params[1], 0 * params[3], 0
    logits, back = through(params, X)
    all_same(call(answer, X, y, params), back((np.exp(log_probabilities(logits)) - y) / rows))


def init_params(answer, rng, _):
    widths = [int(width) for width in rng.integers(100, 200, rng.integers(2, 5))]
    params = answer(list(widths))
    assert [array.shape for array in params] == [one.shape for one in network(rng, widths)]
    for W, b in zip(params[::2], params[1::2], strict=True):
        same(b, np.zeros(b.shape), 0)
        values = W.asnumpy() * np.sqrt(len(W) / 2)
        assert (W.dtype, abs(values.mean()) < 0.06, abs(values.var() - 1) < 0.09) == (
            np.float32,
            True,
            True,
        )


def forward(answer, rng, _):
    rows, *widths = sizes(rng, rng.integers(3, 8))
    X, params, head = (
        floats(rng, rows, widths[0]),
        network(rng, widths),
        floats(rng, rows, widths[-1]),
    )
    logits, back = through(params, X)
    same(call(answer, params, X), logits)
    all_same(slopes(answer, head, params, X), back(head))


def dead_fraction(answer, rng, _):
    shape = sizes(rng, 2, 9)
    H = (abs(floats(rng, *shape)) * rng.choice([0, 0, 0, 1e-25, 1, 50], shape)).astype(np.float32)
    got = call(answer, H)
    assert isinstance(got, int | float | np.number)
    assert abs(got - np.mean(~H.any(0))) < 1e-6


def momentum(answer, rng, _):
    shape = any_shape(rng)
    value, grad, start = (floats(rng, *shape) for _ in range(3))
    lr, mu = float(rng.choice([0, 0.02, 3])), float(rng.choice([0, 0.3, 0.95]))
    param, velocity = attached(value, grad), nd.array(start)
    answer(param, velocity, lr, mu)
    assert param.grad is not None
    all_same([velocity, param], [mu * start - lr * grad, value + mu * start - lr * grad])


def l2_penalty(answer, rng, _):
    params, strength = network(rng, sizes(rng, rng.integers(2, 6))), float(rng.choice([0, 0.01, 4]))
    same(
        call(answer, params, strength),
        [strength / 2 * sum((W**2).sum() for W in params[::2])],
        1e-6,
    )
    want = [1.5 * strength * array * (array.ndim == 2) for array in params]
    all_same(slopes(answer, [1.5], params, strength), want, atol=1e-5)


def dropout(answer, rng, _):
    X = floats(rng, *[(3000,), (50, 60), (10, 15, 20)][rng.integers(3)])
    rate = float(rng.choice([0, 0.1, 0.5, 0.8]))
    same(call(answer, X, rate, False), X, 0, 0)
    got = call(answer, X, rate, True)
    is_kept = got.asnumpy() != 0
    same(got, X * is_kept / (1 - rate))
    assert abs(is_kept.mean() - (1 - rate)) < 0.06


def best_epoch(answer, rng, _):
    for _ in range(20):
        choices = [-1.0, 0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, np.nan]
        losses = [float(rng.choice(choices[:-1])), *rng.choice(choices, rng.integers(9)).tolist()]
        patience, best = int(rng.integers(1, 5)), 0
        for epoch, loss in enumerate(losses):
            if epoch - best <= patience and loss < losses[best]:
                best = epoch
        got = answer(list(losses), patience)
        assert (isinstance(got, int | np.integer), got) == (True, best)


def random_graph(rng, Node, steps):
    """Return nodes with the root last, and without any that it was not made from."""
    nodes = [Node(nd.array(rng.uniform(-1.2, 1.2, 1))) for _ in range(3)]
    for _ in range(steps):
        a, b = (nodes[i] for i in rng.integers(max(0, len(nodes) - 5), len(nodes), 2))
        nodes.append([a + b, a * b, a.relu(), a + a][rng.integers(4)])
    used = [nodes[-1]]
    for node in nodes[-2::-1]:
        if any(node is parent for user in used for parent in user.parents):
            used.append(node)
    return used[::-1]


def backward_order(answer, rng, names):
    nodes = random_graph(rng, names["Node"], rng.integers(12))
    order = answer(nodes[-1])
    assert isinstance(order, list | tuple)
    assert sorted(map(id, order)) == sorted(map(id, nodes))
    assert all(order.index(node) < order.index(parent) for node in nodes for parent in node.parents)


def summed_to(values, shape):
    total = np.zeros(shape)
    np.add.at(
        total.reshape(-1),
        np.broadcast_to(np.arange(total.size).reshape(shape), values.shape),
        values,
    )
    return total


def shape_within(rng, full):
    return tuple(size if rng.random() < 0.6 else 1 for size in full[rng.integers(len(full)) :])


def unbroadcast(answer, rng, _):
    grad = floats(rng, *sizes(rng, rng.integers(1, 5), 3))
    shape = shape_within(rng, grad.shape)
    same(call(answer, grad, shape), summed_to(grad, shape))


def local_gradients(answer, rng, _):
    full = any_shape(rng)
    a, b = (floats(rng, *shape_within(rng, full)) for _ in range(2))
    d = floats(rng, *np.broadcast_shapes(a.shape, b.shape))
    all_same(call(answer, "add", [a, b], d), [summed_to(d, a.shape), summed_to(d, b.shape)])
    want = [summed_to(d * b, a.shape), summed_to(d * a, b.shape)]
    all_same(call(answer, "multiply", [a, b], d), want)
    z, top = (d * rng.integers(2, size=d.shape)).astype(np.float32), floats(rng, *d.shape)
    all_same(call(answer, "relu", [z], top), [top * (z > 0)])
    all_same(call(answer, "mean", [a], np.float32([3])), [np.full(a.shape, 3 / a.size)])
    rows, inner, columns = sizes(rng, 3)
    X, W, d = floats(rng, rows, inner), floats(rng, inner, columns), floats(rng, rows, columns)
    all_same(call(answer, "dot", [X, W], d), [d @ W.T, X.T @ d])


def gradients_in(nodes):
    found = dict.fromkeys(nodes, 0.0) | {nodes[-1]: 1.0}
    for node in nodes[::-1]:
        values = [float(parent.value.asscalar()) for parent in node.parents]
        local = {"add": [1, 1], "multiply": values[::-1], "relu": [v > 0 for v in values]}
        for parent, slope in zip(node.parents, local.get(node.op, []), strict=True):
            found[parent] += found[node] * slope
    return [found[node] for node in nodes]


def backpropagate(answer, rng, names):
    nodes = random_graph(rng, names["Node"], rng.integers(1, 10))
    want, values = gradients_in(nodes), [node.value.asnumpy() for node in nodes]
    nodes[0].grad, want[0] = nd.array([2]), want[0] + 2
    answer(nodes[-1])
    all_same([node.grad for node in nodes], [[slope] for slope in want])
    all_same([node.value for node in nodes], values)
    W, even = floats(rng, 3, 3), np.full((3, 3), 1 / 9)
    leaf = names["Node"](nd.array(W))
    answer((leaf @ leaf).mean())
    same(leaf.grad, even @ W.T + W.T @ even)


def minimise(answer, rng, names):
    start, steps, lr = floats(rng, rng.integers(1, 5), 1), int(rng.integers(5)), rng.uniform(0, 0.3)
    params = [names["Node"](nd.array(value)) for value in start]
    params[-1].grad = nd.array([5])
    losses = answer(
        list(params), lambda: sum((p * p for p in params[1:]), params[0] * params[0]), steps, lr
    )
    assert isinstance(losses, list | tuple)
    want = [(start**2).sum() * (1 - 2 * lr) ** (2 * step) for step in range(steps)]
    np.testing.assert_allclose(np.array(losses, float), want, 1e-3, 1e-6)
    all_same([param.value for param in params], start * (1 - 2 * lr) ** steps)


def to_gluon(answer, rng, _):
    widths = sizes(rng, rng.integers(2, 6))
    params, X = network(rng, widths), floats(rng, 3, widths[0])
    given = as_mxnet(params)
    net, want = answer(given), X
    for k in range(0, len(params), 2):
        want = (np.maximum(want, 0) if k else want) @ params[k] + params[k + 1]
    assert isinstance(net, gluon.nn.Sequential | gluon.nn.HybridSequential)
    same(net(nd.array(X)), want)
    all_same([one.data() for one in net.collect_params().values()], [one.T for one in params])
    all_same(given, params)


def Residual(answer, rng, _):
    width, hidden = (int(size) for size in rng.choice(range(1, 7), 2, replace=False))
    W1, b1, W2, b2 = weights = network(rng, [width, hidden, width])
    X, block = floats(rng, 3, width), answer(width, hidden)
    block.initialize(force_reinit=True)
    block(nd.array(X))
    by_shape = {array.T.shape: array.T for array in weights}
    for parameter in block.collect_params().values():
        parameter.set_data(nd.array(by_shape.pop(parameter.shape)))
    assert not by_shape
    same(call(block, X), X + np.maximum(X @ W1 + b1, 0) @ W2 + b2)
    head = floats(rng, 3, width)
    same(slopes(block, head, X)[0], head + ((head @ W2.T) * (X @ W1 + b1 > 0)) @ W1.T)


def adam(answer, rng, _):
    shape, size = any_shape(rng), rng.choice([1e-4, 1, 100])
    value, grad, m, root = floats(rng, *shape), *(floats(rng, *shape, scale=size) for _ in "gmv")
    t, lr, eps = int(rng.choice([1, 2, 40])), float(rng.choice([0, 0.3])), rng.choice([1e-8, 0.1])
    beta1, beta2 = float(rng.choice([0, 0.5, 0.9])), float(rng.choice([0.3, 0.999]))
    arrays = attached(value, grad), nd.array(m), nd.array(root**2)
    answer(*arrays, t, lr, beta1, beta2, float(eps))
    m, v = beta1 * m + (1 - beta1) * grad, beta2 * root**2 + (1 - beta2) * grad**2
    same(arrays[1], m, atol=1e-4 * size)
    same(arrays[2], v, atol=0)
    root = np.sqrt(1 - beta2**t)
    moves = [lr * m / (1 - beta1**t) / (np.sqrt(v) / root + e) for e in (eps, eps / root)]
    assert any(np.allclose(value - arrays[0].asnumpy(), move, 1e-3, 1e-5) for move in moves)


def train_epoch(answer, rng, _):
    W, b = floats(rng, 2, 3), floats(rng, 2)
    batches = [(floats(rng, n, 3), floats(rng, n, 2)) for n in sizes(rng, rng.integers(1, 4))]
    net = gluon.nn.Dense(2, in_units=3)
    net.initialize()
    net.weight.set_data(nd.array(W))
    net.bias.set_data(nd.array(b))
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.2})
    given = [(nd.array(X), nd.array(y)) for X, y in batches]
    result, losses = answer(net, gluon.loss.L2Loss(), trainer, given), []
    for X, y in batches:
        error = X @ W.T + b - y
        losses += list((error**2).mean(axis=1) / 2)
        W, b = W - 0.1 * error.T @ X / len(X), b - 0.1 * error.mean(axis=0)
    all_same([net.weight.data(), net.bias.data()], [W, b])
    assert isinstance(result, float | np.floating) and abs(result - np.mean(losses)) < 1e-3


def to_state_dict(answer, rng, _):
    widths, net, want = sizes(rng, rng.integers(2, 8)), gluon.nn.Sequential(), {}
    for k, (inputs, outputs) in enumerate(zip(widths, widths[1:], strict=False)):
        style = rng.choice(["inside", "apart"]) if k < len(widths) - 2 else "none"
        layer = gluon.nn.Dense(outputs, "relu" if style == "inside" else None, in_units=inputs)
        layer.initialize()
        layer.bias.set_data(nd.array(floats(rng, outputs)))
        net.add(layer)
        if style == "apart":
            net.add(gluon.nn.Activation("relu"))
        want[f"{2 * k}.weight"], want[f"{2 * k}.bias"] = layer.weight.data(), layer.bias.data()
    state = answer(net)
    assert state.keys() == want.keys()
    for name, array in want.items():
        assert isinstance(state[name], np.ndarray) and state[name].dtype == np.float32
        same(array, state[name], atol=0)
