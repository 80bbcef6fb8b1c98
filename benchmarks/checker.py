"""How often the checker is right about a file of labelled answers, and how long it takes.

python benchmarks/checker.py tests/answers/answers.json --seeds 20 [--list]
"""

import argparse
import contextlib
import io
import json
import statistics
import time
from pathlib import Path

from mlp_lib import exercises
from mlp_lib.checking.verdict import Verdict
from mlp_lib.student import verdict_on

IMPORTS = "import mxnet as mx\nimport numpy as np\nfrom mxnet import autograd, nd\nctx = mx.cpu()\n"


def judge_answer(answer: dict[str, str], seed: int) -> tuple[Verdict, float]:
    namespace: dict = {"__name__": "__main__"}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(IMPORTS + answer["source"], namespace)
    name, start = answer["exercise"], time.perf_counter()
    verdict = verdict_on(exercises.by_name()[name], namespace[name], namespace, seed)
    return verdict, time.perf_counter() - start


def label_of(verdict: Verdict) -> str:
    return "builtin" if [f.mistake for f in verdict.findings] == ["builtin"] else verdict.state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--list", action="store_true", help="show each diagnosis")
    options = parser.parse_args()
    answers = json.loads(options.answers.read_text())
    agreed, named, seconds = 0, 0, []
    for answer in answers:
        verdicts, times = zip(*(judge_answer(answer, s) for s in range(options.seeds)), strict=True)
        seconds += times
        agrees = all(label_of(verdict) == answer["verdict"] for verdict in verdicts)
        agreed += agrees
        if answer["verdict"] == "wrong":
            named += all(v.findings and v.findings[0].mistake for v in verdicts)
        if not agrees or (options.list and answer["verdict"] == "wrong"):
            results = {(v.points, *(f.mistake for f in v.findings)) for v in verdicts}
            print("  " if agrees else "!!", answer["id"], *results, "|", answer["why"])
    wrong = sum(answer["verdict"] == "wrong" for answer in answers)
    print(f"Right verdict on every seed: {agreed} of {len(answers)}")
    print(f"Wrong answers with a mistake named on every seed: {named} of {wrong}")
    print(f"Seconds for a check: median {statistics.median(seconds):.3f}, worst {max(seconds):.3f}")


if __name__ == "__main__":
    main()
