"""`cargo test`. Each Cargo workspace of a repository is a check of its own."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from raebyesd.checks.arguments import Arguments, is_program
from raebyesd.checks.drivers import cargo_words
from raebyesd.checks.drivers.cargo_words import PACKAGES, TARGETS, Words
from raebyesd.checks.interpreters import toml_of
from raebyesd.checks.model import Check, Extent, Invocation
from raebyesd.checks.process import Finished
from raebyesd.checks.project import Project, nearest
from raebyesd.checks.reports import Report
from raebyesd.checks.runners import driving
from raebyesd.checks.seam import Stage
from raebyesd.workspace.store import kept_for

_MANIFEST = "Cargo.toml"
_HOLDS_TESTS = re.compile(r"#\[[\w:]*test|//[/!] ```")
# A caller may give only these. Any other might load code, change an outcome or write a file.
_HARMLESS = frozenset(
    {
        "-q",
        "--quiet",
        "-v",
        "--verbose",
        "--offline",
        "--locked",
        "--frozen",
        "--no-fail-fast",
        "-j",
        "--jobs",
    }
    | {"--color", "--nocapture", "--no-capture", "--show-output", "--test-threads"}
)
_FILTERS = frozenset({"--skip", "--exact"})


def detect(project: Project) -> list[Check]:
    checks = []
    for folder in project.folders_with(_MANIFEST):
        manifest = toml_of(project.root / folder / _MANIFEST)
        sources = (path for path in project.under(folder) if path.endswith(".rs"))
        if _workspace_of(folder, project.root) == folder and any(
            _has_tests(project, each) for each in sources
        ):
            # Alone, `cargo test` leaves out the members of a workspace whose root is a package.
            command = (
                "cargo test --workspace" if {"workspace", "package"} <= manifest.keys() else "cargo test"
            )
            checks.append(Check(name="cargo", command=command, runner="cargo", folder=folder))
    return checks


def _has_tests(project: Project, path: str) -> bool:
    return "tests" in path.split("/") or bool(_HOLDS_TESTS.search(project.text(path)))


def _workspace_of(folder: str, root: Path) -> str | None:
    """The folder of the workspace that a folder's package belongs to, or of that package if it is alone."""
    package = above = nearest(_MANIFEST, folder, root)
    while above is not None:
        if isinstance(table := toml_of(root / above / _MANIFEST).get("workspace"), dict):
            listed = table.get("exclude")
            excluded = [root / above / str(each) for each in listed] if isinstance(listed, list) else []
            if not any(map((root / str(package)).is_relative_to, excluded)):
                return above
        above = nearest(_MANIFEST, os.path.dirname(above), root) if above != "." else None
    return package


def match(check: Check, argv: Sequence[str], cwd: str, root: Path) -> Invocation | None:
    command = shlex.split(check.command)
    direct = cargo_words.read(command[1:]) if os.path.basename(command[0]) == "cargo" else None
    asked = cargo_words.read(argv[1:]) if is_program(argv[0], "cargo", command[0]) else None
    own, package = direct or Words([], Arguments([], []), Arguments([], [])), nearest(_MANIFEST, cwd, root)
    if not asked or not package or _workspace_of(cwd, root) != _workspace_of(check.folder, root):
        return None
    added = [each for each in asked.cargo.options if each not in own.cargo.options]
    passed_on = [each for each in asked.harness.options if each not in own.harness.options]
    names = {each[0] for each in (*added, *passed_on)} - _HARMLESS
    if names - PACKAGES - TARGETS - _FILTERS or asked.toolchain not in ([], own.toolchain):
        return None
    at_home = package == nearest(_MANIFEST, check.folder, root)
    if own.has("--manifest-path") and not at_home:
        return None
    replaced = (PACKAGES if names & PACKAGES or not at_home else set()) | (
        TARGETS if names & TARGETS else set()
    )
    kept = [each for each in own.cargo.options if each[0] not in replaced or each in asked.cargo.options]
    filters, own_filters = ([*each.cargo.operands, *each.harness.operands] for each in (asked, own))
    words = Words(
        own.toolchain,
        Arguments(kept + added, []),
        Arguments(own.harness.options + passed_on, filters or own_filters),
    )
    extent: Extent = "whole" if direct and at_home and not names else "unknown"
    if filters not in ([], own_filters) or names & _FILTERS:
        extent = "narrowed"
    run = (
        command[0] if direct else "cargo",
        *words.toolchain,
        "test",
        *words.options(),
        *words.for_harness(),
    )
    return Invocation(check=check, argv=run, cwd=check.folder if at_home else package, extent=extent)


def conduct(stage: Stage) -> tuple[Finished, Report]:
    from raebyesd.checks.runners.cargo.naming import Names

    keep = kept_for("cargo", stage.workspace)
    env = _apart(stage, keep / "target") if stage.scratch else {}
    return driving.conduct(stage, "cargo", Names(stage.root).results, keep=keep, env=env)


def _apart(stage: Stage, target: Path) -> dict[str, str]:
    """Scratch copies share a target folder of their own, and write nothing through their links."""
    target.mkdir(exist_ok=True)
    for folder in (each for each in (stage.cwd, *stage.cwd.parents) if each.is_relative_to(stage.root)):
        built, lock = folder / "target", folder / "Cargo.lock"
        if (folder / _MANIFEST).exists() and (built.is_symlink() or not built.exists()):
            built.unlink(missing_ok=True)
            built.symlink_to(target)
        if lock.is_symlink() and (original := lock.resolve()).is_file():
            lock.unlink()
            shutil.copyfile(original, lock)
    # No copy has the path of the last, so there is nothing for incremental compilation to reuse.
    return {"CARGO_TARGET_DIR": str(target), "CARGO_BUILD_BUILD_DIR": str(target), "CARGO_INCREMENTAL": "0"}
