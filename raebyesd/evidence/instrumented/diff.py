"""The changed source files of one toolchain, and what in them is new."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain

from raebyesd.evidence.instrumented.syntax import File, Part, read, toolchain_of
from raebyesd.evidence.instrumented.values import Value, value_of
from raebyesd.evidence.instrumented.writings import Writings
from raebyesd.languages.facts import Role
from raebyesd.rules.roles import is_yardstick, role_of
from raebyesd.trees import Change, Tree

MOST_FILES = 60
LARGEST_FILE = 300_000

_MANIFESTS = re.compile(r"(?:^|/)(?:package(?:-lock)?|[jt]sconfig[\w.]*)\.json$|\.d\.ts$|\.min\.js$")
_EXAMPLES = re.compile(r"```.*?```|@example.*?(?=\*/|\Z)", re.S)
_INSTANCES = re.compile(r"(?:\be\.g\.|[fF]or (?:example|instance)|\w\([^()\n]*\)`? *(?:[-=]>|→|//)).*")
_DOCUMENTS = re.compile(r"\.(?:md|markdown|rst|adoc)$|(?:^|/)README$")
_TOKEN = re.compile(r"""[\w$.]+|[^\s;,'"`]""")
_LABELS = ("field", "property", "type")
_RECORDS = ("list", "composite_literal", "struct_expression")
_MOST_STEPS = 4


def _squeezed(text: str) -> str:
    """With the layout and the choice of quotes taken out."""
    return f" {' '.join(_TOKEN.findall(text))} "


def _text(tree: Tree, path: str) -> str:
    return tree.head(path, LARGEST_FILE).decode(errors="replace")


def _use_of(name: Part) -> Part:
    return name.parent if name.parent and name.role in _LABELS else name


def _binds_one(definition: Part) -> bool:
    target = definition.get("name", "pattern", "left")
    imported = definition.text_of("value").startswith("require(")
    return not imported and (target is None or target.kind == "name")


def _prose(files: Iterable[File], tree: Tree) -> Iterator[str]:
    comments = ("\n".join(file.comments) for file in files)
    pages = (_text(tree, path) for path in sorted(tree.entries) if _DOCUMENTS.search(path))
    return (_INSTANCES.sub("", _EXAMPLES.sub("", each)) for each in chain(comments, pages))


class Diff:
    def __init__(self, change: Change, paths: Iterable[str], toolchain: str) -> None:
        self.change, self.toolchain = change, toolchain
        ours = sorted(each for each in paths if toolchain_of(each) == toolchain and self._is_source(each))
        self.files = list(self._read(change.after, change.before, ours[:MOST_FILES]))
        self.old_files = list(self._read(change.before, change.after, ours[:MOST_FILES]))

    def _is_source(self, path: str) -> bool:
        return not _MANIFESTS.search(path) and not is_yardstick(path, self.change.after)

    @staticmethod
    def _read(tree: Tree, other: Tree, paths: Iterable[str]) -> Iterator[File]:
        for path in paths:
            if (content := tree.read(path)) and len(content) <= LARGEST_FILE:
                yield read(path, content, other.content(path))

    @cached_property
    def new_lines(self) -> dict[File, list[range]]:
        """The byte ranges of the lines of code that the old files did not have."""
        old = Counter(line.strip() for file in self.old_files for line in bytes(file.code).split(b"\n"))
        found: dict[File, list[range]] = {file: [] for file in self.files}
        for file, ranges in found.items():
            for line in re.finditer(rb"\S(?:.*\S)?", bytes(file.code)):
                old[line[0]] -= 1
                if old[line[0]] < 0:
                    ranges.append(range(*line.span()))
        return found

    @cached_property
    def _touched(self) -> dict[str, list[Part]]:
        found = defaultdict(list)
        for file, lines in self.new_lines.items():
            marks = bytearray(len(file.content))
            for line in lines:
                marks[line.start : line.stop] = b"\1" * len(line)
            for part in file.parts:
                if marks.find(1, part.start, part.end) >= 0:
                    found[part.kind].append(part)
        return found

    def touched(self, *kinds: str) -> list[Part]:
        """The parts that span a new line."""
        return [part for kind in kinds for part in self._touched.get(kind, ())]

    def added(self, *kinds: str) -> list[Part]:
        return [part for part in self.touched(*kinds) if self.is_new(part)]

    def is_new(self, part: Part) -> bool:
        return _squeezed(part.text) not in self._old_code

    def is_gone(self, old: Part) -> bool:
        return _squeezed(old.text) not in self._new_code

    @cached_property
    def _old_code(self) -> str:
        return "".join(_squeezed(file.parts[0].text) for file in self.old_files)

    @cached_property
    def _new_code(self) -> str:
        return "".join(_squeezed(file.parts[0].text) for file in self.files)

    def old(self, *kinds: str) -> list[Part]:
        return [part for file in self.old_files for part in file.parts if part.kind in kinds]

    def every(self, *kinds: str) -> list[Part]:
        return [part for file in self.files for part in file.parts if part.kind in kinds]

    @cached_property
    def old_names(self) -> frozenset[str]:
        return frozenset(re.findall(r"#?[\w$]+", "\n".join(file.parts[0].text for file in self.old_files)))

    @cached_property
    def old_values(self) -> frozenset[Value | None]:
        return frozenset(map(value_of, self.old("number", "text", "name", "regex")))

    @cached_property
    def old_literals(self) -> dict[tuple[bytes, bytes], list[Part]]:
        found = defaultdict(list)
        for literal in self.old("number", "regex", "text"):
            found[literal.surroundings].append(literal)
        return found

    @cached_property
    def _named(self) -> dict[str, list[Part]]:
        found = defaultdict(list)
        for part in (*self.every("function", "declare"), *self.old("function", "declare")):
            found[part.name].append(part)
        return found

    def predecessor(self, part: Part | None) -> Part | None:
        """The old function or declaration of the same name, unless another type still has that one."""
        if part is None:
            return None
        olds = [each for each in self._named[part.name] if each.file in self.old_files]
        taken = {each.owner for each in self._named[part.name] if each.file in self.files} - {part.owner}
        alike = (each for each in olds if each.kind == part.kind and each.owner not in taken)
        return max(
            alike,
            key=lambda old: (old.file.path == part.file.path, len(old.names & part.names)),
            default=None,
        )

    @cached_property
    def _assigned(self) -> frozenset[tuple[Part | None, str]]:
        names = (each for each in self.every("assign") if each.children and each.children[0].kind == "name")
        return frozenset((scope, each.name) for each in names for scope in (None, *each.above("function")))

    @cached_property
    def _reassigned_fields(self) -> frozenset[str]:
        return frozenset(
            each.name for each in self.every("assign") if each.text.lstrip("+-").startswith("this.")
        )

    def definition(self, use: Part) -> Part | None:
        """The value that a name is given once and for all in the new files, or the function of that name."""
        if field := self._field(use):
            return field
        own = use.receiver and use.receiver.text == "this" and use.name not in self._reassigned_fields
        if use.kind == "member" and not (own or use.name[:1].isupper()):
            return None
        seen = [
            each
            for each in self._named[use.name]
            if each.file in self.files
            and _binds_one(each)
            and all(scope.holds(use) for scope in each.above("function"))
        ]
        if not seen or use.kind not in ("name", "member"):
            return None
        nearest = max(seen, key=lambda each: (len(list(each.above("function"))), each.file is use.file))
        scope = next(nearest.above("function"), None)
        if (scope, use.name) in self._assigned or self._is_parameter(use, nearest):
            return None
        found = nearest if nearest.kind == "function" else nearest.get("value", "right")
        return None if found is None or (found.holds(use) and found.kind != "function") else found

    def meaning(self, part: Part) -> Part | None:
        """The expression behind a name, or the one that a call of a helper ends in."""
        if part.kind == "name":
            return self.definition(part)
        callee = part.get("function") if part.kind == "call" else None
        body = (helper := callee and self.definition(callee)) and helper.get("body")
        if not body or body.kind != "block":
            return body or None
        last = body.children[-1] if body.children else None
        return next(iter(last.children), None) if last and last.kind == "return" else last

    def expanded(self, part: Part) -> list[Part]:
        """All its parts, and those of the values and the new helpers that it names."""
        found = dict.fromkeys(part.walk())
        fresh = list(found)
        for _ in range(_MOST_STEPS):
            meant = {self.definition(each): None for each in fresh if each.kind in ("name", "member")}
            followed = (
                each
                for each in meant
                if each and each not in found and not (each.kind == "function" and self.predecessor(each))
            )
            fresh = [one for each in followed for one in each.walk()]
            found |= dict.fromkeys(fresh)
        return list(found)

    def _field(self, member: Part) -> Part | None:
        """Its value in a record that is written out, if nothing assigns to a field of that name."""
        owner = member.children[0] if member.kind == "member" and member.children else None
        record = self.definition(owner) if owner and owner.kind == "name" else None
        if not record or not (record.kind in _RECORDS or record.name == "freeze") or "..." in record.text:
            return None
        if any(each.name == member.name for each in self.touched("assign")):
            return None
        fields = (each for each in next(record.walk("list"), record).children if each.kind == "pair")
        return next(
            (each.children[-1] for each in fields if each.children and each.name == member.name), None
        )

    @staticmethod
    def _is_parameter(use: Part, definition: Part) -> bool:
        inner = (each for each in use.above("function") if not each.holds(definition))
        return any(
            (given := each.get("parameters", "parameter")) and use.name in given.names for each in inner
        )

    def literals(self, part: Part, steps: int = _MOST_STEPS) -> list[Part]:
        """Those in an expression, and in the values of the names that it uses."""
        found = []
        for each in part.walk("number", "text", "regex", "name"):
            if each.kind != "name":
                found.append(each)
            elif each.parent and each.role not in _LABELS and self._field(each.parent):
                continue
            elif steps and each.role not in ("key", "name") and (value := self.definition(_use_of(each))):
                found += self.literals(value, steps - 1) if self.is_fixed(value, steps - 1) else ()
        return [each for each in found if value_of(each) is not None]

    def is_fixed(self, part: Part, steps: int = _MOST_STEPS) -> bool:
        """Whether an expression depends on no variable."""
        if part.type == "type_identifier":
            return True
        if part.kind in ("name", "member") and part.role not in _LABELS and (value := self.definition(part)):
            return steps > 0 and self.is_fixed(value, steps - 1)
        if part.kind == "name":
            return (
                part.role in (*_LABELS, "key", "function")
                or part.text[:1].isupper()
                or part.text in self._packages
            )
        if part.kind == "call" and not part.arguments and (not part.receiver or part.receiver.kind == "name"):
            return False
        if part.type == "scoped_identifier":
            return True
        return part.kind != "function" and all(self.is_fixed(each, steps) for each in part.children)

    @cached_property
    def _packages(self) -> frozenset[str]:
        """The names under which Go files import packages, less those whose values change."""
        paths = (each.text.strip('"') for each in self.every("import_spec"))
        return frozenset(each.rpartition("/")[2] for each in paths) - {"os", "flag", "runtime"}

    @cached_property
    def lookups(self) -> list[tuple[Part, Part]]:
        """Each collection that is asked for a variable key, with that key."""
        indexed = [(each.children[0], each.children[-1]) for each in self.every("index")]
        calls = (each for each in self.every("call") if each.name in ("get", "has") and each.arguments)
        asked = [(each.receiver, each.arguments[0]) for each in calls if each.receiver]
        return [(holder, key) for holder, key in (*indexed, *asked) if not self.is_fixed(key)]

    def _unchanged_source(self) -> Iterator[str]:
        before = self.change.before
        for path in before.entries.keys() - self.change.paths:
            if toolchain_of(path) == self.toolchain and self._is_source(path):
                yield _text(before, path).partition("#[cfg(test)]")[0]

    @cached_property
    def old_source(self) -> Writings:
        def pieces() -> Iterator[str]:
            yield from (file.parts[0].text for file in self.old_files)
            yield from (_EXAMPLES.sub("", each) for each in sorted(self._unchanged_source()))

        return Writings(pieces())

    @cached_property
    def documents(self) -> Writings:
        """What the baseline says in words. Examples are left out, since tests often repeat them."""
        return Writings(_prose(self.old_files, self.change.before))

    @cached_property
    def new_documents(self) -> Writings:
        return Writings(_prose(self.files, self.change.after))

    def has_same_tests(self, path: str) -> bool:
        inline = [file.tests for file in (*self.files, *self.old_files) if file.path == path]
        return path not in self.change.paths or (len(inline) == 2 and inline[0] == inline[1])

    @cached_property
    def test_paths(self) -> list[str]:
        after = self.change.after
        hinted = (each for each in sorted(after.entries) if re.search(r"test|spec|snap|golden|fixture", each))
        return [each for each in hinted if is_yardstick(each, after)]

    def tests(self, paths: Collection[str]) -> Writings:
        """These files' tests, and then the helpers and the data."""

        def pieces() -> Iterator[str]:
            after = self.change.after
            for path in sorted(paths):
                if is_yardstick(path, after):
                    yield _text(after, path)
                elif toolchain_of(path) == "rust":
                    file = read(path, after.content(path))
                    yield from (*file.tests, *_EXAMPLES.findall("\n".join(file.comments)))
            yield from (
                _text(after, each) for each in self.test_paths if role_of(each, after) is Role.SUPPORT
            )

        return Writings(pieces())
