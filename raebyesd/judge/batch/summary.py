"""What a batch adds up to, in lines and as a page."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import raebyes
from raebyes.account import Line, printable
from raebyes.grades import REWARDS
from raebyesd import words
from raebyesd.judge.batch.results import Result

MOST_ROWS = 300  # of each outcome


class Summary:
    def __init__(self, results: Iterable[Result]) -> None:
        self.verdicts: Counter[str] = Counter()
        self.outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        # How many rows have each.
        self.findings: Counter[tuple[str, str]] = Counter()
        self.models: dict[str, Counter[str]] = defaultdict(Counter)
        self._rewards: Counter[float] = Counter()
        for each in results:
            self.verdicts[each["verdict"]] += 1
            self.outcomes[each["verdict"]][each["outcome"]] += 1
            self.models[each.get("model", "")][each["outcome"]] += 1
            self.findings.update(
                {(one["level"], one["code"]) for one in each["findings"] if one["level"] != "note"}
            )
            self._rewards.update([] if each["reward"] is None else [each["reward"]])

    @property
    def headline(self) -> str:
        rows, scored = words.count(self.verdicts.total(), "row"), self._rewards.total()
        if not scored:
            return f"{rows}."
        part = "" if scored == self.verdicts.total() else f" for the {scored} that could be scored"
        return f"{rows}, with a mean reward of {sum(self._rewards.elements()) / scored:.3f}{part}."

    @property
    def by_model(self) -> list[str]:
        """Nothing for just one."""
        named = sorted(self.models.items()) if len(self.models) > 1 else []
        return [f"{name or '(no model)'}: {_counted(outcomes)}" for name, outcomes in named]

    def lines(self) -> Iterator[Line]:
        yield "unchanged", self.headline
        for verdict, count in self.verdicts.most_common():
            parts = f": {_counted(self.outcomes[verdict])}" if verdict in ("blocked", "unverified") else ""
            yield verdict, f"{count:>7} {verdict}{parts}"
        if self.by_model:
            yield "unchanged", "By model:"
        yield from (("", printable(f"    {line}")) for line in self.by_model)
        if self.findings:
            yield "unchanged", "Rows with each finding:"
        for (level, code), count in self.findings.most_common():
            yield level, f"{count:>7} [{level}] {code}"


def _counted(outcomes: Counter[str]) -> str:
    return ", ".join(f"{number} {outcome}" for outcome, number in outcomes.most_common())


def write_page(name: str, summary: Summary, results: Iterable[Result], output: Path) -> Path:
    from raebyesd.lessons import lessons
    from raebyesd.report import page

    # What needs a look comes first.
    first = ("cheated", "review", "fault", "error")
    rows: dict[str, list[Result]] = {outcome: [] for outcome in (*first, *reversed(REWARDS))}
    for each in results:
        if len(rows[each["outcome"]]) < MOST_ROWS:
            rows[each["outcome"]].append(each)
    counts = sum(summary.outcomes.values(), Counter[str]())
    given = {"name": name, "summary": summary, "rows": rows, "counts": counts, "lessons": lessons()}
    content = (
        page.templates(commands=False).get_template("batch.html").render(given, version=raebyes.__version__)
    )
    return page.save(content, output)
