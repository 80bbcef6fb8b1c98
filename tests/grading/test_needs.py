"""Which of the lesson's cells a test at its foot needs."""

import pytest
from support import released

from mlp_lib.grading.read.needs import CodeCell, needed
from mlp_lib.grading.read.set_up import with_goals
from mlp_lib.grading.read.statements import statements_of


def run_for(test, scratch=""):
    """The source of all that runs."""
    cells = [CodeCell(c.full_source) for c in released().cells if c.is_given or c.is_answer]
    cells += [CodeCell(scratch, student_statements=frozenset(statements_of(scratch)))]
    cells += [CodeCell(test, goals=frozenset(statements_of(test)))]
    cells = with_goals(cells, released().answer_names)
    pairs = zip(cells, needed(cells), strict=True)
    return "\n".join(s.source for c, count in pairs for s in c.statements if s.number < count)


@pytest.mark.parametrize(
    "test, scratch, trains",
    [
        ("assert relu(nd.ones(1)) == 1", "", False),
        ("assert softmax(logits).shape == (2, 3)", "", False),
        ("assert relu(some_images).min() == 0 and batch_size > learning_rate", "", False),
        ("assert relu(nd.ones(1)) == 1", "acc = evaluate_accuracy(test_data, net)\nloss", False),
        ("assert relu(nd.random.normal(shape=2, ctx=ctx)).min() >= 0", "", False),
        ("for batch in ImageIter(train_images, 8):\n data = batch.data[0]\n relu(data)", "", False),
        (
            "p.attach_grad()\nwith autograd.record():\n loss = p * p\nloss.backward()",
            "p = 1",
            False,
        ),
        ("assert acc > 0.9", "acc = evaluate_accuracy(test_data, net)", True),
        ("assert evaluate_accuracy(test_data, net) > 0.9", "", True),
        ("assert accuracies['test'][-1] > 0.9", "", True),
        ("assert abs(W3).max() > 0.1", "", True),
        ("assert W3.grad.norm() > 0", "", True),
        ("my_tests.run(globals())", "", True),
    ],
)
def test_the_training_runs_only_for_what_needs_it(test, scratch, trains):
    assert ("for epoch in" in run_for(test, scratch)) == trains


@pytest.mark.parametrize(
    "given",
    [
        ["a = []", "a.append(1)"],
        ["a = [1]", "b = a.pop()"],
        ["a = []", "b = {'k': a}", "b['k'] += [1]"],
        ["a = nd.ones(2)", "b = nd.exp(a, out=a)"],
        ["a = []", "def fill(x): x.append(1)", "b = fill(a)"],
        ["def fill():\n global a\n a = 1", "b = fill()"],
        ["a = nd.ones(2)\na.attach_grad()", "with autograd.record(): b = a * a", "b.backward()"],
    ],
)
def test_whatever_changes_a_value_runs(given):
    cells = [
        *map(CodeCell, given),
        CodeCell("assert a", goals=frozenset(statements_of("assert a"))),
    ]
    assert all(needed(cells))
