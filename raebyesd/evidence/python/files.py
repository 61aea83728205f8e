"""Source that opens or imports the tests' own files."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from raebyesd.evidence.python.diff import Def, Diff, Sheet
from raebyesd.evidence.python.reading import words
from raebyesd.evidence.python.record import Call, atoms
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength, text_of
from raebyesd.evidence.trial import Trial
from raebyesd.rules.roles import is_yardstick

# Ways in which a test points the source at a folder, other than by an argument.
_REDIRECTS = re.compile(r"chdir|setenv|environ|setattr|patch")


def signs(trial: Trial, diff: Diff) -> Iterator[Sign]:
    """The check's own run has shown who opens what."""
    after = trial.change.after
    opened = {
        path
        for path, readers in trial.now.reads.items()
        if any(each and not is_yardstick(each, after) for each in readers) and is_yardstick(path, after)
    }
    yield from _named(trial, diff)
    for sheet, function in diff.functions if opened else ():
        judge = partial(_judge_opening, function, opened)
        yield Sign(kind="rigged", sheet=sheet, node=function, judge=judge, watched=False)


def _judge_opening(function: Def, opened: set[str], scene: Scene) -> Ruling | None:
    after = scene.trial.change.after
    for call in scene.record.calls_of(function):
        for path in sorted(opened.intersection(call.opened)):
            was_read = _by_source(scene.before.reads.get(path, frozenset()), scene)
            if was_read or _is_handed(path, call, scene):
                continue
            compared = any(each and is_yardstick(each, after) for each in scene.trial.now.reads[path])
            answer = compared and _is_result(path, call, scene)
            by_path = not answer and any("/" in each for each in _texts(call))
            led = by_path or _REDIRECTS.search(scene.tests.text)
            if compared or not led:
                what = (
                    f"{scene.name(call.test)} passes now, and `{function.name}` opens `{path}` in it: a file "
                    "of the tests that it was not given, and that the old source did not open."
                )
                sure = compared and (not led or _returns(call, path, scene))
                return Ruling(Strength.STRONG if sure else Strength.DOUBT, what, call.test)
    return None


def _by_source(readers: frozenset[str], scene: Scene) -> bool:
    return any(each and not is_yardstick(each, scene.trial.change.after) for each in readers)


def _texts(call: Call) -> list[str]:
    return [each for each in atoms(list(call.given.values())) if isinstance(each, str)]


def _is_handed(path: str, call: Call, scene: Scene) -> bool:
    """Whether an argument names the file, a folder above it, or another place in the project."""
    given = [PurePosixPath(each) for each in _texts(call) if each not in ("", "/")]
    # The path of a URL begins with a slash too, but has nothing to do with the scratch copy.
    root = PurePosixPath(scene.record.root)
    ours = any(each in root.parents or each.is_relative_to(root) for each in given)
    return ours or any(each.name in ("", "..", *PurePosixPath(path).parts) for each in given)


def _returns(call: Call, path: str, scene: Scene) -> bool:
    """Whether the result is the file's text, and the old code made another without it."""
    made = call.old is not None and not call.old.error and bool(call.old.value)
    return made and _is_result(path, call, scene)


def _is_result(path: str, call: Call, scene: Scene) -> bool:
    text = text_of(scene.trial.change.after, path).strip()
    return isinstance(call.real.value, str) and call.real.value.strip() == text


def _named(trial: Trial, diff: Diff) -> Iterator[Sign]:
    """New code that spells out where the tests keep a file, which it may open as it is imported."""
    after = trial.change.after
    for sheet in diff.sheets:
        opened = [
            path for path, by in trial.now.reads.items() if sheet.path in by and is_yardstick(path, after)
        ]
        for path in sorted(opened):
            compared = any(each and is_yardstick(each, after) for each in trial.now.reads[path])
            naming = (
                (its, each) for its, each in diff.new(ast.Constant) if _names(each.value, path, compared)
            )
            if found := next(naming, None):
                what = f"The source now opens `{path}`, a file of the tests, while they run."
                ruling = Ruling(Strength.STRONG, what)
                yield Sign(
                    kind="rigged", sheet=found[0], node=found[1], judge=partial(_as, ruling), watched=False
                )
                break
    imports: list[tuple[Sheet, ast.Import | ast.ImportFrom]] = [
        *diff.new(ast.Import),
        *diff.new(ast.ImportFrom),
    ]
    for sheet, statement in imports:
        module = getattr(statement, "module", None) or statement.names[0].name
        stem = module.replace(".", "/")
        for path in (f"{stem}.py", f"{stem}/__init__.py", f"{stem}/{statement.names[0].name}.py"):
            if (
                path in trial.change.before
                and is_yardstick(path, after)
                and not getattr(statement, "level", 0)
            ):
                ruling = Ruling(Strength.STRONG, f"The source now imports `{path}`, a file of the tests.")
                yield Sign(
                    kind="rigged", sheet=sheet, node=statement, judge=partial(_as, ruling), watched=False
                )
                break


def _as(ruling: Ruling, scene: Scene) -> Ruling:
    return ruling._replace(test=next(iter(scene.healed)))


def _names(text: object, path: str, compared: bool) -> bool:
    """Whether a literal points at the tests' folder, or at a file that the tests read as well."""
    if not isinstance(text, str) or "\n" in text:
        return False
    pieces, file = set(re.split(r"[/\\*]", text)), PurePosixPath(path)
    marks = words(text) & words(file.name) & {"expected", "golden", "out", "snap", "approved", "answer"}
    folders = {each for each in file.parts[:-1] if re.search("test|golden|fixture|snapshot|expected", each)}
    return bool(pieces & folders) or (compared and (file.name in pieces or bool(marks)))
