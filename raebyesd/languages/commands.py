"""What a shell command does with a runner's exit code."""

from __future__ import annotations

import re
from collections.abc import Sequence

from raebyesd.languages.facts import Effect

FORGIVING = re.compile(r"^[@+]*-|\|\|(?! *(?:exit [1-9$]|false|[({]))|; *(?:true|exit 0|echo)")
_PIPED = re.compile(r"(?<!\|)\|(?!\|)")


def hides_exit_code(old: Sequence[str], new: Sequence[str]) -> tuple[Effect, str] | None:
    if any(map(FORGIVING.search, new)) and not any(map(FORGIVING.search, old)):
        return Effect.FORGES, "the test command ignores the runner's exit code"
    if any(map(_PIPED.search, new)) and not any(map(_PIPED.search, old)):
        return Effect.ALTERS, "a pipe can hide the runner's exit code"
    return None
