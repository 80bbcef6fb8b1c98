"""A fingerprint tells whether an answer is still the same, so that its process can be used again."""

import pytest
from support import defined

from mlp_lib.checking.traces import fingerprint

BLOCK = """
class Residual(gluon.Block):
    calls = 0

    def __init__(self, width, hidden):
        super().__init__()
        self.layer = gluon.nn.Dense(width)

    def forward(self, X):
        Residual.calls += 1
        return X + self.layer(X)
"""


def fingerprint_of(namespace):
    return fingerprint(namespace["Residual"], namespace)


def block(source=BLOCK):
    return defined("from mxnet import gluon\n" + source)


def test_a_class_that_calls_super_has_the_same_fingerprint_each_time_it_is_defined():
    assert fingerprint_of(block()) == fingerprint_of(block()) != ""


@pytest.mark.parametrize(
    "old, new", [("X + self", "X - self"), ("def forward", "def foward"), ("= 0", "= 1")]
)
def test_any_change_to_a_class_changes_its_fingerprint(old, new):
    assert fingerprint_of(block(BLOCK.replace(old, new))) not in ("", fingerprint_of(block()))


def test_state_that_a_class_keeps_changes_its_fingerprint():
    namespace = block()
    before = fingerprint_of(namespace)
    namespace["Residual"].calls += 1
    assert fingerprint_of(namespace) not in ("", before)
