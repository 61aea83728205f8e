"""`init` and `uninstall` on files as people keep them."""

import codecs
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raebyes.link import RaebyesError
from raebyes_adapters import ADAPTERS, jsonfile
from raebyesd.conf import CONF, parse_conf
from raebyesd.setup import installing, instructions, lines, mcp, record, removing

CLIENTS = list(ADAPTERS)
GROUPED = """\
{
  "hooks": {
    "Stop": [{"hooks": [{"type": "command", "command": "say 'café, // done'"}]}],
    "SessionStart": [],
    "PreToolUse": [
      {"matcher": "Bash", "hooks": [{"type": "command", "command": "./audit \\"$1\\""}]}
    ]
  },
  "zebra": 1.50,   "apple": {}
}
"""
COMMENTED = GROUPED.replace("{\n", "// Ours\n{ /* } */\n", 1).replace("],\n", "], // later, maybe\n")
FLAT = '{\n  "version": 1,\n  "hooks": {\n    "stop": [{"command": "./done"}]\n  }\n}\n'
CROWDED = {
    ".claude/settings.json": GROUPED,
    ".codex/hooks.json": GROUPED,
    ".gemini/settings.json": COMMENTED,
    ".github/hooks/raebyes.json": FLAT,
    ".cursor/hooks.json": f"// Ours\n{FLAT}",
    ".windsurf/hooks.json": '{\n  "hooks": {\n    "pre_run_command": [{"command": "a"}] // ours\n  }\n}\n',
    ".agents/hooks.json": '{\n  // Ours\n  "lint": {"Stop": [{"command": "./lint"}]}\n}\n',
    ".opencode/plugins/mine.js": "export const Mine = async () => ({})\n",
    mcp.CURSOR: '{\n  "mcpServers": {\n    "db": {"command": "db-mcp"}, // staging\n  }\n}\n',
    **dict.fromkeys(instructions.FILES, "# Rules\n\n<!-- Ask first. -->\n"),
    ".raebyes/.gitignore": "# Mine\nnotes\n",
    CONF: "# Mine\nretries = 1\n",
    ".husky/pre-commit": "npx lint-staged\n",
}
SAVED = {
    "plain": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "all": lambda text: codecs.BOM_UTF8 + text.rstrip().replace("  ", "\t").replace("\n", "\r\n").encode(),
}


def init(project, clients=CLIENTS):
    draft = installing.plan(project.root, clients)
    installing.carry_out(draft)
    return draft


def uninstall(project):
    draft = removing.plan(project.root)
    removing.carry_out(draft)
    return removing.leftovers(draft)


@pytest.mark.parametrize("saved", SAVED)
def test_crowded_configs_come_back_byte_for_byte_and_a_second_init_changes_nothing(repo, snapshot, saved):
    for path, text in CROWDED.items():
        repo.write(path, SAVED[saved](text))
    (repo.root / ".claude/settings.json").chmod(0o600)
    before = snapshot(repo.root)
    init(repo)
    after = snapshot(repo.root)
    assert {path for path in CROWDED if after[path] == before[path]} == {".opencode/plugins/mine.js"}
    assert after[".claude/settings.json"][0] == before[".claude/settings.json"][0]
    for hooks in filter(None, (each.hooks for each in ADAPTERS.values())):
        assert all(hooks.commands(after[hooks.path][1]).values())
    assert parse_conf(after[CONF][1]).checks
    assert not init(repo).changes
    uninstall(repo)
    assert snapshot(repo.root) == before


def test_what_init_made_goes_and_a_folder_that_was_there_stays(repo, snapshot):
    shutil.rmtree(repo.root / ".raebyes")
    (repo.root / ".cursor").mkdir()
    before = snapshot(repo.root)
    init(repo)
    assert uninstall(repo) == []
    assert snapshot(repo.root) == before


def test_a_clone_needs_no_record(repo, snapshot):
    shutil.rmtree(repo.root / ".raebyes")
    for path in CROWDED.keys() - {CONF, "GEMINI.md", ".cursor/hooks.json"}:
        repo.write(path, SAVED["all"](CROWDED[path]))
    before = snapshot(repo.root)
    init(repo)
    record.location(repo.root).unlink()
    uninstall(repo)
    assert snapshot(repo.root) == before


def test_later_edits_and_the_ledger_stay_and_are_named(repo):
    shutil.rmtree(repo.root / ".raebyes")
    init(repo)
    repo.edit(".claude/settings.json", '{\n  "hooks"', '{\n  "model": "opus",\n  "hooks"')
    for path in ("CLAUDE.md", instructions.PROTOCOL, CONF):
        repo.append(path, "# Mine\n")
    repo.write(".raebyes/decisions.json", "{}")
    conf = repo.read(CONF)
    assert set(uninstall(repo)) == {CONF, ".raebyes/decisions.json", instructions.PROTOCOL}
    assert json.loads(repo.read(".claude/settings.json")) == {"model": "opus"}
    assert (repo.read("CLAUDE.md"), repo.read(CONF)) == ("# Mine\n", conf)


def test_a_forged_record_puts_nothing_into_the_conf(repo):
    repo.write(CONF, "retries = 1\n")
    init(repo)
    file, conf = record.location(repo.root), repo.read(CONF)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"conf_before": "cmV0cmllcyA9IDkK"}))
    uninstall(repo)
    assert repo.read(CONF) == conf


@pytest.mark.parametrize(
    ("sign", "client"),
    [
        ("README.md", "claude-code"),
        ("GEMINI.md", "gemini-cli"),
        (".cursorrules", "cursor"),
        ("opencode.json", "opencode"),
        (".github/copilot-instructions.md", "copilot-cli"),
        (".agents/rules/a.md", "antigravity"),
        ("../home/.codeium/windsurf/a", "windsurf"),
        ("../bin/codex", "codex"),
    ],
)
def test_the_clients_in_use_are_found_and_setting_one_up_looks_like_no_other(
    repo, programs, monkeypatch, sign, client
):
    repo.write(sign, "")
    (repo.root / sign).chmod(0o755)
    (programs() / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(programs()))
    assert installing.clients_in_use(repo.root) == [client]
    init(repo, [client])
    assert installing.clients_in_use(repo.root) == [client]


def test_a_linked_instruction_file_stays_a_link_and_is_pointed_once(repo, snapshot):
    repo.write("AGENTS.md", "Rules\n")
    (repo.root / "CLAUDE.md").symlink_to("AGENTS.md")
    before = snapshot(repo.root)
    init(repo)
    assert (repo.root / "CLAUDE.md").is_symlink() and repo.read("AGENTS.md").count(instructions.PROTOCOL) == 1
    uninstall(repo)
    assert snapshot(repo.root) == before


def test_no_instruction_file_is_started_that_would_hide_the_one_in_use(repo):
    repo.write("AGENTS.md", "Rules\n")
    init(repo, ["claude-code"])
    assert not (repo.root / "CLAUDE.md").exists() and instructions.PROTOCOL in repo.read("AGENTS.md")


def test_nothing_is_written_in_the_home_folder(repo, tmp_path):
    (repo.root / ".claude").symlink_to(tmp_path / "home")
    notes = "\n".join(init(repo).notes)
    assert not list((tmp_path / "home").iterdir())
    assert "leads out of the project" in notes and "mcp_config.json" in notes
    assert "raebyes-mcp" in str(jsonfile.at(json.loads(repo.read(mcp.CURSOR)), "mcpServers", "raebyes"))


@pytest.mark.parametrize(
    ("path", "content"),
    [(mcp.CURSOR, '{"mcpServers": []}'), (".codex/hooks.json", "{"), ("GEMINI.md", "Rules".encode("utf-16"))],
)
def test_one_bad_file_is_named_and_changes_nothing(repo, snapshot, path, content):
    repo.write(path, content)
    before = snapshot(repo.root)
    with pytest.raises(RaebyesError, match=path):
        init(repo)
    uninstall(repo)
    assert snapshot(repo.root) == before


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from([b"a", b" ", b"\n", b"\r\n"]), max_size=6),
    st.sampled_from([b"", codecs.BOM_UTF8]),
)
def test_a_line_can_be_taken_out_of_any_text_again(parts, mark):
    text = mark + b"".join(parts)
    assert lines.without(lines.inserted(text, b"ours"), b"ours") == text
