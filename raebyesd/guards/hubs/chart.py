"""The hubs of one tree with their ids: what the guard answers from, and what `raebyes hubs` shows."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from raebyesd.conf import CONF, Conf, parse_conf
from raebyesd.guards.hubs import ids, records
from raebyesd.guards.hubs.survey import Survey, survey
from raebyesd.imports.graph import matters
from raebyesd.imports.lockfile import Hub
from raebyesd.trees import Change, Tree
from raebyesd.workspace import git, store


@dataclass(frozen=True)
class Chart:
    survey: Survey = field(default_factory=Survey)
    ids: Mapping[str, str] = field(default_factory=dict)

    def label(self, path: str) -> str:
        return f"{self.ids[path]} {path}" if path in self.ids else path

    def dependents(self, path: str) -> tuple[str, ...]:
        """Empty unless the file is a hub, or was one at the baseline."""
        found = self.survey.hubs.get(path) or self.survey.impacts.get(path)
        return found.dependents if found else ()

    def hubs(self) -> list[Hub]:
        return [Hub(self.ids[path], path, hub.dependents) for path, hub in self.survey.hubs.items()]

    def listing(self, threshold: int, locks: Mapping[str, str]) -> dict[str, object]:
        """`locks` has the session that holds each locked hub, which may be none."""
        rows = [
            {
                "id": self.ids[path],
                "path": path,
                "dependents": list(hub.dependents),
                "untested": list(hub.untested),
                "cycle": hub.cycle,
                "locked": path in locks,
                "holder": locks.get(path, ""),
            }
            for path, hub in sorted(self.survey.hubs.items(), key=lambda each: -len(each[1].dependents))
        ]
        return {"threshold": threshold, "hubs": rows}


def listing_without_daemon(root: Path) -> dict[str, object]:
    """Of the working tree. The ids that a daemon gave are kept, and no new one is written down."""
    conf = parse_conf((root / CONF).read_bytes()) if (root / CONF).is_file() else Conf()
    files = {}
    for path in filter(matters, git.records(root, "ls-files", "-z", "-co", "--exclude-standard")):
        with suppress(OSError):
            files[path] = (root / path).read_bytes() if (root / path).is_file() else None
    tree = Tree.of({}).with_files(files)
    found = survey(Change(tree, tree), conf.hubs.dependents)
    folder, had_one = store.locate(root)
    known = records.load(store.Store(folder), ids.RECORD, ids.Known) if had_one and folder.is_dir() else []
    return Chart(found, ids.by_path(ids.assign(known, found.hubs, tree.entries))).listing(
        conf.hubs.dependents, {}
    )
