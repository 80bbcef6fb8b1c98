"""What the widgets share. Each leaves a still picture, and then adds its controls."""

import functools
import html
import os
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np
from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure

from . import as_html

Arguments = ParamSpec("Arguments")
Frame = tuple[Figure, str]  # a picture, and what it shows in words
VIEW = "application/vnd.jupyter.widget-view+json"
IN_PLACE_OF_CONTROLS = "[Run this cell in JupyterLab or Colab, and there are controls here.]"
RUN_AGAIN = (
    "The controls need a running kernel. After a restart, or a change to your code, run the cells "
    "above and then this one again."
)

# Controls outlive their kernel on the page, and in the saved notebook as "model not found".
WITHOUT_A_KERNEL = """<style>
.jp-OutputArea-child:has(+ * .mlp-run-again) .jp-OutputArea-output:not(:has(*)) { display: none; }
.jp-OutputArea-child:has(+ * .mlp-run-again) .jupyter-widgets-disconnected { display: none; }
</style>"""


def widget_function(function: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Decorate a function that shows a widget, so that it does nothing where nobody looks."""

    @functools.wraps(function)
    def where_seen(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        if hasattr(get_ipython(), "kernel") and not os.environ.get("NBGRADER_EXECUTION"):
            with np.errstate(all="ignore"):
                function(*args, **kwargs)

    return where_seen


def show_widget(widget: Any) -> None:
    """Display a widget, with a fixed text for viewers that have no kernel."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    display({"text/plain": IN_PLACE_OF_CONTROLS, VIEW: view}, raw=True)
    note = f'<small class="mlp-run-again">{RUN_AGAIN}</small>{WITHOUT_A_KERNEL}'
    display({"text/html": note, "text/plain": RUN_AGAIN}, raw=True)


def explore(draw: Callable[..., Frame], *extras: Any, **controls: Any) -> None:
    """Show controls and a picture, which is drawn again whenever one of them moves.

    `draw` gets each control's value by its name. `extras` are shown beside the controls.
    """
    import ipywidgets

    picture, caption = ipywidgets.HTML(layout={"overflow": "auto"}), ipywidgets.HTML()

    def redraw(_: object = None) -> None:
        try:
            with np.errstate(all="ignore"):
                fig, text = draw(**{name: control.value for name, control in controls.items()})
            picture.value = as_html(fig, "The picture that the text above describes.")[0]
        except Exception as error:  # the student's code, whose traceback no cell would show
            text = failure(error)
        caption.value = (
            f'<div role="status" style="min-height:3em;line-height:1.5">{html.escape(text)}</div>'
        )

    redraw()
    for control in controls.values():
        control.style.description_width = "initial"
        control.observe(redraw, "value")
    row = ipywidgets.HBox([*controls.values(), *extras], layout={"flex_flow": "row wrap"})
    show_widget(ipywidgets.VBox([row, caption, picture]))


def failure(error: Exception) -> str:
    """Return the sentence that a widget shows when the student's code raises an error."""
    first_line = str(error).strip().partition("\n")[0][:200]
    return f"Your code raised {type(error).__name__}: {first_line}. Does its check pass?"


def slider(label: str, value: float, low: float, high: float, step: float = 1) -> Any:
    import ipywidgets

    kind = ipywidgets.IntSlider if step == 1 else ipywidgets.FloatSlider
    return kind(value=value, min=low, max=high, step=step, description=label)
