"""The commands of the hubs."""

import typer

app = typer.Typer()
