"""The terminal app: a conversation with the agent, drawn from its events."""

from __future__ import annotations

from raebyes import account
from raebyes_agent import plain
from raebyes_agent.terminal.app import Conversation
from raebyes_agent.terminal.driver import Opener


def run(opener: Opener) -> int:
    app = Conversation(opener)
    try:
        app.run()
    finally:
        session = app.driver.close()
    if app.return_value:
        raise app.return_value
    # The app's screen is gone, so this is what stays in the scrollback.
    if session and session.run.changed.files:
        print(
            account.plain(
                [*account.report_lines(session.run.report), *plain.whereabouts(session.run.facts())]
            )
        )
    return app.return_code or 0
