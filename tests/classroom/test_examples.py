"""The examples in a lesson's report hold no name that a student chose."""

import re

import pytest
from bs4 import BeautifulSoup
from support import CORE, ROOT, mlp, solved, submit

from mlp_lib.checking.verdict import Finding, Panel
from mlp_lib.classroom.pages.examples import anonymise, given_names

GIVEN = given_names(ROOT / "lessons" / CORE / f"{CORE}.ipynb")
PERSONAL = re.compile(r"emma|hugo|wu_|zoë", re.IGNORECASE)


def shown_code(source):
    return anonymise(source, Finding(None, ""), GIVEN)[0]


def test_given_names_are_those_of_the_lessons_code():
    assert {"relu", "X", "y_linear", "params", "lr", "nd"} <= GIVEN
    assert "Return" not in GIVEN  # a word of the docstrings


@pytest.mark.parametrize(
    "source, expected",
    [
        (
            "def relu(X):\n    emmas_loss = X * 2\n    hugo2 = emmas_loss\n    return hugo2",
            "def relu(X):\n    var1 = X * 2\n    var2 = var1\n    return var2",
        ),
        (
            "def emma(hugo, dim):\n    return hugo.sum(dim=dim)\nemma(1, 1)\n"
            "def relu(X):\n    return emma(hugo=X, dim=1)",
            "def helper1(var1, var2):\n    return var1.sum(dim=var2)\n\n"
            "def relu(X):\n    return helper1(var1=X, var2=1)",
        ),
        (
            "import numpy as emma\nfrom mxnet.ndarray import exp\n"
            "def relu(X):\n    return emma.maximum(exp(X), 0)",
            "import numpy as imported1\nfrom mxnet.ndarray import exp\n\n"
            "def relu(X):\n    return imported1.maximum(exp(X), 0)",
        ),
        (
            "class Emma:\n    def mean(self):\n        return self.hugo\n"
            "def relu(X):\n    return Emma().mean()",
            "class Class1:\n\n    def mean(self):\n        return self.attr1\n\n"
            "def relu(X):\n    return Class1().mean()",
        ),
        (
            "def relu(X):\n    tanh = nd.tanh(X)\n    return tanh.tanh()",
            "def relu(X):\n    var1 = nd.tanh(X)\n    return var1.tanh()",
        ),
    ],
)
def test_each_name_gets_one_neutral_name(source, expected):
    assert shown_code(source) == expected


@pytest.mark.parametrize(
    "line",
    [
        "return emmas_helper(X, hugo=1) * wu_settings.hugos_rate",  # from another cell
        "return [emma for emma, *hugo in X if (wu_1 := emma)]",
        "return (lambda emma, /, *hugo, wu_1=1, **wu_2: emma)(X)",
        "global emma",
        "import types; return types.SimpleNamespace(emma=1).emma",
        "import emmas_tools.hugo",
        "from emmas_tools import hugo as wu_1, wu_2",
        "from .emma import hugo",
        "nd.emma = dict(hugo=1)",
        "with autograd.record() as emma: zoë: Hugo = 1",
        "try: pass\n    except ValueError as emma: pass",
        "class Emma(Hugo, wu_1=2): wu_2 = 1",
        "async def emma(): pass",
        "match X:\n        case [emma, *hugo] | {1: emma, **hugo} | Wu_1(wu_2=emma, x=hugo): pass",
    ],
)
def test_no_kind_of_name_is_missed(line):
    code = shown_code(f"def relu(X):\n    {line}")
    assert code.startswith("def relu(X):") and not PERSONAL.search(code), code


@pytest.mark.parametrize(
    "result",
    [
        "nd.maximun(X, 0, dim=1)",
        "torch.clamp(X, min=0)",
        "X.clamp(min=0).asnumpy().astype('float32')",
        "gluon.nn.Dense(1, use_bias=False).collect_params()",
        "max(exp(X), len(X.shape))",
        "X.sum(axis=1, keepdim=True)",
    ],
)
def test_the_libraries_names_stay_even_where_they_are_the_mistake(result):
    source = f"def relu(X):\n    return {result}"
    assert shown_code(source) == source


@pytest.mark.parametrize(
    "message, expected",
    [
        ("Look at `row ^ emma`, in each row.", "Look at `var1 ^ var2`, in each row."),
        ("In `emma.sum(dim=dim)`.", "In `var2.sum(dim=var3)`."),
        ("In `hugo.wu_1 + X`, of another cell.", "In `var4.attr1 + X`, of another cell."),
        ("In `row + emm…`.", "In `var1 + …`."),
        ("In `f(row, 'by Emma Hu…`.", "In `f(var1, '…'`."),
        ("In `row + 1  # Emma's`.", "In `var1 + 1`."),
        ("Use `nd.dot`, `keepdims` or `x.grad`.", "Use `nd.dot`, `keepdims` or `x.grad`."),
        ("It is from `mlp_lib.checking`.", "It is from `mlp_lib.checking`."),
        ("You return a Hugo.", "You return a Class1."),
    ],
)
def test_the_message_uses_the_names_of_the_code(message, expected):
    source = "class Hugo: pass\ndef relu(X):\n    row = emma = dim = X\n    return Hugo()"
    assert anonymise(source, Finding(None, message), GIVEN)[1].message == expected


def test_panels_keep_their_numbers_and_the_exercises_words():
    expected = Panel("expected result", [["[loss, square]"]])
    returned = Panel("your result", [["a Emma", "[square, hugo]", "-1.5e-08", "nan"]])
    finding = Finding(None, "", detail="emma", printed="hugo", outputs=[expected, returned])
    _, shown = anonymise("class Emma: pass\ndef relu(X): return Emma()", finding, GIVEN)
    assert shown.outputs[0] == expected
    assert shown.outputs[1].rows == [["a Class1", "[square, var1]", "-1.5e-08", "nan"]]
    assert (shown.detail, shown.printed) == ("", "")


def test_a_message_is_renamed_even_if_the_code_does_not_parse():
    code, finding = anonymise("def relu(:", Finding(None, "In `emma + X`."), GIVEN)
    assert (code, finding.message) == ("", "In `var1 + X`.")


def test_the_report_shows_the_examples_without_their_names(course, autograde):
    notebook = solved(
        relu="class Wu_result: pass\ndef relu(X):\n    return Wu_result()",
        softmax="def softmax(y_linear):\n    emmas_loss = y_linear - y_linear.max(axis=1, keepdims=True)\n"
        "    hugo2 = 2.718281828 ^ emmas_loss\n    return hugo2 / hugo2.sum(axis=1, keepdims=True)",
    )
    submit(course, "s1", notebook)
    autograde(course)
    mlp(course, "report", CORE)
    text = BeautifulSoup((course / f"{CORE}-report.html").read_text(), "html.parser").get_text()
    assert not PERSONAL.search(text)
    assert "return Class1()" in text and "var2 = 2.718281828 ^ var1" in text
