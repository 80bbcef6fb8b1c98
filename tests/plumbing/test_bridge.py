"""MXNet on whichever NumPy this environment has."""

import warnings

import mxnet as mx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run

UNTOUCHED = """
import inspect, numpy
def state():
    names = {k: id(v) for k, v in vars(numpy).items() if not inspect.ismodule(v)}
    return names, numpy.get_printoptions(), [hasattr(numpy, n) for n in ("PZERO", "mirr", "NaN")]
before = state()
{statement}
assert state() == before
"""


@pytest.mark.parametrize("statement", ["import mxnet", "from mlp_lib import check"])
def test_importing_is_silent_and_leaves_numpy_as_it_was(statement):
    assert run("python", "-c", UNTOUCHED.replace("{statement}", statement)) == ""


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.sampled_from([np.int32, np.int64]))
def test_a_shape_can_hold_numpy_integers(sizes, kind):
    shape = tuple(map(kind, sizes))
    assert mx.nd.zeros(shape).shape == mx.nd.random.normal(shape=shape).shape == tuple(sizes)
    assert mx.nd.ones(shape).sum(axis=(kind(0),)).size == np.prod(sizes[1:])
    assert mx.sym.zeros(shape).infer_shape()[1] == [tuple(sizes)]


def test_a_function_that_numpy_removed_is_no_silent_stand_in():
    with warnings.catch_warnings(action="ignore"), pytest.raises(Exception, match="(?i)removed"):
        mx.np.mirr(mx.np.ones(2), 0, 0)
