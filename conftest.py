"""Have `pytest --nbval` skip the optional PyTorch notebook where it cannot run."""

import importlib.util
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "lessons/pytorch"


def pytest_collection_modifyitems(items):
    if importlib.util.find_spec("torch") is None:
        reason = "PyTorch is not installed"
    elif not any(FOLDER.parent.glob("*/my-network*.npz")):
        reason = "copy lesson 08's my-network.npz into lessons/pytorch"
    else:
        return
    for item in items:
        if item.path.parent == FOLDER:
            item.add_marker(pytest.mark.skip(reason=reason))
