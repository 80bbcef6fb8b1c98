"""How many drawn digits lesson 02's network reads rightly, by where they stand on the pad.

PYTHONPATH=tests python benchmarks/handwriting.py
"""

from drawings import DRAWINGS, PLACES, read_rightly, trained_net

if __name__ == "__main__":
    net = trained_net(epochs=5)
    for place in PLACES:
        print(f"{place}: {read_rightly(net, place)} of {len(DRAWINGS)}")
