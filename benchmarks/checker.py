"""Measure how the checker does on files of labelled answers, each graded inside its lesson.

python benchmarks/checker.py tests/answers/*.json [--seeds 20] [--list]
"""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from mlp_lib.checking.limits import Limits
from mlp_lib.checking.verdict import Verdict
from mlp_lib.running.sandbox.client import Sandbox

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import verdict_in_lesson

Answer = dict[str, Any]
# The least and the most points that are fair for a wrong answer, by its labelled severity.
FAIR_POINTS = {"slip": (2, 4), "two-slips": (2, 4), "partial": (1, 4), "fundamental": (0, 2)}


def agrees_with(answer: Answer, verdict: Verdict) -> bool:
    """Whether the checker's verdict is the one that the answer is labelled with."""
    is_builtin = [finding.mistake for finding in verdict.findings] == ["builtin"]
    return is_builtin if answer["verdict"] == "builtin" else verdict.state == answer["verdict"]


def show(answer: Answer, verdicts: list[Verdict], agrees: bool) -> None:
    """Print an answer's results and diagnosis, marked `!!` if they disagree with its label."""
    results = {(v.points, *(f.mistake for f in v.findings)) for v in verdicts}
    print("  " if agrees else "!!", answer["id"], answer.get("severity", ""), *results)
    for line in (f"is: {answer['why']}", *(finding.message for finding in verdicts[0].findings)):
        print("      ", line)


def report_fairness(wrong: list[tuple[Answer, list[Verdict]]]) -> None:
    """Print, for each severity, how many wrong answers earn points within its fair range."""
    for severity, (low, high) in FAIR_POINTS.items():
        points = [
            verdicts[0].points for answer, verdicts in wrong if answer.get("severity") == severity
        ]
        if points:
            fair = sum(low <= one <= high for one in points)
            mean = statistics.mean(points)
            print(
                f"{severity}: {fair} of {len(points)} earn {low} to {high}; the mean is {mean:.2f}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--list", action="store_true", help="show each diagnosis")
    options = parser.parse_args()
    answers = [answer for path in options.answers for answer in json.loads(path.read_text())]
    seconds: list[float] = []

    def judge(answer: Answer) -> list[Verdict]:
        start = time.perf_counter()
        verdicts = [verdict_in_lesson(answer, sandbox, seed) for seed in range(options.seeds)]
        seconds.append((time.perf_counter() - start) / options.seeds)
        return verdicts

    with Sandbox(1, Limits()) as sandbox:
        judged = [(answer, judge(answer)) for answer in answers]
    agreed = 0
    for answer, verdicts in judged:
        agrees = all(agrees_with(answer, verdict) for verdict in verdicts)
        if agrees:
            agreed += 1
        if not agrees or (options.list and answer["verdict"] == "wrong"):
            show(answer, verdicts, agrees)
    wrong = [(answer, verdicts) for answer, verdicts in judged if answer["verdict"] == "wrong"]
    print(f"Right verdict on every seed: {agreed} of {len(answers)}")
    steady = sum(len({verdict.points for verdict in verdicts}) == 1 for _, verdicts in wrong)
    print(f"Wrong answers with the same points on every seed: {steady} of {len(wrong)}")
    report_fairness(wrong)
    print(f"Seconds for a check: median {statistics.median(seconds):.3f}, worst {max(seconds):.3f}")


if __name__ == "__main__":
    main()
