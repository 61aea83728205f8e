"""The commands of the vault."""

import typer

app = typer.Typer()
