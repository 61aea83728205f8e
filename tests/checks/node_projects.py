"""Small real Node projects, with the runners that `make tools` installs."""

from __future__ import annotations

import json
from pathlib import Path

import pytest

from checks.projects import need, write
from raebyesd.checks.matching import whole
from raebyesd.checks.model import Check, Run
from raebyesd.checks.running import run

PACKAGES = Path(__file__).resolve().parents[2] / ".tools/js/node_modules"

SCRIPTS = {"node": "node --test", "vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
# What a test file needs for `describe`, `it`, the hooks and `assert`.
HEADERS = {
    "node": "const { describe, it, before, after } = require('node:test');",
    "vitest": "import { describe, it, expect, beforeAll as before, afterAll as after } from 'vitest';",
    "jest": "const before = beforeAll, after = afterAll;",
    "mocha": "",
}


def package(script: str = "", **fields) -> str:
    scripts = fields.pop("scripts", {}) | ({"test": script} if script else {})
    return json.dumps({"name": "p", "version": "1.0.0", "scripts": scripts, **fields})


def suite(runner: str, body: str) -> str:
    return f"{HEADERS[runner]} const assert = require('node:assert');\n{body}"


def project(root: Path, runner: str, files: dict[str, str], script: str = "") -> Path:
    need("npm")
    write(root, {"package.json": package(script or SCRIPTS[runner]), **files})
    (root / "node_modules/.bin").mkdir(parents=True, exist_ok=True)
    if runner != "node":
        install(root, runner)
    return root


def install(root: Path, name: str) -> None:
    if not (PACKAGES / name).exists():
        pytest.skip(f"needs {name}")
    (root / "node_modules" / name).symlink_to(PACKAGES / name)
    (root / "node_modules/.bin" / name).symlink_to((PACKAGES / ".bin" / name).readlink())


def play(root: Path, runner: str, command: str = "", **options) -> Run:
    """With no command it starts the runner itself, which spares npm's start-up."""
    return run(whole(Check(name=runner, runner=runner, command=command or SCRIPTS[runner])), root, **options)
