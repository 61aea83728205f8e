"""What the import graph costs on a real tree: python benchmarks/hubs.py FOLDER [--grimp PACKAGE]...

FOLDER is only read. `--grimp` compares the edges of a package in it with grimp's (`pip install grimp`).
"""

from __future__ import annotations

import argparse
import ast
import os
import statistics
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from raebyesd.guards.hubs.survey import survey
from raebyesd.guards.hubs.worker import Worker
from raebyesd.imports.graph import graph_of, matters
from raebyesd.imports.readers.python.scan import scan
from raebyesd.trees import Change, Tree


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def delays(work: Callable[[], object]) -> str:
    """How long twenty system calls take in another thread meanwhile. A restore makes about as many."""
    busy = threading.Thread(target=work)
    busy.start()
    seconds = []
    while busy.is_alive() or len(seconds) < 2:
        time.sleep(0.005)
        seconds.append(timed(lambda: [os.stat("/") for _ in range(20)]))
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return f"median {cuts[49] * 1000:.2f} ms, p99 {cuts[98] * 1000:.2f} ms"


def parse(content: bytes) -> None:
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        ast.parse(content)


def measure(tree: Tree) -> None:
    whole, worker = Change(tree, tree), Worker()
    cold = timed(lambda: worker.survey(whole, 3))
    hubs = worker.survey(whole, 3).hubs
    print(f"{len(tree.entries)} files, {len(hubs)} hubs. First build: {cold:.2f} s")
    if hubs:
        path = max(hubs, key=lambda each: len(hubs[each].dependents))
        edited = tree.with_files({path: (tree.read(path) or b"") + b"\nimport os\n"})
        warm = timed(lambda: worker.survey(Change(tree, edited), 3))
        print(f"After an edit to {path}: {warm:.2f} s, {warm / cold:.2f} of the first")
    worker.close()
    print("Twenty system calls in another thread")
    print("  with no build:", delays(lambda: time.sleep(1)))
    print("  during a build in the worker:", delays(lambda: worker.survey(whole, 3)))
    print("  during a build in a thread:", delays(lambda: survey(whole, 3)))
    worker.close()
    sources = [tree.read(path) or b"" for path in tree.entries if path.endswith(".py")]
    ours, theirs = (timed(lambda read=read: [*map(read, sources)]) for read in (scan, parse))
    print(f"Scanning: {ours:.2f} s, {ours / theirs:.2f} of `ast.parse`")


def compare(root: Path, tree: Tree, package: str) -> None:
    import grimp

    def dotted(path: str) -> str:
        return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    sys.path.insert(0, str(root))
    other = grimp.build_graph(package, cache_dir=None)
    modules = other.modules
    theirs = {(a, b) for a in modules for b in other.find_modules_directly_imported_by(a) if a != b}
    edges = ((dotted(a), dotted(b)) for a, links in graph_of(tree).files.items() for b in links.imports)
    ours = {edge for edge in edges if modules.issuperset(edge)}
    print(f"{package}: grimp has {len(theirs)} edges; we lack {len(theirs - ours)}, add {len(ours - theirs)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--grimp", action="append", default=[], metavar="PACKAGE")
    options = parser.parse_args()
    root = options.folder.resolve()
    files = (each for each in root.rglob("*") if matters(each.name) and each.is_file())
    tree = Tree.of({each.relative_to(root).as_posix(): each.read_bytes() for each in files})
    measure(tree)
    for package in options.grimp:
        compare(root, tree, package)


if __name__ == "__main__":
    main()
