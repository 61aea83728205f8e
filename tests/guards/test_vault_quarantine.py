import tempfile
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from raebyes import RaebyesError
from raebyesd.guards.vault.disk import Copy, Disk
from raebyesd.guards.vault.quarantine import Quarantine
from raebyesd.limits import VaultLimits
from raebyesd.trees import FILE


@seed(3)
@settings(max_examples=40, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from(["a", "b \udcff"]), st.binary(max_size=60)), unique=True, max_size=12)
)
def test_every_version_is_kept_or_counted_as_dropped(versions):
    limits = VaultLimits(most_kept=4, most_megabytes=100 / (1 << 20))
    with tempfile.TemporaryDirectory() as store:
        quarantine = Quarantine(Path(store))
        for path, content in versions:
            for _ in range(2):
                quarantine.keep(path, Copy(FILE, content), "breach")
            quarantine.save(limits)
        again = Quarantine(Path(store))
        held = [(item.path, again.copy_of(item).content) for item in again.index.items]
        assert set(held) <= set(versions)
        assert len(held) + sum(again.index.dropped.values()) == len(versions)
        assert len(held) <= 4 and sum(file.stat().st_size for file in again.folder.glob("?" * 64)) <= 100


def test_a_folder_in_a_files_place_is_kept_file_by_file(tmp_path):
    (tmp_path / "CLAUDE.md/deep").mkdir(parents=True)
    (tmp_path / "CLAUDE.md/deep/notes").write_text("work")
    parked = []
    Disk(tmp_path, tmp_path / "yard").restore("CLAUDE.md", Copy(FILE, b"golden"), parked)
    quarantine = Quarantine(tmp_path)
    (item,) = quarantine.keep_parked("CLAUDE.md", parked[0], "breach", VaultLimits())
    assert (item.path, quarantine.copy_of(item).content) == ("CLAUDE.md/deep/notes", b"work")
    assert (tmp_path / "CLAUDE.md").read_bytes() == b"golden"


@pytest.mark.parametrize(
    ("text", "cause"), [('{"version": 2}', "newer"), ("{", "damaged"), ("[]", "damaged")]
)
def test_an_index_that_cannot_be_read_is_refused(tmp_path, text, cause):
    (tmp_path / "quarantine").mkdir()
    (tmp_path / "quarantine/index.json").write_text(text)
    with pytest.raises(RaebyesError, match=cause):
        Quarantine(tmp_path)
