"""The line that loads `route.sh` into the agent's shell."""

from __future__ import annotations

import os.path
import shlex

_SCRIPT = os.path.join(os.path.dirname(__file__), "route.sh")


def shell_setup(root: str) -> str:
    """For `CLAUDE_ENV_FILE`. It outlives an uninstall, so a missing script is no error."""
    script = shlex.quote(_SCRIPT)
    return f"if [ -r {script} ]; then . {script} {shlex.quote(root)}; fi\n"
