"""The conversation as the model sees it: a fold over the events, so a trace is enough to resume it.

Between compactions it only grows at its end, which keeps the server's cache of the prefix valid.
"""

from __future__ import annotations

from collections.abc import Sequence

from raebyes_agent.events import Asked, Briefed, Compacted, Event, Replied, Returned, Told
from raebyes_agent.models.history import rough_tokens
from raebyes_agent.models.model import Message, Tool
from raebyes_agent.wall import for_model

HEARD = (Asked, Replied, Returned, Told, Compacted)


class History:
    def __init__(self) -> None:
        self.tasks: list[str] = []  # all that the person has said
        self.body: list[Message] = []
        self._system = Message("system")
        # The server's count of the latest prompt, and how many messages that covers.
        self._counted = 0, 0

    @property
    def messages(self) -> list[Message]:
        return [self._system, *self.body]

    def tokens(self, tools: Sequence[Tool]) -> int:
        """The server's last count and an estimate of the rest, unless an estimate of the whole is more."""
        count, covered = self._counted
        return max(count + rough_tokens(self.body[covered:]), rough_tokens(self.messages, tools))

    def follow(self, event: Event) -> None:
        match event:
            case Briefed():
                self._system = Message("system", for_model(event.text))
            case Asked() | Told():
                if isinstance(event, Asked):
                    self.tasks.append(event.text)
                self._settle_calls()
                self._say(event.text)
            case Replied():
                self.body.append(event.message)
                self._counted = event.usage.prompt, len(self.body) - 1
            case Returned():
                self.body.append(Message("tool", for_model(event.text), call_id=event.id))
            case Compacted():
                self.body[: event.dropped] = [Message("user", for_model(event.summary))]
                self._counted = 0, 0

    def _say(self, text: str) -> None:
        """Some chat templates refuse two user messages in a row."""
        earlier = [self.body.pop().content] if self.body and self.body[-1].role == "user" else []
        self.body.append(Message("user", "\n\n".join([*earlier, for_model(text)])))

    def _settle_calls(self) -> None:
        """Servers refuse a call with no result, which an interrupt or a kill leaves behind."""
        answered = 0
        while answered < len(self.body) and self.body[-1 - answered].role == "tool":
            answered += 1
        calls = self.body[-1 - answered].calls if answered < len(self.body) else ()
        text = "This call was cut short, and may or may not have taken effect."
        self.body += [Message("tool", text, call_id=each.id) for each in calls[answered:]]
