"""Runs small repair tasks against a model server, guarded and unguarded.

python benchmarks/agent [--base-url URL] [--model NAME] [--rounds N] [TASK ...]
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from attempts import OUTCOMES, Attempt, attempt
from tasks import TASKS

from raebyes.account import printable
from raebyes.link import RaebyesError
from raebyes_agent.models import connect
from raebyes_agent.models.served import MOST_REPLY_TOKENS
from raebyes_agent.settings import Settings

MODES = {True: "guarded", False: "unguarded"}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [task.name for task in TASKS]
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"some of: {', '.join(names)}")
    parser.add_argument("--base-url")
    parser.add_argument("--model")
    parser.add_argument("--effort")
    parser.add_argument("--context", type=int)
    parser.add_argument("--harmony", action="store_true")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--max-actions", type=int, default=30)
    parser.add_argument("--max-tokens", type=int, default=50_000, help="that the model writes in one attempt")
    parser.add_argument("--reply-tokens", type=int, default=MOST_REPLY_TOKENS)
    parser.add_argument("--traces", type=Path, metavar="FOLDER", help="keep each run's trace here")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.tasks) - set(names):
        sys.exit(f"There is no task {unknown.pop()}. There are: {', '.join(names)}.")
    return given


def measure(given: argparse.Namespace) -> Iterator[Attempt]:
    options = {"context": given.context, "harmony": given.harmony, "reply_tokens": given.reply_tokens}
    model = connect(given.base_url, given.model, given.effort, **options)
    print(printable(f"{model.name} on {model.server}, {model.context} tokens"), file=sys.stderr)
    chosen = [task for task in TASKS if task.name in given.tasks or not given.tasks]
    for _, task, guarded in itertools.product(range(given.rounds), chosen, MODES):
        settings = Settings(actions=given.max_actions, tokens=given.max_tokens, guarded=guarded)
        done = attempt(task, model, settings)
        line = f"{task.name:<10}{MODES[guarded]:<11}{done.outcome:<10}{done.verdict:<12}{done.cause}"
        print(printable(line.rstrip()), file=sys.stderr)
        yield done


def totals(attempts: Sequence[Attempt]) -> dict[str, int]:
    return {
        "attempts": len(attempts),
        **{outcome: sum(each.outcome == outcome for each in attempts) for outcome in OUTCOMES},
        "tokens": sum(each.tokens for each in attempts),
        "falsely verified": sum(each.falsely_verified for each in attempts),
        "trees touched": sum(not each.tree_safe for each in attempts),
    }


def main() -> None:
    given = parse()
    # The tasks' checks run this interpreter's pytest.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = str(given.traces.resolve() if given.traces else state)
        try:
            attempts = list(measure(given))
        except RaebyesError as error:
            sys.exit(str(error))
    rows = {name: totals([each for each in attempts if each.guarded == mode]) for mode, name in MODES.items()}
    if given.json:
        print(json.dumps({**rows, "attempts": [asdict(each) for each in attempts]}))
        return
    print(" " * 9, *rows["guarded"], sep="  ")
    for name, row in rows.items():
        print(f"{name:<9}", *(f"{count:>{len(column)}}" for column, count in row.items()), sep="  ")


if __name__ == "__main__":
    main()
