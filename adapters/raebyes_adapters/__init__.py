"""One module a coding client: its payloads in, its replies out, its config. No I/O."""

from raebyes_adapters import claude_code
from raebyes_adapters.model import Adapter

ADAPTERS: dict[str, Adapter] = {"claude-code": claude_code}
