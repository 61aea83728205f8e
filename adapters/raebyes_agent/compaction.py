"""Makes room: older messages give way to a summary, and are parked where the model can recall them."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from raebyes_agent.events import Compacted
from raebyes_agent.history import History
from raebyes_agent.models.history import rough_tokens
from raebyes_agent.models.model import Cancelled, Message, Model, ModelError, Usage
from raebyes_agent.parking import Parking, clipped
from raebyes_agent.wall import untrusted

FULL = 0.8  # of the context
KEPT = 0.2

_ASK = (
    "Summarize this record of a coding session for the agent that will carry on with it. Say what was asked, "
    "what was found, what was changed, what failed, and what is left. Keep paths and names exact. Be brief."
)


def compact(history: History, writer: Model, parking: Parking, cancel: threading.Event) -> Compacted | None:
    """None where no reply of the model's is there to drop."""
    body = history.body
    if (first := next((i for i, each in enumerate(body) if each.role == "assistant"), None)) is None:
        return None
    # A call stays with its results.
    cuts = (i for i in range(first + 1, len(body)) if body[i].role == "assistant")
    cut = next((i for i in cuts if rough_tokens(body[i:]) <= KEPT * parking.context), len(body))
    summary, usage = _summary(body[:cut], writer, parking.room, cancel)
    name = parking.park(_record(body[:cut], None))
    text = (
        f"{_asked(history.tasks, parking.room)}\n\n"
        "You have been working on this. Here are notes on the earlier steps:\n"
        f'{untrusted(summary)}\nrecall {{"id": "{name}", "page": 1}} has those steps in full.'
    )
    return Compacted(summary=text, dropped=cut, usage=usage)


def _asked(tasks: Sequence[str], room: int) -> str:
    """In the person's own words. The latest may be no more than "go on"."""
    earlier = clipped("\n\n".join(tasks[:-1]), room // 2)
    return f"Earlier, the person asked:\n{earlier}\n\nNow they ask:\n{tasks[-1]}" if earlier else tasks[-1]


def _summary(
    messages: Sequence[Message], writer: Model, room: int, cancel: threading.Event
) -> tuple[str, Usage]:
    # The first message holds the task, and the summary before this one.
    record = clipped(f"{_record(messages[:1], None)}\n{_record(messages[1:], 1500)}", writer.context * 3 // 2)
    try:
        request = [Message("system", _ASK), Message("user", record)]
        reply = writer.complete(request, cancel=cancel, max_tokens=min(2000, writer.context // 4))
    except Cancelled:
        raise
    except ModelError as error:  # the bare steps will do
        return clipped(_record(messages, 120), room), error.spent
    return clipped(reply.message.content, room), reply.usage


def _record(messages: Sequence[Message], room: int | None) -> str:
    texts = (
        f"{each.role}: " + " ".join([each.content, *(f"{one.name} {one.arguments}" for one in each.calls)])
        for each in messages
    )
    return "\n".join(clipped(text, room or len(text)) for text in texts)
