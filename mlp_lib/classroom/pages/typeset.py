"""Turn Markdown and TeX into HTML and MathML that need no script, font file or other address."""

import functools
import html
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import nh3
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from ...checking.show import printable
from ...grading.in_nbgrader.graded_cells import Passage

MAX_TEXT = 20_000  # a longer text or formula is shown as it was typed
MAX_FORMULA = 2_000
# TeX commands that could load, link or hide something, or grow without end. A formula that has one
# is shown as it was typed.
AS_TYPED = re.compile(
    r"\\([egx]?def|let|(re)?new\w+|Declare\w+|href|url|require|style|class|cssId|unicode|html\w+"
    r"|includegraphics|[hv]?phantom|\w*colou?r\w*|[bx]?cancel\w*)(?![a-zA-Z])"
)
FUNCTIONS = ("log", "ln", "exp", "tanh", "sin", "cos")  # which the converter sets with no space
NOT_SLASH = "\N{BIG SOLIDUS}"  # what the converter makes of \not
STRIKE = "\N{COMBINING LONG SOLIDUS OVERLAY}"
OPERATOR = re.compile(r"(?<=[\w)\]])\*{1,2}(?=[\w(\[]|-\d)|__[a-z]+__", re.ASCII)
PLAIN_TAG = re.compile(r"</?(b|i|u|em|strong|sub|sup|br|code) ?/?>", re.IGNORECASE)
CODE = Markup('<pre class="code">{}</pre>')
WORD = re.compile(r"[^\W_]+")
# Markdown with letters or digits that are rightly not shown: list numbers, fences, links and tags.
SYNTAX = re.compile(
    r"(?m)^[ >*+-]{0,20}\d{1,9}[.)]|^ {0,9}(```|~~~).*|\]\([^()\n]*\)|&#?\w+;|</?\w+ ?/?>"
)
PICTURE = re.compile(r"data:image/[\w+]+;base64,[\w+/=]+")
TEXT_TAGS = (
    "p br hr b i u s em strong sub sup code pre ul ol li blockquote table thead tbody tr th td"
)
MATH_TAGS = """
    math mrow mi mn mo mtext mspace msub msup msubsup mfrac msqrt mroot mover munder munderover
    mtable mtr mtd mstyle
"""
_CLEANER = nh3.Cleaner(
    tags={*TEXT_TAGS.split(), *MATH_TAGS.split()},
    attributes={
        "ol": {"start"},
        "math": {"display", "alttext"},
        "mi": {"mathvariant"},
        "mo": {"stretchy", "fence", "form", "lspace", "rspace"},
        "mspace": {"width"},
        "mfrac": {"linethickness"},
        "mtd": {"columnalign"},
    },
    link_rel=None,
)


@functools.lru_cache(maxsize=4096)
def _formula(tex: str, is_block: bool) -> str:
    """Return TeX as MathML, or as it was typed if it is unsafe or cannot be converted."""
    as_typed = f"<code>{escape(tex)}</code>"
    if len(tex) > MAX_FORMULA or AS_TYPED.search(tex):
        return as_typed
    # The converter knows no `aligned`.
    known = re.sub(r"(\\(?:begin|end))\{aligned\}", r"\1{align*}", tex)
    known = re.sub(r"(?<!\\)%", r"\\%", known)  # which TeX would take for a comment
    try:
        math = convert_to_element(known, display="block" if is_block else "inline")
    except Exception:  # it has one class for each way in which TeX can be wrong
        return as_typed
    for element in math.iter():
        element.text = html.unescape(element.text or "")  # or its text could pass for tags
        if re.match(r"\\[a-zA-Z]", element.text):  # a command that it does not know
            return as_typed
        if element.tag == "mi" and element.text in FUNCTIONS:
            element.tag, element.attrib = "mo", {"lspace": "0.1em", "rspace": "0.17em"}
    if not _strike_negated_symbols(math):
        return as_typed
    math.set("alttext", tex)
    return ElementTree.tostring(math, "unicode", short_empty_elements=False)


def _strike_negated_symbols(math: ElementTree.Element) -> bool:
    r"""Make one symbol of each \not and the next, as ≠ of \not=. False if none follows it.

    The converter lays a slash of no width over the symbol, which would end up beside it.
    """
    for parent in list(math.iter()):
        for index, child in reversed(list(enumerate(parent))):
            if child.tag != "mpadded" or child.findtext("mtext") != NOT_SLASH:
                continue
            parent.remove(child)
            if index == len(parent):
                return False
            symbol = parent[index]
            while len(symbol) > 0:  # it is in braces, or has a subscript
                symbol = symbol[0]
            if not symbol.text or len(symbol.text) > 1:
                return False
            symbol.text = unicodedata.normalize("NFC", symbol.text + STRIKE)
    return True


def _keep_operators(state: StateInline, is_silent: bool) -> bool:
    """An inline rule: the stars in 2*3*4 and x**2, and the lines in __init__, are no emphasis."""
    found = OPERATOR.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not is_silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _markdown_parser() -> MarkdownIt:
    """Return a parser that leaves links, and all but the plainest HTML tags, as they were typed."""

    def rule(show: Any) -> Any:
        def render(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
            return str(show(tokens[index].content))

        return render

    parser = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    parser.disable(["html_block", "link", "autolink", "reference"])
    parser.use(dollarmath_plugin, double_inline=True, allow_labels=False, allow_digits=False).use(
        amsmath_plugin
    )
    parser.inline.ruler.before("emphasis", "operators", _keep_operators)
    rules = {
        "math_inline": lambda tex: _formula(tex, False),
        "math_inline_double math_block amsmath": lambda tex: _formula(tex.strip(), True),
        "html_inline": lambda tag: tag if PLAIN_TAG.fullmatch(tag) else escape(tag),
        "image": lambda caption: escape(f"[picture: {caption}]"),
        "heading_open": lambda _: "<p><b>",
        "heading_close": lambda _: "</b></p>",
    }
    for kinds, show in rules.items():
        for kind in kinds.split():
            parser.add_render_rule(kind, rule(show))
    return parser


_MARKDOWN, _WITHOUT_TABLES = _markdown_parser(), _markdown_parser().disable("table")


def _with_dollars(text: str) -> str:
    r"""Return a text with dollar signs around the formulas that LaTeX's brackets enclose.

    Jupyter takes \\( and \\[ too, and students who have used LaTeX type one backslash.
    """
    text = re.sub(r"\\\\?\(([^$\n]{1,300}?)\\\\?\)", r"$\1$", text)
    return re.sub(r"(?<!\S)\\\\?\[([^$]{1,600}?)\\\\?\]", r"$$\1$$", text)


@functools.lru_cache(maxsize=64)  # a question is on every student's page
def block(text: str) -> Markup:
    """Return Markdown as safe HTML, or as it was typed if it is too long or would lose words."""
    text = printable(text)
    if len(text) <= MAX_TEXT:
        for parser in (_MARKDOWN, _WITHOUT_TABLES):
            page = _CLEANER.clean(parser.render(_with_dollars(text)))
            if _has_all_words(page, text):
                return Markup(page)
    return Markup("<pre>{}</pre>").format(text)


def _has_all_words(page: str, text: str) -> bool:
    """Whether the HTML still has every word of the text that it was made from.

    Markdown drops what is past a table's last column, or nested too deep.
    """
    return not Counter(WORD.findall(SYNTAX.sub(" ", text))) - Counter(WORD.findall(page))


@functools.lru_cache(maxsize=256)
def inline(text: str) -> Markup:
    """Return one line of Markdown as safe HTML, with no paragraph around it."""
    return Markup(_CLEANER.clean(_MARKDOWN.renderInline(_with_dollars(printable(text)))))


def passage(shown: Passage) -> Markup:
    """Return a question or an answer as safe HTML: its text or code, and then its pictures."""
    text = CODE.format(shown.text) if shown.is_code else block(shown.text)
    pictures = filter(PICTURE.fullmatch, shown.pictures)
    return text + Markup().join(map(Markup('<img src="{}" alt="A picture">').format, pictures))
