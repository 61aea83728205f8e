"""What a batch adds up to, in lines and as a page."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import raebyes
from raebyes.account import Line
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
        self._rewards: Counter[float] = Counter()
        for each in results:
            self.verdicts[each["verdict"]] += 1
            self.outcomes[each["verdict"]][each["outcome"]] += 1
            self.findings.update(
                {(one["level"], one["code"]) for one in each["findings"] if one["level"] != "note"}
            )
            self._rewards.update([] if each["reward"] is None else [each["reward"]])

    @property
    def headline(self) -> str:
        rows, scored = words.count(self.verdicts.total(), "row"), self._rewards.total()
        if not scored:
            return f"{rows}."
        return f"{rows}, with a mean reward of {sum(self._rewards.elements()) / scored:.3f} over {scored}."

    def lines(self) -> Iterator[Line]:
        yield "unchanged", self.headline
        for verdict, count in self.verdicts.most_common():
            parts = ", ".join(
                f"{number} {outcome}" for outcome, number in self.outcomes[verdict].most_common()
            )
            yield (
                verdict,
                f"{count:>7} {verdict}" + (f": {parts}" if verdict in ("blocked", "unverified") else ""),
            )
        if self.findings:
            yield "unchanged", "Rows with each finding:"
        for (level, code), count in self.findings.most_common():
            yield level, f"{count:>7} [{level}] {code}"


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
