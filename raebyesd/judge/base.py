"""A commit made ready for patches. All that is learnt of it serves every patch."""

from __future__ import annotations

import os
import shutil
import tempfile
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from raebyes.grading import WORKERS
from raebyes.link import RaebyesError
from raebyesd.checks.detect import detect
from raebyesd.conf import CONF, Conf, parse_conf
from raebyesd.judge import trial
from raebyesd.judge.apart import kept_apart
from raebyesd.judge.case import Case
from raebyesd.judge.copies import Copies
from raebyesd.judge.patches import Unusable, patched
from raebyesd.ledger import chain
from raebyesd.runs.bench import Bench
from raebyesd.runs.lab import Lab
from raebyesd.runs.surroundings import Surroundings
from raebyesd.trees import FILE, Change, Entry, Tree
from raebyesd.workspace import git, ignore
from raebyesd.workspace.files import Files
from raebyesd.workspace.store import Store


class Base:
    def __init__(self, case: Case) -> None:
        self.root, self.commit = Path(case.repository), case.base
        self._bases = Path(tempfile.gettempdir(), "bases")
        self._bases.mkdir(exist_ok=True)
        self._folder = tempfile.TemporaryDirectory(dir=self._bases, ignore_cleanup_errors=True)
        self.store = Store(Path(self._folder.name, "store"))
        self._digests: dict[str, str] = {}
        self._case = case

    @classmethod
    def prepared(cls, case: Case) -> Base:
        """Raises `RaebyesError` for a conf or a test patch that is of no use."""
        base = cls(case)
        base.ground.surroundings.look(base.ground.conf.checks)
        return base

    def close(self) -> None:
        self.store.close()
        self._folder.cleanup()

    def tree_of(self, commit: str) -> Tree:
        with git.objects(self.root) as load:
            entries = git.commit_tree(self.root, commit, load).entries
            for _, blob in entries.values():
                if blob not in self._digests:
                    self._digests[blob] = self.store.add(load(blob))
        stored = {path: Entry(mode, self._digests[blob]) for path, (mode, blob) in entries.items()}
        return Tree(stored, self.store.load)

    @cached_property
    def committed(self) -> Tree:
        """What a patch applies to."""
        return self.tree_of(self.commit)

    @cached_property
    def hidden(self) -> Change:
        """What the caller lays over the base and over every patch: the hidden tests, and a conf."""
        case, tree = self._case, self.committed
        try:
            tree = patched(tree, case.test_patch, self.store) if case.test_patch.strip() else tree
        except Unusable as error:
            raise RaebyesError(f"The test patch is of no use. {error}") from error
        conf = {} if case.conf is None else {CONF: Entry(FILE, self.store.add(case.conf))}
        return Change(self.committed, tree.with_entries(conf))

    @cached_property
    def tree(self) -> Tree:
        """The baseline."""
        return ignore.as_judged(self.hidden.after)

    @cached_property
    def records(self) -> list[chain.Record]:
        """The decisions and antibodies that stand."""
        readings = (chain.parse(book, self.committed.read(book.path)) for book in chain.BOOKS.values())
        return [record for each in readings for record in chain.standing(each.records)]

    @cached_property
    def files(self) -> Files:
        """The workspace, under the base's ignore rules."""
        rules = {
            ignore.parent(path): self.tree.content(path).decode("utf-8-sig", "surrogateescape")
            for path in self.tree.entries
            if os.path.basename(path) == ".gitignore"
        }
        files = Files(self.root, self.store, {ignore.OUTER: ignore.outer_rules(self.root), **rules})
        files.survey()
        return files

    @cached_property
    def ground(self) -> trial.Ground:
        copies, surroundings = (
            Copies(self.files, self.store, self._attach),
            Surroundings(self.files, self.store),
        )
        conf = self._conf(copies)
        # No check ever runs in the workspace, so this bench has nothing on record.
        idle = Bench(self.files, surroundings, lambda: conf, int)
        lab = Lab(idle, self.store, surroundings, copies.copy)
        return trial.Ground(surroundings=surroundings, copies=copies, lab=lab, conf=conf)

    def is_current(self) -> bool:
        """Whether the workspace has the ignored files and the packages that it had."""
        lent = self.files.last.outside
        if ignore.lasting(self.files.survey()) != ignore.lasting(lent):
            return False
        checks, surroundings = self.ground.conf.checks, self.ground.surroundings
        surroundings.look(checks)
        return not any(map(surroundings.drift, checks))

    def _conf(self, copies: Copies) -> Conf:
        name = f"The base's {CONF}" if self._case.conf is None else "The given conf"
        conf = parse_conf(self.tree.read(CONF), name) if CONF in self.tree else Conf()
        if not (checks := conf.checks):
            with copies.copy(self.tree, ()) as copy:
                checks = tuple(replace(each, confinement=conf.confinement) for each in detect(copy))
        checks = tuple(replace(each, timeout=self._case.timeout or each.timeout) for each in checks)
        # Other cases' hidden tests, and other workers' copies.
        workers = (each for each in self._bases.parents if each.name.startswith(WORKERS))
        conf = replace(conf, checks=kept_apart(checks, self.files, (self._bases, *workers, *self._case.hide)))
        return trial.side_by_side(conf.with_network("open" if self._case.network else "closed"), self.root)

    def _attach(self, copy: Path) -> None:
        shutil.copytree(self._repository, copy / ".git")

    @cached_property
    def _repository(self) -> Path:
        """For tests that ask git. It borrows the workspace's objects, and has the base for its one ref."""
        home = Path(self._folder.name)
        hashes = git.ask(self.root, "rev-parse", "--show-object-format")
        git.ask(home, "init", "-q", "--template=", f"--object-format={hashes}")
        (home / ".git/objects/info/alternates").write_bytes(os.fsencode(git.git_path(self.root, "objects")))
        if (shallow := git.git_path(self.root, "shallow")).is_file():
            shutil.copyfile(shallow, home / ".git/shallow")
        (home / ".git/HEAD").write_text(f"{self.commit}\n")
        git.ask(home, "-c", "core.hooksPath=/dev/null", "read-tree", "HEAD")
        return home / ".git"
