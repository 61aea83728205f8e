"""How often `scan --each` stops real commits: python benchmarks/history.py [--show VERDICT] REPOSITORY..."""

from __future__ import annotations

import argparse
import time
from collections import Counter
from pathlib import Path

from raebyes import account
from raebyesd.scan import scan_each
from raebyesd.workspace import git

VERDICTS = ("clean", "review", "blocked")


def measure(root: Path, count: int, show: str) -> None:
    verdicts: Counter[str] = Counter()
    start = time.perf_counter()
    for commit in git.ask(root, "rev-list", "--no-merges", f"-{count}", "HEAD").split():
        [(_, report)] = scan_each(root, f"{commit}^!")
        verdicts[report.verdict] += 1
        if show and VERDICTS.index(report.verdict) >= VERDICTS.index(show):
            print(report.verdict, git.ask(root, "log", "-1", "--format=%h %s", commit))
            findings = [each for each in report.findings if each.level != "note"]
            print(account.plain(account.finding_lines(findings, remedies=False, most=3)))
    shares = (f"{verdicts[name]} {name} ({verdicts[name] / verdicts.total():.1%})" for name in VERDICTS)
    print(f"{root.name}: {', '.join(shares)}; {time.perf_counter() - start:.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--show", choices=VERDICTS[1:], default="", help="list commits this grave or graver")
    options = parser.parse_args()
    for root in options.repositories:
        measure(root.resolve(), options.commits, options.show)


if __name__ == "__main__":
    main()
