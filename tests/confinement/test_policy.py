"""Policies as data, and what is said of a denial."""

import random
from pathlib import Path

import pytest

from raebyes.link import RaebyesError
from raebyesd.conf import CONF, parse_conf
from raebyesd.confinement import denials, seatbelt
from raebyesd.confinement.policy import TOP, Policy
from raebyesd.setup import installing
from raebyesd.setup.draft import Draft


def random_path(dice):
    return TOP.joinpath(*dice.choices("ab", k=dice.randint(1, 5)))


def test_fences_over_a_list_of_writable_folders_give_just_the_policy():
    dice = random.Random(8)
    for _ in range(200):
        places = {random_path(dice): dice.choice(["write", "read", "hidden"]) for _ in range(6)}
        policy = Policy(places={TOP: dice.choice(["write", "read"])} | places)
        for path in (random_path(dice) for _ in range(12)):
            line = [path, *path.parents]
            mounted = next((policy.fences[each] for each in line if each in policy.fences), "write")
            listed = any(policy.places.get(each) == "write" for each in line)
            given = "read" if mounted == "write" and not listed else mounted
            assert given == policy.access(path), (policy, path)


def test_a_seatbelt_profile_puts_inner_places_last_and_holds_no_path():
    odd = Path('/tmp/a") (allow default')
    policy = Policy(places={odd / "store": "hidden", Path("/tmp"): "write", TOP: "read"}, network="closed")
    _, _, profile, *parameters, _ = seatbelt.cell(policy).prefix
    assert parameters == ["-DP0=/", "-DP1=/tmp", f"-DP2={odd}/store", f"-DP3={odd}"]
    assert [line for line in profile.splitlines() if "file-write" in line] == [
        '(deny file-write* (subpath (param "P0")))',
        '(allow file-write* (subpath (param "P1")))',
        '(deny file-write* (subpath (param "P2")))',
        '(deny file-write-unlink (literal (param "P3")))',
    ]
    assert '(deny file-read-data (subpath (param "P2")))' in profile and "(remote ip)" in profile
    assert "tmp" not in profile and profile.count("(") == profile.count(")")


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("PermissionError: [Errno 13] Permission denied: '{}/my data/a.db'", "my data"),
        ("Error: EROFS: read-only file system, mkdir '{}/data'", "data"),
        ("    shop_test.go:12: open {}/data/a.txt: permission denied", "data"),
        ("error: failed to create directory `{}/target`\n\nCaused by:\n  Permission denied", "target"),
        ("/usr/bin/mkdir: cannot create directory \u2018{}/a b\u2019: Permission denied", "a b"),
        ("PermissionError: [Errno 13] Permission denied: '{}/shop/locked'", None),
        ("FileNotFoundError: [Errno 2] No such file or directory: '{}/data'", None),
        ("sh: 1: /bin/sh: Permission denied", None),
        ("Permission denied: '/a\0b' \udcff " + "'/" * 9000, None),
    ],
    ids=range(9),
)
def test_a_denial_is_known_in_each_languages_words(tmp_path, text, place):
    policy = Policy(places={TOP: "read", tmp_path / "shop": "write"})
    said = denials.certain(text.format(tmp_path), policy, tmp_path / "shop", tmp_path / "shop")
    assert f'add "{tmp_path}/{place}" to `write`' in said if place else not said


def test_a_denial_in_the_repository_is_named_from_its_root(tmp_path):
    policy = Policy(places={TOP: "read", tmp_path: "write", tmp_path / ".git/config": "read"})
    text = "error: could not write config file .git/config: Device or resource busy"
    assert 'add ".git/config" to `write`' in denials.certain(text, policy, tmp_path, tmp_path)


CHECKS = b"""
[[check]]
name = "a"
command = "a"
runner = "command"
[[check]]
name = "b"
command = "b"
runner = "command"
confinement = { network = "open" }
[confinement]
network = "closed"
write = ["~/x"]
"""


def test_a_checks_own_table_goes_over_the_confs():
    conf = parse_conf(CHECKS)
    given = [(each.confinement.network, each.confinement.write) for each in conf.checks]
    assert given == [("closed", ("~/x",)), ("open", ("~/x",))]
    assert {each.confinement.network for each in conf.with_network("closed").checks} == {"closed"}


@pytest.mark.parametrize("line", ['network = "off"', 'write = "~/x"', 'hide = [""]', "most_processes = 0"])
def test_a_bad_value_is_named(line):
    with pytest.raises(RaebyesError, match=line.split()[0]):
        parse_conf(f"[confinement]\n{line}".encode())


@pytest.mark.parametrize(
    ("clients", "files", "network", "notes"),
    [
        (["codex"], {}, "closed", 1),
        (["codex", "claude-code"], {}, "open", 1),
        (["claude-code"], {}, "open", 0),
        (
            ["codex"],
            {"../home/.codex/config.toml": "sandbox_workspace_write.network_access = true"},
            "open",
            0,
        ),
        (["codex"], {CONF: "version = 1\n"}, "open", 0),
    ],
)
def test_init_closes_the_network_for_a_client_that_has_none(
    new_project, monkeypatch, clients, files, network, notes
):
    project = new_project(files)
    monkeypatch.setenv("HOME", project.env["HOME"])
    monkeypatch.delenv("CODEX_HOME", raising=False)
    draft = installing.plan(project.root, clients)
    installing.carry_out(draft)
    assert parse_conf(Draft(project.root).read(CONF)).confinement.network == network
    assert sum("no network" in note for note in draft.notes) == notes
