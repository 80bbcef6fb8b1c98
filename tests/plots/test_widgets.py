"""The things to touch, in a real JupyterLab that can reach no other address."""

import json
import os

import nbformat
import pytest
from browser import browser_page, choose, lab, log_in, run_all, wait_for_kernel
from playwright.sync_api import expect
from support import cell, defined, reference

from mlp_lib import plots
from mlp_lib.plots.curve import ACTIVATIONS, CURVE, fitted

pytestmark = pytest.mark.slow

# A quick stand-in for lesson 02's network: the nearest of 2,000 images.
NET = """
rows, labels = load_mnist()[0][:2000].arrays()
def net(X):
    return nd.one_hot(labels[((rows - X) ** 2).sum(axis=1).argmin(axis=0)], 10)
plots.drawing_pad(net)"""
SPIRAL = """
grid = plots.plane()
plots.boundary(nd.array([[1, 1], [-1, 1]]), nd.array([1, -1]), {n: grid[:, 0] * (n - 0.5) for n in range(3)})"""
BROKEN = """
def fragile(param, velocity, lr, mu):
    param -= lr * param.grad * (1 / (lr < 0.7))
plots.descent(fragile)"""
WRONG = {
    "uphill": "plots.descent(lambda param, *_: param.__iadd__(param.grad))",
    "no slope": "plots.backward_pass(dense_backward, lambda Z, dH: Z > 0)",
    "climbs": "plots.curve_fitting(lambda f, x: -gradient_at(f, x))",
    "no softmax": "plots.drawing_pad(lambda X: nd.ones((1, 10)))",
}
ANSWERS = {
    "01-arrays-and-gradients": ["gradient_at"],
    "04-backprop": ["dense_backward", "relu_backward"],
    "05-going-deeper": ["momentum"],
}
CELLS = {
    "pad": NET,
    "curve": "plots.curve_fitting(gradient_at)",
    "pass": "plots.backward_pass(dense_backward, relu_backward)",
    "descent": "plots.descent(momentum)",
    "spiral": SPIRAL,
    "broken": BROKEN,
    **WRONG,
}


def answers():
    return "\n".join(
        cell(reference(lesson), n).source for lesson in ANSWERS for n in ANSWERS[lesson]
    )


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """Gives the outputs of a cell, by its name in CELLS."""
    folder = tmp_path_factory.mktemp("widgets")
    start = "from mlp_lib import load_mnist, plots\nfrom mxnet import autograd, nd\n" + answers()
    cells = list(map(nbformat.v4.new_code_cell, [start, *CELLS.values()]))
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "widgets.ipynb")
    options = {"viewport": {"width": 1300, "height": 9500}, "has_touch": True}
    with (
        lab(["jupyter", "lab", "--allow-root"], folder, folder / "home") as at,
        browser_page(**options) as page,
    ):
        log_in(page, at)
        page.goto(f"{at}/lab/tree/widgets.ipynb")
        wait_for_kernel(page, "widgets")
        run_all(page)
        expect(page.locator(".jp-Cell [role=status]")).to_have_count(len(CELLS), timeout=90_000)
        yield (
            lambda name: (
                page.locator(".jp-Cell").nth(1 + list(CELLS).index(name)).locator(".jp-OutputArea")
            )
        )


def says(outputs, text):
    expect(outputs.locator("[role=status]")).to_contain_text(text, timeout=30_000)


def set_slider(outputs, number, value):
    outputs.locator(".widget-readout").nth(number).fill(str(value))
    outputs.page.keyboard.press("Enter")


def test_each_leaves_a_described_picture(notebook):
    for name in CELLS:
        assert len(notebook(name).locator("img").first.get_attribute("alt")) > 40


@pytest.mark.parametrize("pointer", ["mouse", "finger"])
def test_the_pad(notebook, pointer):
    pad = notebook("pad")
    pad.get_by_text("Clear").click()
    says(pad, "Draw a digit")
    box, page = pad.locator(".paper").bounding_box(), pad.page
    digit, points = {
        "mouse": (7, [(120, 20), (170, 18), (155, 50), (140, 90)]),
        "finger": (1, [(30, 60), (28, 120), (27, 200)]),
    }[pointer]
    points = [{"x": box["x"] + x, "y": box["y"] + y} for x, y in points]
    if pointer == "mouse":
        page.mouse.move(**points[0])
        page.mouse.down()
        for point in points[1:]:
            page.mouse.move(**point, steps=4)
    else:
        screen = page.context.new_cdp_session(page)
        for index, point in enumerate(points):
            screen.send(
                "Input.dispatchTouchEvent",
                {"type": "touchMove" if index else "touchStart", "touchPoints": [point]},
            )
    says(pad, f"Your network says {digit} (100%)")  # before the pen is lifted
    page.mouse.up() if pointer == "mouse" else screen.send(
        "Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []}
    )
    assert pad.locator(".figure").nth(digit).inner_text() == "100%"


def test_the_sliders(notebook):
    set_slider(notebook("curve"), 0, 6)
    notebook("curve").get_by_role("button", name="tanh").click()
    says(notebook("curve"), "6 tanh units: loss 0.00")
    set_slider(notebook("pass"), 0, 5)
    says(notebook("pass"), "w gets -6 × 2 = -12")
    set_slider(notebook("pass"), 2, -7)
    says(notebook("pass"), "w gets 0 × 2 = 0")
    set_slider(notebook("descent"), 0, 0.45)
    says(notebook("descent"), "the steps overshoot")
    set_slider(notebook("descent"), 1, 0.6)
    says(notebook("descent"), "momentum 0.6, the loss falls")
    says(notebook("spiral"), "After 0 steps, about 0%")
    notebook("spiral").locator(".widget-play button").first.click()
    says(notebook("spiral"), "After 2 steps, about 100%")
    set_slider(notebook("broken"), 0, 0.8)
    says(notebook("broken"), "Your code raised ZeroDivisionError")


def test_wrong_code_is_not_shown_as_fact(notebook):
    says(notebook("uphill"), "does not go down the valley")
    set_slider(notebook("no slope"), 0, 3)
    says(notebook("no slope"), "z should get -6, but your relu_backward gave 1")
    set_slider(notebook("climbs"), 0, 5)
    says(notebook("climbs"), "Worse than a flat line")
    notebook("no softmax").get_by_text("An example").click()
    says(notebook("no softmax"), "not ten probabilities")


@pytest.mark.parametrize("theme, is_light", [("Dark", False), ("Light", True)])
def test_the_text_follows_the_theme(notebook, theme, is_light):
    page = notebook("pad").page
    choose(page, "Settings", "Theme")
    page.locator(".lm-Menu").get_by_text(f"JupyterLab {theme}", exact=True).click()
    page.locator(f"body[data-jp-theme-light={json.dumps(is_light)}]").wait_for(state="attached")
    page.locator("#jupyterlab-splash").wait_for(state="detached")
    for status in page.locator(".jp-Cell [role=status]").all():
        red = status.evaluate("one => Number(getComputedStyle(one).color.match(/\\d+/))")
        assert (red < 100) == is_light
    if shots := os.environ.get("SCREENSHOTS"):
        for name in CELLS:
            notebook(name).screenshot(path=f"{shots}/{name}-{theme}.png")


def test_after_a_restart_the_pad_keeps_no_old_reading(notebook):
    pad = notebook("pad")
    choose(pad.page, "Kernel", "Restart Kernel…")
    pad.page.locator(".jp-Dialog").get_by_role("button", name="Confirm").click()
    pad.page.locator(".jp-Dialog").wait_for(state="detached")
    wait_for_kernel(pad.page, "widgets")
    pad.get_by_text("An example").click()
    says(pad, "No answer from your network")
    expect(pad).to_contain_text("After a restart")


def test_in_grading_they_call_nothing(capsys):
    def never(*_):
        raise AssertionError

    for widget in (plots.drawing_pad, plots.curve_fitting, plots.backward_pass, plots.descent):
        widget(never)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("bend", ACTIVATIONS)
def test_enough_units_fit_the_curve(bend):
    gradient_at = defined(answers())["gradient_at"]
    errors = [
        ((shares.sum(axis=1) + bias - CURVE) ** 2).mean()
        for shares, bias in (fitted(gradient_at, bend, n) for n in (1, 12))
    ]
    assert errors[0] > 0.1 and errors[1] < 0.01
