"""A feedback page as a notebook with nothing to run, for Canvas."""

import html
import re

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook

SECTION = re.compile(r"<section>(.*?)</section>", re.DOTALL)
FORMULA = re.compile(
    r'<math( [^>]*?display="block")?[^>]*? alttext="([^"]*)">.*?</math>', re.DOTALL
)
NOTICE = (
    "**This is your feedback, not your work.** Canvas gives it the name of your own file, so take "
    "care not to save it over that."
)


def as_notebook(page: str) -> str:
    """Return a feedback page's HTML as the JSON of a notebook, with a cell for each section."""
    sources = [NOTICE, *map(_as_markdown, SECTION.findall(page))]
    cells = [new_markdown_cell(text, id=f"feedback-{n}") for n, text in enumerate(sources)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel}))


def _as_markdown(section: str) -> str:
    """Return one line of HTML, in which Markdown finds nothing and MathJax only the formulas.

    Jupyter takes MathML out, so each formula is given as TeX again.
    """
    pieces = FORMULA.split(section)  # text, whether a formula is a block, its TeX, text, and so on
    texts = [re.sub(r"[$\\`\n]", lambda m: f"&#{ord(m[0])};", text) for text in pieces[::3]]
    formulas = [*map(_as_tex, pieces[1::3], pieces[2::3]), ""]
    body = "".join(text + formula for text, formula in zip(texts, formulas, strict=True))
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _as_tex(is_block: str | None, escaped: str) -> str:
    tex = " ".join(html.unescape(escaped).split()).replace("<", r"\lt ").replace(">", r"\gt ")
    sign = "$$" if is_block else "$"
    return f'<span class="tex2jax_process mathjax_process">{sign}{tex}{sign}</span>'
