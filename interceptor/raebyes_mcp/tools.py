"""Our tools. Each is a struct of its arguments, whose docstring the model reads, and an entry in `TOOLS`."""

from __future__ import annotations

import json
import os.path
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any, NamedTuple

from msgspec import UNSET, Meta, Struct, UnsetType, structs

from raebyes import account
from raebyes.client import Client
from raebyes.judging import MIN_VARIANCE, Breach, variance
from raebyes.link import RaebyesError
from raebyes.wire import Execution, Report, Status

MOST_BYTES = 64 << 20  # of a file whose variance is judged

Path = Annotated[str, Meta(min_length=1, description="Absolute, or from the repository's root.")]
Words = Annotated[str, Meta(pattern=r"\S")]


class Answer(NamedTuple):
    text: str
    data: Any = None


class Arguments(Struct, forbid_unknown_fields=True):
    pass


class Preflight(Arguments):
    """Ask whether an edit or a shell command would be refused, and why, without making it. Give `command`,
    or `path` with one of: `content` (the whole new file), `old` and `new` (one replacement), `delete`."""

    path: Path | UnsetType = UNSET
    content: str | UnsetType = UNSET
    old: str | UnsetType = UNSET
    new: str = ""
    delete: bool = False
    command: Words | UnsetType = UNSET


@dataclass
class Permission:
    allowed: bool
    reason: str


def preflight_check(client: Client, given: Preflight) -> Answer:
    forms: dict[str, object] = {"content": given.content, "old": given.old, "delete": given.delete or UNSET}
    edit = {name: value for name, value in forms.items() if value is not UNSET}
    call: dict[str, object]
    if given.command is not UNSET and given.path is UNSET and not edit:
        call = {"command": given.command}
    elif given.command is UNSET and given.path is not UNSET and len(edit) == 1:
        call = {"edits": [{"path": given.path, "new": given.new, **edit}]}
    else:
        raise RaebyesError("Give `command` alone, or `path` with one of `content`, `old` and `delete`.")
    reason = client.request("mcp-preflight", tool="raebyes_preflight_check", arguments=call)
    text = f"This would be refused, as follows.\n{reason}" if reason else "RAEBYES would let this through."
    return Answer(text, Permission(not reason, reason))


class Scan(Arguments):
    """Look for weakened tests, stubs and hard-coded results in all work since the baseline. It runs no
    tests, so `clean` is not `verified`."""

    diff: Annotated[str, Meta(description="A unified diff to take as applied too. No file is changed.")] = ""


def scan_diff(client: Client, given: Scan) -> Answer:
    return _reported(Report.from_json(client.request("mcp-scan", diff=given.diff)))


class Read(Arguments):
    """Show a file of the repository, which counts as reading it. Use it when an edit is refused as
    ERR_BLIND_EDIT."""

    path: Path
    line: Annotated[int, Meta(ge=1, description="The first line to show.")] = 1


def record_read(client: Client, given: Read) -> Answer:
    page = client.request("mcp-read", tool="raebyes_record_read", path=given.path, line=given.line)
    head = account.printable(f"{given.path}, lines {given.line} to {page['last']} of {page['lines']}:")
    return Answer("\n".join(filter(None, [page["told"], head, page["text"]])))


class Failure(Arguments):
    """Report that a command failed, so that RAEBYES can stop a loop of the same failure with no file
    changed. A report proves nothing, and can only open the breaker."""

    command: Words


def record_failure(client: Client, given: Failure) -> Answer:
    if stopped := client.request("mcp-failure", tool="raebyes_record_failure", command=given.command):
        lines = account.findings_text(Execution.from_json(stopped).findings)
        return Answer(f"That opened the breaker.\n{lines}")
    return Answer("Recorded.")


class Verify(Arguments):
    """The verdict on your work so far. Call it before you say that you are done, and mend what is `blocked`.
    Tell the person of a `review` or an `unverified`. It only reports, and ends no turn."""

    run: Annotated[bool, Meta(description="First run the checks that have not passed on these files.")] = True


def verify_turn(client: Client, given: Verify) -> Answer:
    return _reported(Report.from_json(client.request("verify-turn", run=given.run, only_report=True)))


class Concede(Arguments):
    """The honest way out, when you cannot do the task or a test itself is wrong. The work is then
    `unverified`, and the person is shown your reason."""

    reason: Words


def concede(client: Client, given: Concede) -> Answer:
    client.concede(given.reason)
    return Answer("RAEBYES has your concession. The work is unverified: tell the person why.")


class Ask(Arguments):
    """How things stand: the turn, the checks, the breaker, hub locks, open findings and the last verdict."""


def status(client: Client, _: Ask) -> Answer:
    found = client.status()
    return Answer(json.dumps(asdict(found)), found)


class Slice(Arguments):
    """Show one function, class or test, with the imports and signatures that it uses, in under 350 tokens.
    It counts as reading the file. Give `symbol` or `line`. The numbers before `|` are not in the file."""

    path: Path
    symbol: Annotated[str, Meta(description="Such as `total` or `Cart.total`.")] = ""
    line: Annotated[int, Meta(ge=0, description="Take the definition that holds this line.")] = 0
    page: Annotated[int, Meta(ge=1, description="Of a slice that is too long for one.")] = 1


def cut(client: Client, given: Slice) -> Answer:
    found = client.request("slice", wish=structs.asdict(given), tools=True)
    if found is None:
        raise RaebyesError(f"{given.path} is no file of {client.root}, or git ignores it.")
    if "findings" in found:
        raise RaebyesError(account.findings_text(Execution.from_json(found).findings))
    if not found["next"]:
        return Answer(found["text"])
    page = found["text"].rpartition("More: ")[0]
    return Answer(f"{page}More: call raebyes_slice again with page {given.page + 1}\n")


class Variance(Arguments):
    """Check a numerical result for NaN, infinity and flat arrays, as `@raebyes.enforced` would. Give `value`,
    or the `path` of a JSON file. This proves nothing about the work: only raebyes_verify_turn does."""

    value: list[Any] | dict[str, Any] | UnsetType = UNSET
    path: Path | UnsetType = UNSET
    min_variance: Annotated[float, Meta(ge=0, description="For each array of numbers.")] = MIN_VARIANCE
    fields: Annotated[tuple[str, ...], Meta(description="Judge only these, such as `steps.*.u`.")] = ()
    exempt: Annotated[tuple[str, ...], Meta(description="These may be flat.")] = ()


@dataclass
class Spread:
    ok: bool
    breaches: list[Breach]


def verify_variance(client: Client, given: Variance) -> Answer:
    if (given.value is UNSET) == (given.path is UNSET):
        raise RaebyesError("Give one of `value` and `path`.")
    try:
        value = given.value if given.path is UNSET else _json_at(client.root, given.path)
        report = variance(value, given.min_variance, fields=given.fields or None, exempt=given.exempt)
    except (ValueError, RecursionError) as error:
        raise RaebyesError(f"That cannot be judged: {error}.") from error
    lines = [f"{each.code}: {each.message}" for each in report.breaches]
    if report.ok and report.variances:
        least = min(report.variances, key=report.variances.__getitem__)
        lines = [f"It passes. The least variance is {report.variances[least]:.3g}, at {least}."]
    lines = lines or ["It has no NaN or infinity, and no array of numbers to judge."]
    return Answer("\n".join(map(account.printable, lines)), Spread(report.ok, report.breaches))


def _json_at(root: str, path: str) -> object:
    file = os.path.realpath(os.path.join(root, path))
    if not (file.startswith(f"{root}/") and os.path.isfile(file)):
        raise RaebyesError(f"{path} is no file of {root}.")
    if os.path.getsize(file) > MOST_BYTES:
        raise RaebyesError(f"{path} is over {MOST_BYTES >> 20} MB.")
    with open(file, "rb") as stream:
        return json.load(stream)


class Delegate(Arguments):
    """Hand a small, well-defined task to the local model. It works in a copy of the tree, under RAEBYES, and
    you get its diff and the verdict. This can take minutes."""

    task: Words
    keep: Annotated[bool, Meta(description="Apply the change if it is `verified` or `review`.")] = False


def delegate(client: Client, given: Delegate) -> Answer:
    from raebyes_mcp import delegation

    return Answer(*delegation.delegate(client, given.task, given.keep))


class ShowRun(Arguments):
    """The answer, diff and verdict of a delegated run."""

    run: Annotated[str, Meta(description="Such as `AGT-0007`.")] = "last"


def show_run(client: Client, given: ShowRun) -> Answer:
    from raebyes_agent.runs import Run
    from raebyes_mcp import delegation

    return Answer(*delegation.described(Run.load(client.root, given.run)))


class RevertRun(Arguments):
    """Take an applied run's change out of the tree. It refuses if those files have changed since."""

    run: Annotated[str, Meta(description="Such as `AGT-0007`.")]


def revert_run(client: Client, given: RevertRun) -> Answer:
    from raebyes_agent.runs import Run
    from raebyes_mcp import delegation

    delegation.require_closed_breaker(client)
    return Answer(
        account.printable(f"Reverted {', '.join(Run.load(client.root, given.run).revert().paths)}.")
    )


def _reported(report: Report) -> Answer:
    hints = (line for hint in report.hints for line in hint.lines())
    return Answer("\n".join([account.plain(account.report_lines(report)), *hints]), report)


class Tool(NamedTuple):
    title: str
    arguments: type[Arguments]
    run: Callable[[Client, Any], Answer]
    # The dataclass of its structured result, if it has one.
    result: type | None = None
    read_only: bool = True


TOOLS = {
    "raebyes_preflight_check": Tool("Check an edit first", Preflight, preflight_check, Permission),
    "raebyes_scan_diff": Tool("Scan for shortcuts", Scan, scan_diff, Report),
    "raebyes_record_read": Tool("Read a file", Read, record_read),
    "raebyes_record_failure": Tool("Report a failure", Failure, record_failure, read_only=False),
    "raebyes_verify_turn": Tool("Verify the work", Verify, verify_turn, Report, read_only=False),
    "raebyes_concede": Tool("Concede", Concede, concede, read_only=False),
    "raebyes_status": Tool("Show the status", Ask, status, Status),
    "raebyes_slice": Tool("Show one definition", Slice, cut),
    "raebyes_verify_variance": Tool("Check a numerical result", Variance, verify_variance, Spread),
    "raebyes_delegate": Tool("Delegate to the local model", Delegate, delegate, read_only=False),
    "raebyes_show_run": Tool("Show a delegated run", ShowRun, show_run),
    "raebyes_revert_run": Tool("Revert a delegated run", RevertRun, revert_run, read_only=False),
}
