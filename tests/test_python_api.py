"""What notebooks import: its page in the manual, the examples in its docstrings, and its types."""

import doctest
import inspect
import re
import sys

import numpy as np
import pytest
from support import ROOT, run

import mlp_lib
from mlp_lib import plots

PAGE = (ROOT / "docs/reference/python-api.md").read_text(encoding="utf-8")
DOCUMENTED = dict(re.findall(r"(?m)^\| `([\w.]+)\((.*?)\)` \|", PAGE))
PUBLIC = {name: getattr(mlp_lib, name) for name in [*mlp_lib.__all__, "show_progress"]}
for name in dir(plots):
    value = getattr(plots, name)
    is_own = inspect.isfunction(value) and value.__module__.startswith(plots.__name__)
    if is_own and not name.startswith("_") and name != "as_html":  # which only the widgets use
        PUBLIC[f"plots.{name}"] = value


def assert_examples_hold(text, names):
    test = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
    report = []
    result = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert result.attempted and not result.failed, "".join(report)


def test_the_page_has_every_public_name_with_its_parameters():
    documented = {name: re.findall(r"\w+", text) for name, text in DOCUMENTED.items()}
    assert documented == {
        name: list(inspect.signature(one).parameters) for name, one in PUBLIC.items()
    }


def test_the_example_on_the_page():
    assert_examples_hold(re.search(r"(?s)```pycon\n(.*?)```", PAGE)[1], {})


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_in_each_docstring(name, monkeypatch, tmp_path):
    from mxnet import nd

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plots, "display", lambda *_, **__: None)
    names = {**PUBLIC, "plots": plots, "nd": nd, "np": np, "gradient_at": None, "momentum": None}
    assert_examples_hold(inspect.getdoc(PUBLIC[name]), names)


@pytest.mark.slow
def test_an_editor_knows_the_types(tmp_path):
    code = "from mlp_lib import check, load_mnist, plots\n"
    code += "load_mnist()[0].pixel\ncheck(len, out_of='5')\nplots.descent()\nplots.nothing"
    mypy = sys.executable, "-m", "mypy", "--ignore-missing-imports", "--follow-imports=silent"
    said = run(*mypy, "--config-file=", "-c", code, cwd=ROOT, status=1)
    assert re.findall(r"<string>:(\d): error", said) == ["2", "3", "4", "5"], said
