"""No grade is lower than a check in real IPython. MESSY_NOTEBOOKS=1000 makes it the long run."""

import json
import os
import sys
from collections import Counter

import pytest
from messy import ANSWERS, compose
from support import ROOT, graded_folder, run

pytestmark = pytest.mark.slow

COUNT = int(os.environ.get("MESSY_NOTEBOOKS", 8))
FIRST = int(os.environ.get("MESSY_SEED", 0))


def test_no_grade_is_lower_than_ipython_showed(sandbox, tmp_path):
    paths = [compose(seed).save(tmp_path / str(seed)) for seed in range(FIRST, FIRST + COUNT)]
    lines = run(sys.executable, ROOT / "tests/real_ipython.py", *paths).splitlines()
    tally, lower = Counter(), []
    for path, shown in zip(paths, map(json.loads, lines), strict=True):
        result = graded_folder(path.parent, sandbox)
        tally["notebooks held"] += bool(result.holds)
        for name in ANSWERS:
            given, seen = result.verdicts[name].points, shown.get(name, 0)
            tally[f"shown {seen:g}, given {given:g}"] += 1
            lower += [(path.parent.name, name, seen, given)] * (given < seen)
    print(*sorted(tally.items()), sep="\n")
    assert not lower
    # Neither side passes by giving everything, or nothing.
    assert (
        tally["shown 5, given 5"] > COUNT
        and sum(tally[f"shown {n}, given {n}"] for n in range(5)) > COUNT / 10
    )
