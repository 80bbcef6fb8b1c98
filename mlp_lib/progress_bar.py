"""A progress bar for notebooks that leaves nothing behind in the saved file."""

import html
import time
from collections.abc import Collection, Iterator
from typing import TypeVar

from IPython import get_ipython
from IPython.display import display

Item = TypeVar("Item")
SECONDS_BETWEEN_UPDATES = 0.25


def progress(items: Collection[Item], label: str = "") -> Iterator[Item]:
    """Yield the items, while a bar in the notebook shows how far along they are.

    >>> sum(progress(range(5), "Adding up"))
    10
    """
    if not hasattr(get_ipython(), "kernel"):
        yield from items
        return
    bar = display(_bundle(""), raw=True, display_id=True)
    shown = 0.0
    try:
        for done, item in enumerate(items):
            if time.monotonic() - shown > SECONDS_BETWEEN_UPDATES:
                shown = time.monotonic()
                meter = f'<progress value="{done}" max="{len(items)}"></progress>'
                bar.update(_bundle(f"{meter} {html.escape(label)}"), raw=True)
            yield item
    finally:
        bar.update(_bundle(""), raw=True)


def _bundle(markup: str) -> dict[str, str]:
    """Return an output with this HTML. It has a text too, or nbgrader's AUTOTEST would fail."""
    return {"text/html": markup, "text/plain": ""}
