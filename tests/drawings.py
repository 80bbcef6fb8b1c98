"""Digits as strokes, and lesson 02's network to read them.

plots/strokes.json is model-written, without sight of the code or of any classifier.
"""

import json
from pathlib import Path

import numpy as np
from support import CORE_EXERCISES, defined, reference

from mlp_lib.plots.pad import reading

DRAWINGS = json.loads((Path(__file__).parent / "plots/strokes.json").read_text())
PLACES = {"large": (1.3, -0.15, -0.15), "small": (0.2, 0.4, 0.4), "off-centre": (0.45, 0.55, 0)}


def placed(drawing, place):
    scale, *shift = PLACES[place]
    return [np.array(stroke) / 100 * scale + shift for stroke in drawing["strokes"]]


def trained_net(epochs):
    cells = ["code-2", "code-4", "code-10", "code-12", "code-22", *CORE_EXERCISES, "code-38"]
    sources = {cell.id: cell.source for cell in reference().cells}
    return defined("\n".join(map(sources.get, cells)).replace("epochs = 5", f"epochs = {epochs}"))[
        "net"
    ]


def read_rightly(net, place):
    return sum(np.argmax(reading(net, placed(d, place))["chances"]) == d["digit"] for d in DRAWINGS)
