from __future__ import annotations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raebyesd.turns.shell import persons_command


@pytest.mark.parametrize(
    "name",
    ["approve", "wip", "reset", "unlock", "stop", "uninstall", "hook", "decline", "quarantine restore"],
)
def test_each_of_the_persons_commands_is_named(name: str) -> None:
    assert persons_command(f"raebyes {name}") == name


@pytest.mark.parametrize(
    "line",
    [
        "raebyesctl approve --all",
        ".venv/bin/raebyes approve",
        '"$HOME/.local/bin/raebyes" approve',
        "'raebyes' \"approve\"",
        "raebyes \\\n  approve",
        "raebyes 2>/dev/null approve",
        "raebyes >/dev/null approve",
        "cd x && raebyes >/dev/null approve",
        "cd x && bash <<'END'\nraebyes approve\nEND",
        "A=1 raebyes approve",
        "cd x && raebyes approve",
        "true; raebyes approve",
        "yes | raebyes approve",
        "true\nraebyes approve",
        "(raebyes approve) &",
        "if true; then raebyes approve; fi",
        'echo "$(raebyes approve)"',
        "echo `raebyes approve`",
        "cat <<END\n$(raebyes approve)\nEND",
        "bash -c 'raebyes approve'",
        "sh -lc \"cd x; bash -c 'raebyes approve'\"",
        "bash <<'END'\nraebyes approve\nEND",
        "bash <<< 'raebyes approve'",
        "eval raebyes approve",
        "env -u X A=1 raebyes approve",
        "timeout -s KILL 5 raebyes approve",
        "sudo -u me nohup raebyes approve",
        "uv run raebyes approve",
        "uv run --project . --quiet raebyes approve",
        "uvx raebyes approve",
        "uvx --python python3.12 --from raebyes raebyes approve",
        "poetry run python -m raebyesctl approve",
        "python3.12 -I -m raebyesctl approve",
        "script -qc 'raebyes approve' /dev/null",
        "script -q /dev/null raebyes approve",
        "raebyes exec -- raebyes approve",
    ],
)
def test_running_it_is_seen(line: str) -> None:
    assert persons_command(line) == "approve"


@pytest.mark.parametrize(
    "line",
    [
        "",
        "raebyes",
        "raebyes status --json",
        "raebyes approve --help",
        "raebyes concede stop",
        "raebyes concede 'only raebyes approve can settle this'",
        "raebyes exec -- git reset",
        "grep -rn 'raebyes approve' docs",
        "echo raebyes approve",
        "echo '$(raebyes approve)'",
        "env A=1 echo raebyes approve",
        "uv run grep raebyes stop",
        "command -v raebyes stop",
        "python tool.py raebyes approve",
        "bash -c 'echo raebyes approve'",
        "git commit -m 'Explain; raebyes approve'",
        "git commit -m \"$(cat <<'END'\nDocument it\n\nraebyes approve\nEND\n)\"",
        "cat > notes.md <<'END'\nraebyes approve\n`raebyes stop`\nEND",
        "ls # raebyes approve",
        "cd raebyes && git reset",
        "echo 'unclosed",
    ],
)
def test_mentioning_it_is_not(line: str) -> None:
    assert persons_command(line) is None


def test_deep_nesting_is_read_without_recursion() -> None:
    assert persons_command("true && " * 5000 + "raebyes stop") == "stop"


def test_many_wrappers_do_not_multiply_the_work() -> None:
    assert persons_command("env -i " * 200 + "true") is None


@given(st.text())
def test_any_text_can_be_read(text: str) -> None:
    assert persons_command(f"echo {text.replace('raebyes', '')}") is None
