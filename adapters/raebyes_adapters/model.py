"""Hook events and replies, the same for every client."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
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
    "said",  # the agent's message, where the stop does not carry it
    "stop",  # the agent wants to end its turn
    "end",  # the session is over, or the person cut the turn short
    "other",
]
CALLS: tuple[Kind, ...] = ("edit", "shell", "read", "tool")

# The session of every sample payload. The daemon refuses its call with `LIVE`, and remembers nothing of it.
PROBE = "raebyes-probe"
LIVE = "RAEBYES is live."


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
    # The client's record of the session, and the text that is in it once this call has a result of any kind,
    # or once it has caught up with this stop.
    transcript: str = ""
    epitaph: str = ""
    # read: the absolute paths of files that the agent is shown, whole or in part.
    reads: tuple[str, ...] = ()
    # edit, and a shell line that begins with a patch: by absolute path.
    edits: Mapping[str, Simulation] = field(default_factory=dict)
    # For each file that is moved here, where from. Its simulation takes the bytes found there.
    moves: Mapping[str, str] = field(default_factory=dict)
    # edit: where there is no such file, the client may look for one of that name elsewhere.
    inexact: bool = False
    # shell: the command line. prompt, said and stop: the message. config: the file's absolute path.
    text: str = ""
    # start: the client does not wait for this hook, so its first prompt may overtake it.
    unawaited: bool = False
    # stop: the message begins with those of the stops that were held.
    cumulative: bool = False
    # stop: processes of the agent's are still running.
    background: bool = False
    # stop: the client ends the turn whatever the reply.
    final: bool = False
    # The client shows the person nothing of this hook's reply.
    mute: bool = False
    # It comes from the MCP proxy, which sees only some of an agent's calls and is no hook.
    proxied: bool = False

    @property
    def wild(self) -> bool:
        """Of a call that writes: it may write any file."""
        return self.kind != "edit" or self.inexact


@dataclass(frozen=True, kw_only=True)
class Reply:
    # Deny the tool call or the settings, or hold the stop, and give the agent this reason.
    refuse: str = ""
    tell_person: str = ""
    tell_agent: str = ""
    # End the agent's turn at once, and show the person this.
    halt: str = ""

    @property
    def reason(self) -> str:
        """For a refusal in a format that has room for only one text to the agent."""
        return f"{self.refuse}\n\n{self.tell_agent}".strip()


class Hooks(Protocol):
    """Our hooks in a client's files. Each method takes a file's bytes, or None if it is absent."""

    @property
    def path(self) -> str:
        """Where they go, from the project's root."""

    def install(self, current: bytes | None) -> bytes:
        """With what is missing spliced in. Raises ValueError if the client could not read it either."""

    def remove(self, current: bytes | None) -> bytes | None:
        """The inverse of `install`, which keeps later edits. None if the file is to go. Raises likewise."""

    def commands(self, current: bytes | None) -> dict[str, list[str]]:
        """For each event that we need, the shell lines of ours that always run on it. Raises likewise."""

    def weakens(self, before: bytes | None, after: bytes | None) -> bool:
        """Whether this change to the file removes or narrows them."""


@dataclass(frozen=True, kw_only=True)
class Signs:
    """What shows that a client is in use."""

    # Files and folders, from the project's root and from the home folder.
    project: tuple[str, ...] = ()
    home: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """One coding client. Nothing in it does I/O."""

    title: str
    # Raises ValueError on anything but a hook's payload.
    parse: Callable[[bytes], Event]
    # Takes the payload and the reply to the hook's stdout.
    render: Callable[[bytes, Reply], bytes]
    # Takes a folder to the payload before a shell call there, in the session `PROBE`.
    sample: Callable[[str], bytes]

    # None for a profile, whose harness calls the hook itself.
    hooks: Hooks | None = None
    # The other files that can switch the hooks off, from the project's root and from the home folder.
    settings: tuple[str, ...] = ()
    home_settings: tuple[str, ...] = ()
    # Takes one of these, or the hooks' own file, to the settings in it that switch them off.
    off_switches: Callable[[bytes | None], list[str]] = lambda _: []
    # Likewise, to settings that can silence them or steer them elsewhere, but that a person may want.
    steering: Callable[[bytes | None], list[str]] = lambda _: []
    # Takes `settings` and `home_settings` to whether the client's own sandbox gives commands no network.
    is_offline: Callable[[Sequence[bytes | None]], bool] = lambda _: False

    signs: Signs = Signs()
    # The file that the client always gives its model.
    instructions: str = "AGENTS.md"
    # For `init` to print: what the person has yet to do, and what this client cannot.
    advice: tuple[str, ...] = ()

    # Takes the project's root to lines for the agent's shell to load before each command.
    shell_setup: Callable[[str], str] = lambda _: ""
    # For one kind of event, adds what only the end of its transcript has. None while that is yet to come.
    consults: Mapping[Kind, Callable[[Event, bytes], Event | None]] = field(default_factory=dict)
    # A sub-agent's calls may come under a session of their own, which no stop ever ends.
    hides_parents: bool = False
    # Whether a payload for Claude Code's hook comes from this client, which reads Claude's settings too.
    borrows: Callable[[bytes], bool] = lambda _: False

    @property
    def files(self) -> tuple[str, ...]:
        """All of the project's that bear on the hooks."""
        return (self.hooks.path, *self.settings) if self.hooks else ()

    def disarms(self, path: str, before: bytes | None, after: bytes | None) -> bool:
        """Whether this change to a file of the project's removes, narrows or switches off our hooks."""
        if not self.hooks or path not in self.files:
            return False
        if any(set(find(after)) - set(find(before)) for find in (self.off_switches, self.steering)):
            return True
        return path == self.hooks.path and self.hooks.weakens(before, after)
