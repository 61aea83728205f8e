"""Hands a task to the local agent. Its server is the person's choice, and never an argument."""

from __future__ import annotations

import os

from raebyes import account
from raebyes.client import Client
from raebyes.link import RaebyesError
from raebyes_agent import plain
from raebyes_agent.errand import Errand
from raebyes_agent.events import Called, Event, Moved, Progress
from raebyes_agent.models import connect
from raebyes_agent.parking import MOST_CHARACTERS, clipped
from raebyes_agent.runs import Run
from raebyes_agent.session import Session


def delegate(client: Client, task: str, keep: bool) -> tuple[str, dict[str, object]]:
    def tell(event: Event) -> None:
        if isinstance(event, Called):
            client.progress(plain.call_line(event))
        elif isinstance(event, Moved | Progress):
            client.progress(event.phase if isinstance(event, Moved) else event.text)

    require_closed_breaker(client)
    model = connect(os.environ.get("RAEBYES_BASE_URL"), os.environ.get("RAEBYES_MODEL"))
    errand = Errand(lambda: Session(client.root, model, on_event=tell))
    client.when_interrupted(errand.interrupt)
    run = errand.run(task)
    if keep and run.keepable and run.pending() and not errand.interrupted:
        try:
            run.apply()
        except RaebyesError as error:
            raise RaebyesError(f"{run.id} is {run.report.verdict}, and not applied: {error}") from error
    return described(run)


def require_closed_breaker(client: Client) -> None:
    if client.status().breaker == "OPEN":
        raise RaebyesError("The breaker is open, so no file may be changed. Concede, or wait for the person.")


def described(run: Run) -> tuple[str, dict[str, object]]:
    facts = run.facts() | {"diff": clipped(run.diff(), MOST_CHARACTERS)}
    lines = [*plain.conclusion(facts), *account.report_lines(run.report), *plain.whereabouts(facts)]
    return account.plain(lines), facts
