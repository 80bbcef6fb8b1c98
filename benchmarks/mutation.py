"""Make every small change to right answers, and list the wrong ones that get full marks.

python benchmarks/mutation.py tests/answers/*.json [--most 5] [--only relu]
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from mutants import fates, mutated, mutations


def right_answers(files: list[Path], only: list[str] | None) -> dict[str, list[str]]:
    """Return the sources of the right answers, by exercise. `fit` is left out, as it trains."""
    right = defaultdict(list)
    for path in files:
        for answer in json.loads(path.read_text()):
            name = answer["exercise"]
            if answer["verdict"] == "right" and name != "fit" and (not only or name in only):
                right[name].append(answer["source"])
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path, nargs="+")
    parser.add_argument("--most", type=int, help="right answers to each exercise")
    parser.add_argument("--only", nargs="+", help="exercises")
    options = parser.parse_args()
    right = right_answers(options.answers, options.only)
    counts: Counter[str] = Counter()
    for name, sources in right.items():
        for source in sources[: options.most]:
            mutants = sorted({mutated(source, one) for one in mutations(source)})
            own, *found = fates(name, [source, *mutants])
            if own != "right":
                print(f"## The oracle and the label differ: {own}\n{source}", flush=True)
                continue
            for mutant, fate in zip(mutants, found, strict=True):
                counts[fate.partition(":")[0]] += 1
                if fate.startswith("survived"):
                    print(f"## {fate}\n{mutant}", flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main()
