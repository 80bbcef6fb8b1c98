"""Markdown and TeX, as the pages show them."""

import pytest
from bs4 import BeautifulSoup

from mlp_lib.classroom.pages import typeset


def typeset_formula(tex):
    return BeautifulSoup(typeset.block(f"${tex}$"), "html.parser")


@pytest.mark.parametrize(
    "tex, symbols",
    [
        (r"a\not=b", "a≠b"),
        (r"a \not = b \not= c", "a≠b≠c"),
        (r"a\not{=}b", "a≠b"),
        (r"a\not\in B", "a∉B"),
        (r"a\not<b", "a≮b"),
        (r"a\not\le b", "a≰b"),
        (r"a\not\to b", "a↛b"),
        (r"a\not\propto b", "a∝\N{COMBINING LONG SOLIDUS OVERLAY}b"),
        (r"\sum_{j\not=t}", "∑j≠t"),
        (r"a\not=_1 b", "a≠1b"),
    ],
)
def test_not_strikes_through_the_next_symbol(tex, symbols):
    assert typeset_formula(tex).math.get_text() == symbols


@pytest.mark.parametrize("tex", [r"a\not", r"a\not\!=b", r"\not{}"])
def test_a_not_with_no_symbol_after_it_is_shown_as_typed(tex):
    assert typeset_formula(tex).code.get_text() == tex
