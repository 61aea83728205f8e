"""How to start each real client but Claude Code, and how its model spells a tool call."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from clients import offline
from clients.scripted_model import URL, Step
from support import Project


@dataclass(frozen=True)
class Client:
    argv: Sequence[str]
    env: Mapping[str, str]
    # In the home folder. ROOT stands for the project's.
    files: Mapping[str, str]
    shell: Callable[[str], Step]
    read: Callable[[Path], Step]
    edit: Callable[[Path, str, str], Step]
    # A Python script that is given the client's command, and runs it.
    driver: Path | None = None

    def run(self, project: Project, script: Sequence[Step]) -> offline.Run:
        for path, content in self.files.items():
            file = Path(project.env["HOME"], path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content.replace("ROOT", str(project.root.resolve())))
        return offline.run(project.root, script, self.argv, {**project.env, **self.env}, driver=self.driver)


def call(name: str, /, **given: object) -> Step:
    return {"name": name, "input": {key: str(each) for key, each in given.items()}}


def patch(path: Path, old: str, new: str) -> str:
    """Of whole lines."""
    lines = [*(f"-{each}" for each in old.splitlines()), *(f"+{each}" for each in new.splitlines())]
    return "\n".join(["*** Begin Patch", f"*** Update File: {path}", "@@", *lines, "*** End Patch"])


CODEX = Client(
    argv=["codex", "exec", "Fix the bug.", "-s", "workspace-write", "--dangerously-bypass-hook-trust"],
    env={"DUMMY_KEY": "dummy"},
    files={
        ".codex/config.toml": f"""\
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {{plugins = false, apps = false}}
projects."ROOT".trust_level = "trusted"

[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "DUMMY_KEY"
wire_api = "responses"
"""
    },
    shell=lambda line: call("exec_command", cmd=line),
    read=lambda path: call("exec_command", cmd=f"sed -n 1,200p '{path}'"),
    edit=lambda path, old, new: {"name": "apply_patch", "input": patch(path, old, new)},
)

GEMINI = Client(
    argv=["gemini", "-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-p", "Fix the bug."],
    env={
        "GOOGLE_GEMINI_BASE_URL": URL,
        "GEMINI_API_KEY": "dummy",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    },
    files={
        ".gemini/settings.json": json.dumps(
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False},
                "general": {"enableAutoUpdate": False},
            }
        )
    },
    shell=lambda line: call("run_shell_command", command=line),
    read=lambda path: call("read_file", file_path=path),
    edit=lambda path, old, new: call(
        "replace", file_path=path, old_string=old, new_string=new, instruction="x"
    ),
)

COPILOT = Client(
    argv=["copilot", "--allow-all-tools", "-p", "Fix the bug."],
    env={
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "gpt-4.1",
    },
    files={".copilot/config.json": json.dumps({"trustedFolders": ["ROOT"]})},
    shell=lambda line: call("bash", command=line, description="x"),
    read=lambda path: call("view", path=path),
    edit=lambda path, old, new: call("edit", path=path, old_str=old, new_str=new),
)

_PROVIDER = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"}}
OPENCODE = Client(
    argv=["opencode", "run", "Fix the bug."],
    env={
        **{f"OPENCODE_DISABLE_{each}": "1" for each in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")},
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "npm_config_offline": "true",
    },
    files={
        ".config/opencode/opencode.json": json.dumps(
            {"model": "s/m", "provider": {"s": _PROVIDER | {"models": {"m": {}}}}}
        )
    },
    shell=lambda line: call("bash", command=line, description="x"),
    read=lambda path: call("read", filePath=path),
    edit=lambda path, old, new: call("edit", filePath=path, oldString=old, newString=new),
)

CLIENTS = {"codex": CODEX, "gemini-cli": GEMINI, "copilot-cli": COPILOT, "opencode": OPENCODE}
