"""Compare a check in a spawned process, as on Windows and macOS, with the same check in a fork.

python benchmarks/spawning.py tests/answers/[0ac]*.json
"""

import contextlib
import io
import json
import os
import statistics
import sys
import time
from pathlib import Path

from mlp_lib import exercises
from mlp_lib.checking.verdict import Verdict
from mlp_lib.running import spawned
from mlp_lib.student import verdict_on

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import defined


def judge_answer(answer: dict[str, str]) -> tuple[Verdict, float]:
    """Check an answer as a notebook would, and return the verdict and the seconds taken."""
    with contextlib.redirect_stdout(io.StringIO()):
        namespace = defined(answer["source"])
    name, start = answer["exercise"], time.perf_counter()
    verdict = verdict_on(exercises.by_name()[name], namespace[name], namespace)
    return verdict, time.perf_counter() - start


def main(files: list[str]) -> None:
    answers = [answer for file in files for answer in json.loads(Path(file).read_text())]
    answers = [answer for answer in answers if answer["exercise"] != "fit"]  # `fit` is too slow
    forks, spawns, starts, same = [], [], [], 0
    for answer in answers:
        os.environ["MLP_COURSE_SPAWN"] = ""
        expected, seconds = judge_answer(answer)
        forks.append(seconds)
        os.environ["MLP_COURSE_SPAWN"] = "1"
        worker = spawned.shared().warm_worker()
        verdict, seconds = judge_answer(answer)
        spawns.append(seconds)
        same += verdict == expected
        start = time.perf_counter()
        if spawned.shared().warm_worker() is not worker:
            starts.append(time.perf_counter() - start)
    print(f"The same verdict, word for word: {same} of {len(answers)}")
    for name, times in [("Forked", forks), ("Spawned, warm", spawns)]:
        median = statistics.median(times)
        ratio = median / statistics.median(forks)
        print(f"{name}: median {median:.3f} s ({ratio:.2f} of a fork), worst {max(times):.3f} s")
    print(f"Workers replaced: {len(starts)}, each ready in {max(starts, default=0):.1f} s or less")


if __name__ == "__main__":
    main(sys.argv[1:])
