"""What the lessons import. Names load on first use, so the command line starts without MXNet."""

import importlib
import sys
from typing import Any

from .plumbing import bridge

__version__ = "0.2.0"

sys.meta_path.insert(0, bridge)

_HOMES = {
    "check": "student",
    "hint": "student",
    "ImageIter": "data",
    "load_mnist": "data",
    "confusion_matrix": "evaluation",
    "evaluate_accuracy": "evaluation",
    "predict": "evaluation",
    "progress": "progress_bar",
    "show_progress": "workspace.progress",
}
__all__ = [name for name in _HOMES if name != "show_progress"]  # which loads the grader


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mlp_lib' has no attribute {name!r}")
    return getattr(importlib.import_module("." + _HOMES[name], __name__), name)
