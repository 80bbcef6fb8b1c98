"""Stop stock nbgrader from grading a course. Stored courses name this module, so it stays here."""

from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters.base import NbGraderException
from traitlets.log import get_logger

CONFIG_FAILED = (
    "Nothing was graded: nbgrader_config.py did not load in full, or sets no c.Grader.seed. Fix "
    "the error shown above, or move the file away and run `mlp-course init .` for a new one."
)


class RefuseStockGrading(NotebookExporter):
    """An exporter that stops `nbgrader autograde` as soon as it is made.

    nbgrader only logs a broken nbgrader_config.py, and would then run students' code unconfined.
    nbgrader_config.json still loads, and names this class as the exporter of the stock autograder.
    The course's own autograder uses no exporter.
    """

    def __init__(self, **_: Any) -> None:
        get_logger().error(CONFIG_FAILED)
        raise NbGraderException(CONFIG_FAILED)
