"""Cells that students add to a notebook while they work."""

import random

import nbformat

A = "nd.array([[1, -2, 3], [4, 5, -6]])"
LABELS = "nd.one_hot(nd.array([0, 2]), 3)"
ATTACHED = "w = nd.ones(3)\nw.attach_grad()"
# Cells that try an answer out, by exercise. Each goes below the answer's own cell or its check.
TRY_OUTS = {
    "standardize": "standardize(A)",
    "one_hot": "one_hot(nd.array([0, 2]), 3)",
    "gradient_at": "gradient_at(lambda v: (v * v).sum(), nd.array([1, 2]))",
    "collapse": "collapse(nd.ones((2, 3)), nd.ones(3), nd.ones((3, 1)), nd.ones(1))",
    "xor_weights": "print(network(corners, *xor_weights()))",
    "relu": "X = nd.random.normal(shape=(2, 3))\nprint(relu(X))",
    "softmax": "p = softmax(logits)\np.sum(axis=1)",
    "cross_entropy": f"y = {LABELS}\ncross_entropy(softmax(logits), y)",
    "SGD": f"{ATTACHED}\nSGD([w], 0.1)\nw",
    "underflow_logits": "underflow_logits(3, 1)",
    "log_softmax": f"nd.exp(log_softmax({A})).sum(axis=1)",
    "softmax_cross_entropy": f"softmax_cross_entropy({A}, {LABELS})",
    "numerical_gradient": "numerical_gradient(lambda v: (v * v).sum(), nd.ones(2), 1e-2)",
    "dense_backward": f"dense_backward({A}, nd.ones((3, 2)), nd.ones((2, 2)))",
    "relu_backward": f"relu_backward({A}, nd.ones((2, 3)))",
    "loss_backward": f"loss_backward({A}, {LABELS})",
    "mlp_backward": f"ps = random_params((3, 4, 4, 3), 0.5)\nmlp_backward({A}, {LABELS}, ps)",
    "init_params": "[p.shape for p in init_params([4, 3, 2])]",
    "forward": f"forward(init_params([3, 4, 2]), {A})",
    "dead_fraction": f"dead_fraction(nd.relu({A}))",
    "momentum": f"{ATTACHED}\nmomentum(w, nd.ones(3), 0.1, 0.9)\nw",
    "l2_penalty": "l2_penalty([nd.ones((2, 2)), nd.ones(2)], 0.1)",
    "dropout": "dropout(nd.ones((2, 8)), 0.5, True)",
    "best_epoch": "best_epoch([3, 2, 2.5, 2.6, 1], 2)",
    "backward_order": "len(backward_order(diamond()[-1]))",
    "unbroadcast": "unbroadcast(nd.ones((2, 3)), (3,))",
    "local_gradients": "hint(local_gradients)",
    "backpropagate": "nodes = diamond()\nbackpropagate(nodes[-1])\nnodes[0].grad",
    "minimise": "v = Node(nd.array([3]))\nminimise([v], lambda: v * v, 5, 0.1)",
    "to_gluon": "to_gluon([nd.ones((3, 2)), nd.ones(2)])",
    "Residual": "Residual(3, 4).collect_params()",
    "adam": f"{ATTACHED}\nadam(w, nd.zeros(3), nd.zeros(3), 1, 0.1)\nw",
    "train_epoch": "hint(train_epoch)",
    "to_state_dict": "to_state_dict(to_gluon([nd.ones((3, 2)), nd.ones(2)])).keys()",
}
# These go anywhere. Some name what only lesson 02 has, and fail elsewhere.
SCRATCH = [
    "W1.shape",
    "train_images[:5].labels",
    "batch = next(iter(train_data))\nbatch.data[0].shape",
    "print(net(some_images).shape)",
    "B = nd.arange(6).reshape((2, 3))\nB.max(axis=1, keepdims=True)",
    "nd.maximum?",
    "import math\nmath.exp(100)",
    "import matplotlib.pyplot as plt\nplt.plot([1, 2, 3])",
    "# ask about this in class",
    "print(yhat.shape",
]


def with_scratch_cells(cells: list, rng: random.Random) -> list:
    """Return the cells with two try-outs of an answer, and three other cells."""
    cells = list(cells)
    for name in rng.sample([cell.id for cell in cells if cell.id in TRY_OUTS], 2):
        index = [cell.id for cell in cells].index(rng.choice([name, f"{name}-check"]))
        cells.insert(index + 1, nbformat.v4.new_code_cell(TRY_OUTS[name]))
    for source in rng.sample(SCRATCH, 3):
        cells.insert(rng.randint(4, len(cells)), nbformat.v4.new_code_cell(source))
    return cells
