"""What stops nbgrader from grading as stock. Stored courses name it, so it stays here."""

from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters.base import NbGraderException
from traitlets.log import get_logger

CONFIG_FAILED = (
    "Nothing was graded: nbgrader_config.py did not load in full, or sets no c.Grader.seed. Mend "
    "the error shown above, or move the file away and run `mlp-course init .` for a new one."
)


class RefuseStockGrading(NotebookExporter):
    """nbgrader only logs a broken nbgrader_config.py, and then grades as stock, unconfined.

    nbgrader_config.json, which still loads, names this as stock's exporter. Ours has none.
    """

    def __init__(self, **_: Any) -> None:
        get_logger().error(CONFIG_FAILED)
        raise NbGraderException(CONFIG_FAILED)
