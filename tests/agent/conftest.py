import contextlib

import pytest

from canned_server import CannedServer
from raebyes_agent import events
from raebyes_agent.models import connect
from raebyes_agent.session import Session
from raebyes_agent.settings import Settings


@pytest.fixture
def server():
    with CannedServer() as running:
        yield running


@pytest.fixture
def project(new_project, tmp_path, monkeypatch):
    """A repository with a failing test, in which `init` has never run."""
    made = new_project()
    made.plant_bug()
    made.commit()
    (tmp_path / "tmp").mkdir()
    made.env["TMPDIR"] = str(tmp_path / "tmp")
    for name, value in made.env.items():
        monkeypatch.setenv(name, value)
    return made


class Talk:
    def __init__(self, session, server, heard):
        self.session, self.server, self.heard = session, server, heard

    def turn(self, *answers, task="Fix the failing test."):
        self.heard.clear()
        self.server.answers[:] = answers
        return self.session.send(task)

    def of(self, kind):
        return [each for each in self.heard if isinstance(each, kind)]

    @property
    def results(self):
        return [(each.outcome, each.text) for each in self.of(events.Returned)]

    @property
    def gates(self):
        return [each.gate for each in self.of(events.Told)]


@pytest.fixture
def talk(project, server):
    with contextlib.ExitStack() as stack:

        def start(context=None, approve=lambda _: False, resume="", **settings):
            heard, model = [], connect(server.url, "scripted", context=context)
            options = {"on_event": heard.append, "approve": approve, "resume": resume}
            session = stack.enter_context(Session(project.root, model, Settings(**settings), **options))
            return Talk(session, server, heard)

        yield start
