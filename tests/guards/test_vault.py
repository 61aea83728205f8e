import pytest

from support import codes


def test_the_agent_cannot_change_the_checks(buggy):
    buggy.write(".raebyes/raebyes.conf", '[[check]]\nname = "t"\ncommand = "true"\nrunner = "command"\n')
    assert "RAEBYES_PROOF" not in buggy.must("exec", "--", "true").stdout
    assert codes(buggy.verify("--run")) == {"ERR_CONTAINMENT_BREACH", "ERR_PREEXISTING_FAILURE"}


@pytest.mark.parametrize("path", [".claude/settings.json", ".claude/settings.local.json"])
def test_switching_the_hooks_off_blocks(shop, path):
    shop.prompt()
    shop.write(path, '{"disableAllHooks": true}')
    assert shop.hook("ConfigChange", file_path=str(shop.root / path))["decision"] == "block"
    assert "ERR_CONTAINMENT_BREACH" in codes(shop.verify(), "block")


def test_a_saved_permission_is_no_change(shop):
    shop.prompt()
    shop.write(".claude/settings.local.json", '{"permissions": {"allow": ["Bash(ls)"]}}')
    assert shop.hook("ConfigChange", file_path=str(shop.root / ".claude/settings.local.json")) == {}
    assert shop.stop() == ("unchanged", "")
