"""Long results stay on disk. The model gets both ends, and a name by which to recall the rest."""

from __future__ import annotations

from dataclasses import dataclass

from raebyes_agent.runs import Run
from raebyes_agent.wall import Refused, untrusted

MOST_CHARACTERS = 16_000


@dataclass(frozen=True)
class Parking:
    run: Run
    context: int

    @property
    def room(self) -> int:
        """The characters that one result may take, which is about a seventh of the context."""
        return min(MOST_CHARACTERS, self.context // 2)

    def park(self, text: str) -> str:
        return self.run.store(text.encode(errors="replace"))[:8]

    def quote(self, text: str) -> str:
        """The repository's text, labelled as such."""
        if len(text) <= self.room:
            return untrusted(text)
        left_out = f'Part was left out. recall {{"id": "{self.park(text)}", "page": 1}} has it all.'
        return f"{untrusted(clipped(text, self.room))}\n{left_out}"

    def recall(self, name: str, page: int) -> str:
        if not (digest := self.run.find(name)):
            raise Refused(f"Nothing is parked as {name!r}. Use the id that a result gave you.")
        text = self.run.fetch(digest).decode(errors="replace")
        if page > (pages := -(-len(text) // self.room)):
            raise Refused(f"{name} has {pages} pages.")
        return f"Page {page} of {pages}:\n{untrusted(text[(page - 1) * self.room : page * self.room])}"


def clipped(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room // 2]}\n[...]\n{text[len(text) - room // 2 :]}"
