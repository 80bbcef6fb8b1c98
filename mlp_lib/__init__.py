"""What the lessons import: the data, the evaluation, the checker and the plots.

>>> from mlp_lib import ImageIter, load_mnist
>>> train_images, test_images = load_mnist()
>>> len(ImageIter(train_images, batch_size=100))
600

The files beside this one are public, and so are `plots` and `checking.vocabulary`. Every other
folder is internal, and can change in any release.
"""

import importlib
import sys
from typing import TYPE_CHECKING

from .plumbing import bridge

__version__ = "0.3.0"

sys.meta_path.insert(0, bridge)  # lets MXNet load on today's Python and NumPy

# `show_progress` is left out, so that `import *` does not load the grader.
__all__ = [
    "ImageIter",
    "check",
    "confusion_matrix",
    "evaluate_accuracy",
    "hint",
    "load_mnist",
    "predict",
    "progress",
]

if TYPE_CHECKING:
    from . import plots as plots
    from .data import ImageIter, load_mnist
    from .evaluation import confusion_matrix, evaluate_accuracy, predict
    from .progress_bar import progress
    from .student import check, hint
    from .workspace.progress import show_progress as show_progress
else:
    # Each name is imported when it is first used, so that the command line starts without MXNet.
    _MODULES = {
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

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'mlp_lib' has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})
