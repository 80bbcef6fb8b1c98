"""Count the drawn digits that lesson 02's network reads correctly, by their place on the pad.

PYTHONPATH=tests python benchmarks/handwriting.py
"""

import contextlib
import io

from drawings import DRAWINGS, PLACES, read_rightly, trained_net

if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()):  # the lesson's own output
        net = trained_net(epochs=5)
    for place in PLACES:
        print(f"{place}: {read_rightly(net, place)} of {len(DRAWINGS)}")
