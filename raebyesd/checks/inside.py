"""What a check's wrapper runs. The arguments are the run's plan, and then the check's own command.

A wrapper starts in the workspace, because direnv and its like trust a folder by its path. This script takes
the environment that the wrapper made to the folder under test, and puts back what the runner needs.
"""

import json
import os
import re
import signal
import sys
from collections.abc import Mapping

CANNOT_START = 127


def moved(env: dict[str, str], workspace: str, root: str) -> dict[str, str]:
    """A value such as `sqlite:///$PWD/dev.db` is to name the scratch copy's file."""
    paths = "|".join(map(re.escape, sorted({root, workspace}, key=len, reverse=True)))
    pattern = re.compile(rf"(?:{paths})(?![\w.-])")
    return {
        name: value if name == "VIRTUAL_ENV" else pattern.sub(lambda _: root, value)
        for name, value in env.items()
    }


def prefixed(env: dict[str, str], prefix: Mapping[str, str]) -> dict[str, str]:
    for name, first in prefix.items():
        rest = env.get(name, "")
        if name.endswith("PATH"):
            entries = f"{first}{os.pathsep}{rest}".split(os.pathsep)
            env[name] = os.pathsep.join(dict.fromkeys(filter(None, entries)))
        else:
            env[name] = f"{first} {rest}".strip()
    return env


def main(plan_file: str, argv: list[str]) -> int:
    with open(plan_file, encoding="ascii") as file:
        plan = json.load(file)
    os.unlink(plan_file)  # which tells the daemon that the wrapper got this far
    env = moved(dict(os.environ), plan["workspace"], plan["root"])
    env = prefixed(prefixed(env | plan["env"], plan["own"]), plan["prefix"])
    env.pop("PYTHONPYCACHEPREFIX", None)
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.chdir(env["PWD"])
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        sys.stderr.write(f"Cannot start {argv[0]}: {error.strerror}\n")
        return CANNOT_START


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
