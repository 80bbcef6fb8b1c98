"""A check in a spawned process, as on Windows and macOS, against the same check in a fork.

python benchmarks/spawning.py tests/answers/*.json
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path

from checker import judge_answer

from mlp_lib.checking.processes import spawned


def main(files: list[str]) -> None:
    answers = [answer for file in files for answer in json.loads(Path(file).read_text())]
    answers = [answer for answer in answers if answer["exercise"] != "fit"]  # that is training
    forks, spawns, starts, same = [], [], [], 0
    for answer in answers:
        os.environ["MLP_COURSE_SPAWN"] = ""
        expected, seconds = judge_answer(answer, 0)
        forks.append(seconds)
        os.environ["MLP_COURSE_SPAWN"] = "1"
        worker = spawned.shared().warm_worker()
        verdict, seconds = judge_answer(answer, 0)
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
