"""Claude Code."""

from raebyes_adapters.claude_code.payloads import parse, render
from raebyes_adapters.claude_code.route import shell_setup
from raebyes_adapters.claude_code.settings import CONFIG, SETTINGS, disarms, install

__all__ = ["CONFIG", "SETTINGS", "disarms", "install", "parse", "render", "shell_setup"]
