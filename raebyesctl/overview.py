"""The list of commands in `raebyes --help`."""

from typing import Any

from typer.core import TyperGroup

SECTIONS = {
    "Setting up": ("init", "doctor", "spawn", "stop", "guard", "uninstall"),
    "Seeing what happened": ("status", "log", "replay", "report", "explain", "hubs"),
    "Your say": ("approve", "wip", "decision", "immunize", "reset", "unlock", "decline", "quarantine"),
    "Reviewing and grading": ("scan", "judge", "attest", "verify", "schema"),
    "Local models": ("agent", "slice", "tournament"),
    "For agents and hooks": ("exec", "verify-turn", "concede", "hook", "gate"),
}


class Overview(TyperGroup):
    """In sections, with each command's first paragraph, which Typer would cut short."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in SECTIONS.items():
            rows = [(name.ljust(width), (self.commands[name].help or "").split("\n")[0]) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)
