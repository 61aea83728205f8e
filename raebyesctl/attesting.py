"""`raebyes attest`, and what `raebyes verify` does with an attestation."""

from pathlib import Path
from typing import Annotated

import typer

from raebyes import account, launch
from raebyes.client import Client
from raebyes.grades import Grade
from raebyes.link import RaebyesError
from raebyesctl import judging, terminal
from raebyesctl.judging import Approve, Conf, Head, Network, Patch, Timeout, option
from raebyesctl.options import Json
from raebyesctl.outputs import require_room
from raebyesctl.terminal import EXIT_CODES

app = typer.Typer()


@app.command()
def attest(
    base: Annotated[
        str | None, option("--base", "REV", "Judge against this. [default: ask the daemon]")
    ] = None,
    patch: Patch = None,
    head: Head = None,
    conf: Conf = None,
    approve: Approve = None,
    network: Network = False,
    timeout: Timeout = None,
    key: Annotated[Path | None, option("--key", "FILE", "A private key. [default: your own]")] = None,
    output: Annotated[
        Path | None, option("--output", "FILE", "Write it here, and not to stdout.", "-o")
    ] = None,
    as_json: Json = False,
) -> int:
    """Sign a verdict, for `raebyes verify` to check anywhere.

    Exits 2 if blocked, 3 if unverified.
    """
    from raebyesd.attestation import envelope, keys, statement

    if not base and (patch or head or conf or approve or network or timeout):
        raise RaebyesError("The options of `judge` go with --base.")
    require_room(output, key or keys.own(), patch, conf)
    if not base and not launch.answers(Client().root):
        raise RaebyesError("No daemon is running whose verdict could be signed. --base REV judges afresh.")
    if not key:
        keys.make_own()
    signer = keys.private(key or keys.own())
    if base:
        grade = judging.graded(base, patch, head, conf, approve, network, timeout, hide=[key or keys.own()])
    else:
        with terminal.progress() as step:
            grade = Grade.from_json(Client(on_progress=step).request("grade"))
    if grade.verdict == "unchanged" or not grade.tree_hash:
        hint = " Name an earlier commit with --base." if grade.tree_hash else ""
        raise RaebyesError(f"There is no verdict to sign. {grade.summary}{hint}")
    sealed = envelope.sealed(statement.rendered(grade, "judge" if base else "daemon"), signer).decode()
    if output:
        output.write_text(f"{sealed}\n")
    if as_json or not output:
        typer.echo(sealed)
    terminal.show(account.report_lines(grade), err=True)
    if not key:
        terminal.say(f"The public key is {keys.own_public()}.", err=True)
    return EXIT_CODES.get(grade.verdict, 0)


def verify(file: Path, key: Path | None, head: str | None, as_json: bool) -> int:
    import msgspec

    from raebyesd.attestation import checking, envelope, keys

    if not key and not keys.own_public().exists():
        raise RaebyesError("Give the signer's public key with --key.")
    try:
        stated = checking.checked(file, key or keys.own_public(), Path(Client().root), head)
    except envelope.Rejected as error:
        terminal.conclude(f"The attestation does not hold. {error}", as_json, intact=False)
        return EXIT_CODES["blocked"]
    said = stated.predicate
    [base] = said.base.values()
    message = f"The attestation holds: on {said.time}, this tree was {said.verdict} against {base[:12]}."
    terminal.conclude(message, as_json, intact=True, tree_hash=stated.tree_hash, **msgspec.to_builtins(said))
    if not as_json:
        for check in said.checks:
            terminal.say(f"  {check.command}: {check.tally}; confinement: {check.confinement}")
        terminal.show(account.finding_lines(said.findings, remedies=False))
        terminal.show([("review", "Approved:")] if said.approvals else [])
        terminal.show(account.finding_lines(said.approvals, remedies=False))
    return EXIT_CODES.get(said.verdict, 0)
