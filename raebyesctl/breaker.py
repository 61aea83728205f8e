"""The commands of the breaker."""

import typer

from raebyesctl import everyday, terminal
from raebyesctl.options import Json

app = typer.Typer()


@app.command()
def reset(as_json: Json = False) -> None:
    """Close the breaker, so that the agent may edit and run again."""
    terminal.require_person("reset")
    client = everyday.awake()
    status = client.status()
    terminal.say(f"The breaker is {status.breaker}. {status.breaker_cause}".rstrip(), err=True)
    terminal.confirm("Reset it?")
    terminal.conclude("The breaker is closed.", as_json, was=client.request("reset"))
