"""What `raebyes-mcp` adds to a call: python benchmarks/proxy.py [--calls N]

Each call goes to the reference filesystem server twice, directly and through the proxy, in alternating order.
`raebyes` must be on PATH, and `make tools` must have been run.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

SERVER = str(Path(__file__).parents[1] / ".tools/js/node_modules/.bin/mcp-server-filesystem")
WARM_UP = 20
SOURCE = "".join(f"def scale_{n}(x):\n    return x * {n + 2}\n\n\n" for n in range(50))

Ask = Callable[[str, object], float]

# From the number of the call, so that no two edits are the same.
CALLS: dict[str, Callable[[int], tuple[str, dict[str, object]]]] = {
    "only relayed": lambda _: ("get_file_info", {"path": "scales.py"}),
    "read, and noted": lambda _: ("read_text_file", {"path": "scales.py"}),
    "written, and judged": lambda n: ("write_file", {"path": "scales.py", "content": f"{SOURCE}N = {n}\n"}),
}


@contextmanager
def session(root: Path, *argv: str) -> Iterator[Ask]:
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, cwd=root, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:

        def ask(method: str, params: object) -> float:
            assert process.stdin and process.stdout
            line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
            start = time.perf_counter()
            process.stdin.write(line + b"\n")
            process.stdin.flush()
            reply = process.stdout.readline()
            elapsed = time.perf_counter() - start
            if b"RAEBYES" in reply or json.loads(reply)["result"].get("isError"):
                raise SystemExit(f"The call did not go through: {reply[:400]!r}")
            return elapsed * 1000

        client = {"name": "benchmark", "version": "1"}
        ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        yield ask


def compare(direct: Ask, proxied: Ask, name: str, calls: int) -> str:
    pairs = []
    for number in range(WARM_UP + calls):
        tool, arguments = CALLS[name](number)
        order = (direct, proxied) if number % 2 else (proxied, direct)
        times = {ask: ask("tools/call", {"name": tool, "arguments": arguments}) for ask in order}
        pairs.append((times[direct], times[proxied]))
    added = statistics.median(through - alone for alone, through in pairs[WARM_UP:])
    columns = list(zip(*pairs[WARM_UP:], strict=True))
    alone, through = map(statistics.median, columns)
    # On a busy machine, only the quickest calls did not wait for a core.
    best_alone, best_through = (statistics.quantiles(each, n=20)[0] for each in columns)
    return (
        f"{name}: {added:.2f} ms added at the median ({through:.2f} ms against {alone:.2f}); "
        f"{best_through - best_alone:.2f} at the 5th percentile ({best_through:.2f} against {best_alone:.2f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=300, help="how many pairs of each kind")
    calls = parser.parse_args().calls
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = f"{folder}/state"
        bare, root = Path(folder, "bare"), Path(folder, "governed")
        for each in (bare, root):
            each.mkdir()
            (each / "scales.py").write_text(SOURCE)
        for argv in ("git init -q", "raebyes init --client universal", "raebyes spawn"):
            subprocess.run(argv.split(), cwd=root, check=True, capture_output=True)
        try:
            with (
                session(bare, SERVER, ".") as direct,
                session(root, "raebyes-mcp", "--", SERVER, ".") as ours,
            ):
                for name in CALLS:
                    print(compare(direct, ours, name, calls), flush=True)
        finally:
            subprocess.run(["raebyes", "stop", "--yes"], cwd=root, check=True, capture_output=True)


if __name__ == "__main__":
    main()
