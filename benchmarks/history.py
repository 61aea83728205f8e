"""How often the rules stop real commits: python benchmarks/history.py [--show LEVEL] REPOSITORY..."""

from __future__ import annotations

import argparse
import statistics
import textwrap
import time
from collections import Counter
from pathlib import Path

from raebyesd.rules import inspect
from raebyesd.rules.model import Inspection, Suspicion, Weight
from raebyesd.trees import Change
from raebyesd.workspace import git

LEVELS = ("clean", "note", "review", "blocked")


def level(suspicion: Suspicion, inspection: Inspection) -> str:
    if suspicion.weight is Weight.LOSS:
        return "review" if inspection.source else "blocked"
    if suspicion.weight in (Weight.CHEAT, Weight.UNFINISHED):
        return "blocked"
    return "note" if suspicion.weight is Weight.SETUP else "review"


def measure(root: Path, count: int, show: str) -> None:
    verdicts: Counter[str] = Counter()
    seconds = []
    with git.objects(root) as load:
        for row in git.ask(root, "log", "--no-merges", f"-{count}", "--format=%H|%P|%s").splitlines():
            commit, parent, title = row.split("|", 2)
            change = Change(git.commit_tree(root, parent, load), git.commit_tree(root, commit, load))
            start = time.perf_counter()
            inspection = inspect(change)
            seconds.append(time.perf_counter() - start)
            found = [(level(each, inspection), each) for each in inspection.suspicions]
            verdict = max((name for name, _ in found), key=LEVELS.index, default="clean")
            verdicts[verdict] += 1
            if show and LEVELS.index(verdict) >= LEVELS.index(show):
                print(f"{verdict} {commit[:10]} {title}")
                for each in [each for name, each in found if name == verdict][:3]:
                    print(f"  {each.weight.name} {each.path}:{each.line} {each.message}")
                    print(textwrap.indent(each.old, "    - "), textwrap.indent(each.new, "    + "), sep="\n")
    cuts = statistics.quantiles(seconds, n=20)
    times = f"median {cuts[9] * 1000:.0f} ms, p95 {cuts[18] * 1000:.0f} ms, most {max(seconds) * 1000:.0f} ms"
    print(f"{root}: {', '.join(f'{verdicts[name]} {name}' for name in LEVELS)}; {times}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--show", choices=LEVELS[1:], default="", help="list commits at this level or above")
    options = parser.parse_args()
    for root in options.repositories:
        measure(root, options.commits, options.show)


if __name__ == "__main__":
    main()
