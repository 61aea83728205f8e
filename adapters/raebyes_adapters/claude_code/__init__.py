"""Claude Code."""

from raebyes_adapters import hookfile
from raebyes_adapters.claude_code.payloads import parse, render, sample
from raebyes_adapters.claude_code.route import shell_setup
from raebyes_adapters.claude_code.settings import HOOKS, steering
from raebyes_adapters.model import Adapter, Signs

__all__ = ["ADAPTER", "parse", "shell_setup"]

ADAPTER = Adapter(
    title="Claude Code",
    parse=parse,
    render=render,
    sample=sample,
    hooks=HOOKS,
    settings=(".claude/settings.local.json",),
    home_settings=(".claude/settings.json",),
    off_switches=hookfile.all_disabled,
    steering=steering,
    signs=Signs(project=(".claude", "CLAUDE.md"), home=(".claude",), programs=("claude",)),
    instructions="CLAUDE.md",
    shell_setup=shell_setup,
)
