"""`raebyes scan` beside checkwash, start-up included: python benchmarks/scan.py REPOSITORY...

Both must be on PATH (`pip install checkwash`). Each figure is a ratio of times taken in this run.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import time
from pathlib import Path


def seconds(root: Path, *argv: str) -> float:
    start = time.perf_counter()
    done = subprocess.run(argv, cwd=root, capture_output=True, text=True)
    if argv[0] == "checkwash" and "engine error" in done.stderr:
        print(f"{root.name}: checkwash gave up once. Its time until then counts.", flush=True)
    # Each tool has an exit code for findings, and one for its own failure.
    elif done.returncode not in ((0, 2) if argv[0] == "raebyes" else (0, 1)):
        raise SystemExit(f"{' '.join(argv)} exited with {done.returncode}: {done.stderr[-400:]}")
    return time.perf_counter() - start


def git(root: Path, *arguments: str) -> list[str]:
    return subprocess.check_output(["git", *arguments], cwd=root, text=True).split()


def compare(root: Path, singles: int, span: int) -> str:
    pairs = [
        (
            seconds(root, "raebyes", "scan", "--head", commit),
            seconds(root, "checkwash", "check", f"{commit}^..{commit}"),
        )
        for commit in git(root, "rev-list", "--no-merges", f"-{singles}", "HEAD")
    ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    commits = f"{git(root, 'rev-list', '--no-merges', f'-{span + 1}', 'HEAD')[-1]}..HEAD"
    [count] = git(root, "rev-list", "--no-merges", "--count", commits)
    each = seconds(root, "raebyes", "scan", "--each", commits)
    sweep = seconds(root, "checkwash", "sweep", "--limit", count, commits)
    return (
        f"{root.name}: one commit {theirs / ours:.2f} times as fast ({ours:.2f} s, {theirs:.2f} s); "
        f"{count} commits {sweep / each:.1f} times as fast ({each:.1f} s, {sweep:.1f} s)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--singles", type=int, default=21, help="how many commits to scan one by one")
    parser.add_argument("--span", type=int, default=100, help="about how many commits to scan in one call")
    options = parser.parse_args()
    for root in options.repositories:
        print(compare(root.resolve(), options.singles, options.span), flush=True)


if __name__ == "__main__":
    main()
