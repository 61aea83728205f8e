"""The commands of the ledger."""

import typer

app = typer.Typer()
