"""What `raebyes judge --batch` prints."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raebyes.account import printable
from raebyesctl import terminal
from raebyesctl.terminal import EXIT_CODES

if TYPE_CHECKING:
    from raebyesd.judge.batch.rows import Reader


def run(
    rows: Reader,
    name: str,
    output: Path | None,
    page: Path | None,
    jobs: int | None,
    ray: str | None,
    as_json: bool,
) -> int:
    from raebyesd.judge.batch import running, summary

    with running.opened(rows, output) as batch, _printer(as_json) as show, ExitStack() as stack:
        seats = stack.enter_context(running.seats(ray, jobs, batch.left))
        with _progress(batch.size, batch.size - batch.left) as advance, closing(batch.run(seats)) as fresh:
            for result in batch.results:
                show(result)
            for result in fresh:
                show(result)
                advance()
        total = summary.Summary(batch.results)
        terminal.show(total.lines())
        if page:
            terminal.say(f"Wrote {summary.write_page(name, total, batch.results, page).as_uri()}")
    return next((code for verdict, code in EXIT_CODES.items() if total.verdicts[verdict]), 0)


@contextmanager
def _printer(as_json: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
    """With JSON, all else goes to stderr: Ray tells of a lost node on stdout."""
    if not as_json:
        yield _show_row
        return
    results = sys.stdout
    with redirect_stdout(sys.stderr):
        yield lambda result: print(json.dumps(result), file=results, flush=True)


def _show_row(result: dict[str, Any]) -> None:
    codes = dict.fromkeys(each["code"] for each in result["findings"] if each["level"] != "note")
    why = " ".join(codes) or result["summary"]
    columns = filter(None, [result["id"], result.get("model"), result["outcome"], why])
    terminal.show([(result["verdict"], printable("  ".join(columns)))])


@contextmanager
def _progress(total: int, done: int) -> Iterator[Callable[[], None]]:
    """A bar on a terminal, and a line for each twentieth elsewhere."""
    if done:
        terminal.say(f"raebyes: {done} of {total} rows have a result from an earlier run.", err=True)
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        shared = sys.stdout.isatty()
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=shared, transient=True) as bar:
            task = bar.add_task("Judging", total=total, completed=done)
            yield lambda: bar.advance(task)
        return

    def advance() -> None:
        nonlocal done
        done += 1
        if done * 20 // total > (done - 1) * 20 // total:
            terminal.say(f"raebyes: {done} of {total} judged", err=True)

    yield advance
