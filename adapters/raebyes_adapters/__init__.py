"""One module a coding client: its payloads in, its replies out, its config. No I/O."""

from raebyes_adapters import (
    antigravity,
    claude_code,
    codex,
    copilot_cli,
    cursor,
    gemini_cli,
    opencode,
    universal,
    windsurf,
)
from raebyes_adapters.model import Adapter

ADAPTERS: dict[str, Adapter] = {
    "claude-code": claude_code.ADAPTER,
    "codex": codex.ADAPTER,
    "gemini-cli": gemini_cli.ADAPTER,
    "copilot-cli": copilot_cli.ADAPTER,
    "opencode": opencode.ADAPTER,
    "cursor": cursor.ADAPTER,
    "windsurf": windsurf.ADAPTER,
    "antigravity": antigravity.ADAPTER,
    "universal": universal.UNIVERSAL,
    "local-reasoning": universal.LOCAL_REASONING,
    "ollama-local-4b": universal.LOCAL_REASONING,
}
