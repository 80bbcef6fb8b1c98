"""A verdict as text and as HTML. The HTML takes its colours from the page, light or dark."""

import re
from html import escape
from itertools import zip_longest

from .verdict import Finding, Panel, Verdict

MARKS = {"not started": "○", "wrong": "✗", "right": "✓"}
COLOURS = {"not started": "#888888", "wrong": "#D55E00", "right": "#009E73"}
NOT_STARTED = (
    "Replace `raise NotImplementedError()` with your code, run that cell, then check again."
)
WIDTH = 100
PRE = '<pre style="white-space:pre-wrap;margin:4px 0;background:none;border:0;color:inherit">'


def headline(verdict: Verdict) -> str:
    """Return the first line, such as "✓ relu: right, 5 of 5 points"."""
    state = "not right yet" if verdict.state == "wrong" else verdict.state
    score = f"{verdict.points:g} of {verdict.max_points:g} points"
    return f"{MARKS[verdict.state]} {verdict.exercise}: {state}, {score}"


def _subheads(verdict: Verdict) -> list[str]:
    """Return the lines under the headline: the parts and any note, or how to start."""
    if verdict.state == "not started":
        return [NOT_STARTED]
    parts = [
        f"{'✓' if part.earned else '✗'} {part.name} ({part.points:g})" for part in verdict.parts
    ]
    lines = [" · ".join(parts)] if verdict.points else []
    if verdict.note:
        lines.append(verdict.note)
    return lines


def as_text(verdict: Verdict) -> str:
    """Return the whole verdict as plain text, for a terminal."""
    lines = _subheads(verdict)
    for finding in verdict.findings:
        lines += ["", finding.message, *finding.detail.splitlines()]
        if finding.case:
            lines += [f"Smallest failing case: {finding.case}."]
        lines += [*_side_by_side(finding.inputs), *_side_by_side(finding.outputs)]
        if finding.printed:
            lines += ["Your code printed:", *finding.printed.splitlines()]
    return printable("\n".join([headline(verdict), *(f"  {line}".rstrip() for line in lines)]))


def printable(text: str) -> str:
    """Replace the characters that could control a terminal, or that no encoding can write."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def _side_by_side(panels: list[Panel]) -> list[str]:
    """Return the lines of these tables: side by side if they fit, or else one under another."""
    blocks = [_text_block(panel) for panel in panels]
    widths = [max(map(len, block)) + 4 for block in blocks]
    if sum(widths) > WIDTH:
        return [line for block in blocks for line in block]
    rows = zip_longest(*blocks, fillvalue="")
    return ["".join(map(str.ljust, row, widths)) for row in rows]


def _text_block(panel: Panel) -> list[str]:
    width = max(len(cell) for row in panel.rows for cell in row)
    return [
        panel.title,
        *("  " + "  ".join(cell.rjust(width) for cell in row) for row in panel.rows),
    ]


def as_html(verdict: Verdict) -> str:
    """Return the whole verdict as HTML, for a notebook."""
    body = [f"<div>{prose(line)}</div>" for line in _subheads(verdict)]
    body += map(finding_html, verdict.findings)
    return box(f"<b>{escape(headline(verdict))}</b>{''.join(body)}", COLOURS[verdict.state])


def box(content: str, colour: str) -> str:
    """Wrap HTML in a tinted box with a bar down its left side. `colour` is like "#009E73"."""
    style = f"border-left:5px solid {colour};background:{colour}18;padding:8px 12px;line-height:1.5"
    # The classes keep MathJax away from dollar signs in what a student printed.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{content}</div>'


def prose(text: str) -> str:
    """Return text as escaped HTML, with what is in backticks set as code."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", escape(printable(text), quote=False))


def preformatted(text: str) -> str:
    """Return text as escaped HTML that keeps its spaces and line breaks."""
    return f"{PRE}{escape(printable(text))}</pre>"


def finding_html(finding: Finding) -> str:
    """Return a finding as HTML: its message in bold, and then the failing case."""
    return f'<div style="margin-top:10px"><b>{prose(finding.message)}</b></div>{case_html(finding)}'


def case_html(finding: Finding) -> str:
    """Return a finding's evidence as HTML: the error, the case's tables, and what was printed."""
    pieces = []
    if finding.detail:
        pieces.append(preformatted(finding.detail))
    if finding.case:
        pieces.append(f"<div>Smallest failing case: {prose(finding.case)}.</div>")
    for panels in filter(None, (finding.inputs, finding.outputs)):
        pieces.append(f"<div>{''.join(map(_panel_html, panels))}</div>")
    if finding.printed:
        pieces.append(f"<div>Your code printed:</div>{preformatted(finding.printed)}")
    return "".join(pieces)


def _panel_html(panel: Panel) -> str:
    def cell(text: str, marked: bool) -> str:
        mark = ";font-weight:bold;background:#D55E0040" if marked else ""
        return f'<td style="padding:1px 8px;text-align:right{mark}">{escape(printable(text))}</td>'

    rows = "".join(
        f"<tr>{''.join(cell(text, [i, j] in panel.marked) for j, text in enumerate(row))}</tr>"
        for i, row in enumerate(panel.rows)
    )
    table = "font-family:monospace;border-collapse:collapse;border:1px solid #88888866;margin:0"
    return (
        '<div style="display:inline-block;vertical-align:top;margin:6px 20px 0 0">'
        f'<small>{escape(panel.title)}</small><table style="{table}">{rows}</table></div>'
    )
