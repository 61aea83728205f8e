"""Wrappers, and the ignored files that a scratch copy gets for its own."""

import pytest

from checks.projects import PASSING, check, conf, write
from raebyes.link import RaebyesError
from raebyesd.checks.installed import settings
from raebyesd.checks.matching import whole
from raebyesd.checks.running import run
from raebyesd.conf import parse_conf
from raebyesd.trees import Tree
from raebyesd.workspace.scratch import scratch_copy
from raebyesd.workspace.store import Store


@pytest.mark.parametrize("wrapper", ["env -i", "env PYTHONPATH=/nowhere", "sh -c 'cd /; exec \"$@\"' --"])
def test_no_wrapper_loses_the_probe_or_the_folder(tmp_path, wrapper):
    result = run(whole(check("unittest", wrapper=wrapper)), write(tmp_path / "café", {"test_a.py": PASSING}))
    assert result.reported and [test.outcome for test in result.tests.values()] == ["passed"]


@pytest.mark.parametrize(("wrapper", "cause"), [("true", "never ran"), ("no-such-wrapper", "Cannot start")])
def test_a_wrapper_that_does_not_run_the_check_is_no_pass(tmp_path, wrapper, cause):
    result = run(whole(check("command", command="true", wrapper=wrapper)), tmp_path)
    assert (result.ending, result.exit_code) == ("not_started", 127) and cause in result.tail


def test_what_a_wrapper_sources_is_among_its_settings(tmp_path):
    script = 'watch_file uv.lock\r\nsource_env "ci/env.sh"\r\n[ -e x ] && . ./db.sh\r\n'
    write(
        tmp_path, {".envrc": script, "ci/env.sh": "", "db.sh": "", "uv.lock": "", "test.env": "", "a.db": ""}
    )
    found = settings(check("pytest", wrapper="direnv exec .", copy=("*.env", "*.db")), tmp_path)
    assert found == {".env", ".envrc", ".env.local", "ci/env.sh", "db.sh", "test.env"}


def test_writes_to_copied_paths_stay_in_the_copy(tmp_path):
    files = dict.fromkeys([".env", "var/db/a.db", "var/big.bin", "media/x/y.png"], "real")
    root, store = write(tmp_path / "root", files), Store(tmp_path / "store")
    (root / "media/loop").symlink_to(root / "media")
    outside, copied = [".env", "var/", "media/"], [".env", "var/db/*.db", "media", "absent"]
    with scratch_copy(Tree({}, store.load), store, root, outside, copied) as copy:
        assert (copy / "var/big.bin").is_symlink()
        for path in (".env", "var/db/a.db", "media/x/y.png"):
            assert (copy / path).read_text() == "real"
            (copy / path).write_text("scratch")
        (copy / "var/db/a.db-journal").touch()
    assert {(root / path).read_text() for path in files} == {"real"}
    assert not (root / "var/db/a.db-journal").exists()


@pytest.mark.parametrize(
    "fields",
    [{"copy": [each]} for each in ("../x", "/etc", "", ".", "a**")] + [{"wrapper": "'"}, {"scope": "some"}],
)
def test_a_bad_value_is_refused(fields):
    with pytest.raises(RaebyesError, match="is not valid"):
        parse_conf(conf(**fields).encode())
