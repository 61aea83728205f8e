"""Hook events and replies, the same for every client."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

# Takes a file's bytes (None if absent) to its bytes after the edit (None if deleted).
# An edit that the client would refuse returns its input.
Simulation = Callable[[bytes | None], bytes | None]

Kind = Literal[
    "start",  # a person started, resumed or cleared a session
    "prompt",  # the person's own prompt
    "wake",  # the agent goes on with no word from the person, as after a background task
    "edit",  # before a tool that writes files
    "shell",  # before a shell command
    "read",  # before a tool that writes nothing
    "tool",  # before any other tool, which may write anything
    "asking",  # the client asks the person whether a call may go ahead
    "done",  # after a tool call
    "config",  # the client is about to load changed settings
    "stop",  # the agent wants to end its turn
    "end",  # the session is over
    "other",
]
CALLS: tuple[Kind, ...] = ("edit", "shell", "read", "tool")


@dataclass(frozen=True, kw_only=True)
class Event:
    kind: Kind
    session: str = ""
    # The session, or one of its sub-agents. Each agent has a memory of its own.
    agent: str = ""
    cwd: str = ""
    # A tool call's id, the tool's name, and its arguments as JSON with sorted keys.
    call: str = ""
    tool: str = ""
    arguments: str = ""
    # done and asking: the kind of the event before the call. The other fields are as they were then.
    after: Kind = "other"
    # done: the call failed, or the person cut it short.
    failed: bool = False
    interrupted: bool = False
    # The client's record of the session, and the text that is in it once this call has a result of any kind.
    transcript: str = ""
    epitaph: str = ""
    # read: the absolute paths of files that the agent is shown, whole or in part.
    reads: tuple[str, ...] = ()
    # edit: by absolute path.
    edits: Mapping[str, Simulation] = field(default_factory=dict)
    # shell: the command line. stop: the final message. config: the file's absolute path.
    text: str = ""
    # stop: processes of the agent's are still running.
    background: bool = False


@dataclass(frozen=True, kw_only=True)
class Reply:
    # Deny the tool call or the settings, or hold the stop, and give the agent this reason.
    refuse: str = ""
    tell_person: str = ""
    tell_agent: str = ""
    # End the agent's turn at once, and show the person this.
    halt: str = ""
    # shell: run this command line instead.
    rewrite: str = ""


class Adapter(Protocol):
    """One coding client. A plain module fits, and does no I/O."""

    # Where our hooks go, and every file that can switch them off, relative to the project's root.
    CONFIG: str
    SETTINGS: tuple[str, ...]

    def install(self, current: bytes | None) -> bytes:
        """`CONFIG` with our hooks merged in. Raises ValueError if the client could not read it either."""

    def disarms(self, path: str, before: bytes | None, after: bytes | None) -> bool:
        """Whether this change to one of `SETTINGS` removes, narrows or switches off our hooks."""

    def shell_setup(self, root: str) -> str:
        """Lines for the agent's shell to load before each command. Empty if the client has no such way."""

    def parse(self, payload: bytes) -> Event:
        """Raises ValueError on anything but a hook's payload."""

    def render(self, payload: bytes, reply: Reply) -> bytes:
        """The hook's stdout. It exits 0 whatever the reply."""
