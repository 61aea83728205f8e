"""The commands of the breaker."""

import typer

app = typer.Typer()
