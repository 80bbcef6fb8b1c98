"""`check` and `hint` as a student meets them."""

import nbformat
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from mxnet import nd
from nbclient import NotebookClient
from support import ANSWERS, IMPORTS, defined

from mlp_lib import check, exercises, hint
from mlp_lib.checking import near, show, wire
from mlp_lib.checking.limits import Limits
from mlp_lib.plumbing.errors import CourseError
from mlp_lib.student import verdict_on


def verdict(name, source, **limits):
    namespace = defined(ANSWERS.get(source, {"source": source})["source"])
    return verdict_on(exercises.by_name()[name], namespace[name], namespace, 0, Limits(**limits))


@pytest.mark.parametrize(
    "name, source, state, points",
    [
        ("relu", "def relu(X):\n    raise NotImplementedError()", "not started", 0),
        ("relu", "def relu(X):\n    return nd.zeros_like(X)", "wrong", 0),
        ("relu", "def relu(X):\n    return X", "wrong", 0),
        ("softmax", "def softmax(z):\n    return nd.ones_like(z) / z.shape[1]", "wrong", 0),
        ("SGD", "def SGD(params, lr):\n    pass", "wrong", 0),
        ("softmax", "softmax/global-max", "wrong", 4),
        ("relu", "relu/asnumpy-roundtrip", "wrong", 3),
        ("cross_entropy", "cross_entropy/mutates-labels", "wrong", 4),
        ("relu", "relu/where", "right", 5),
    ],
)
def test_partial_credit(name, source, state, points):
    result = verdict(name, source)
    assert (result.state, result.points) == (state, points)


@pytest.mark.parametrize(
    "body, cause",
    [
        ("while True: pass", "time-limit"),
        ("import time; time.sleep(99)", "time-limit"),
        ("while True: print('x' * 9999)", "too-much-output"),
        ("return bytearray(10**10)", "memory-limit"),
        ("return nd.ones((40000, 40000)).sum()", "memory-limit"),
        ("import ctypes; ctypes.string_at(0)", "crash"),
        ("import os; os._exit(3)", "exit"),
        ("X.attach_grad(); return nd.maximum(X, 0)", "graph-cut"),
        ("nd.maximum(X, 0); raise NotImplementedError()", "leftover-raise"),
        ("nd.maximum(X, 0)", "no-return"),
        ("return np.maximum(X.asnumpy(), 0)", "returns-numpy"),
        ("return mx.gluon.nn.Activation('relu')(X)", "builtin"),
        ("return X.relu()", "builtin"),
        ("return nd.where(X > 0, X, nd.cos(X) - 7)", None),
    ],
)
@pytest.mark.slow
def test_cause_is_named(either_process, body, cause):
    result = verdict("relu", f"def relu(X):\n    {body}", cpu_seconds=2, wall_seconds=4)
    assert result.findings[0].mistake == cause


@pytest.mark.parametrize(
    "sibling", ["return X * 0", "raise NotImplementedError()", "return X.nope"]
)
def test_a_wrong_sibling_costs_nothing(either_process, sibling):
    source = (
        f"def relu(X): {sibling}\n"
        "def cross_entropy(p, y): return -(y * nd.log(relu(p) + 1e-9)).sum(axis=1)"
    )
    result = verdict("cross_entropy", source)
    assert result.points == 5
    assert "working relu" in result.note


def test_text_shows_the_case_and_html_escapes_what_was_printed():
    source = ANSWERS["softmax/axis-zero"]["source"].replace(":\n", ":\n    print('<b>hi')\n", 1)
    result = verdict("softmax", source)
    text, html = show.as_text(result), show.as_html(result)
    assert "Your columns sum to 1; each row should." in text
    assert any("expected result" in line and "your result" in line for line in text.splitlines())
    assert "&lt;b&gt;hi" in html
    assert "<b>hi" not in html


def test_a_hint_can_be_asked_for_by_name_and_a_mistaken_check_is_told_what_to_pass(capsys):
    hint("momentum")
    assert "Hint" in capsys.readouterr().out
    with pytest.raises(CourseError, match="Leave out the quotation marks"):
        check("softmax")
    with pytest.raises(CourseError, match="`print` is not an exercise") as error:
        check(print)
    assert "handout" not in str(error.value)


def test_check_goes_by_the_name_in_the_call(capsys):
    namespace = {"check": check, "nd": nd}
    exec("def relu(X): return nd.maximum(X, 0)\nsoftmax = relu", namespace)
    assert eval("check(softmax)", namespace) == 0
    assert eval("check(relu, out_of=2)", namespace) == 2
    assert "relu: right" in capsys.readouterr().out
    with pytest.raises(CourseError, match="is not an exercise"):
        check(len)


def test_hints_come_one_at_a_time(capsys):
    def softmax(z): ...

    for text in exercises.by_name()["softmax"].hints:
        hint(softmax)
        assert capsys.readouterr().out.partition(": ")[2] == text + "\n"


@pytest.mark.slow
def test_kernel_survives_and_keeps_its_state(either_process):
    cells = [
        f"from mlp_lib import check\n{IMPORTS}mx.random.seed(3)",
        ANSWERS["relu/boolean-index"]["source"] + "check(relu)",
        "def relu(X):\n    import ctypes; ctypes.string_at(0)\ncheck(relu)",
        "pending = nd.random.normal(0, -1, (2, 2))\n"
        "def relu(X):\n    import warnings; warnings.warn('w'); return nd.maximum(X, 0)\n"
        "check(relu)",
        "float(nd.ones(2).sum().asscalar())",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook).execute()
    outputs = [cell.outputs for cell in notebook.cells[1:]]
    assert [out[-1].data["text/plain"] for out in outputs[:2]] == ["3.0", "0.0"]
    assert "hint(relu)" in outputs[0][-1].data["text/html"]
    assert [out.data["text/plain"].splitlines()[0] for out in outputs[2]] == [
        "✓ relu: right, 5 of 5 points"
    ]
    assert outputs[3][0].data["text/plain"] == "2.0"
    assert "crashed" in outputs[1][0].data["text/html"]
    assert not [out for out in outputs[2] if out.output_type == "stream"]


@given(arrays.arrays(st.sampled_from(sorted(wire.DTYPES)), arrays.array_shapes(min_side=0)))
def test_arrays_cross_the_wire_unchanged(array):
    back = wire.decode(wire.encode({"value": [array]}))["value"][0]
    np.testing.assert_array_equal(back, array)
    assert (back.dtype, back.shape) == (array.dtype, array.shape)


@pytest.mark.parametrize(
    "line",
    [b"[]", b"\xff", b"[" * 99999, b'{"$array": "AA==", "dtype": "object", "shape": [1]}'],
    ids=["list", "bytes", "nested", "objects"],
)
def test_the_wire_refuses_all_else(line):
    with pytest.raises(ValueError):
        wire.decode(line)


@given(arrays.arrays(np.float32, 6, elements=st.floats(-1e6, 1e6, width=32)), st.integers(0, 5))
def test_one_bad_entry_is_found(values, index):
    assert near(values).compare(values, "result") is None
    for bad in (np.nan, np.inf, values[index] * 1.01 + np.copysign(1, values[index])):
        spoiled = values.copy()
        spoiled[index] = bad
        assert np.flatnonzero(near(values).compare(spoiled, "result").wrong).tolist() == [index]


def test_endless_calls_are_named_when_ctypes_has_wrapped_the_error():
    from ctypes import ArgumentError

    from mlp_lib.checking.capture import describe

    error = ArgumentError("argument 1: RecursionError: maximum recursion depth exceeded")
    assert describe(error)[0].startswith("RecursionError")


def test_a_symptom_that_names_no_fault_is_about_values_on_either_side_of_an_or():
    from mlp_lib.checking.vocabulary import Fault, crashes, gives, mistake

    assert set(mistake("either", gives(lambda: 0) | crashes).fault) == {Fault.VALUES, Fault.ERROR}
