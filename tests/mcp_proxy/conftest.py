import pytest

from mcp_proxy.lines import Lines


@pytest.fixture
def connect():
    """Starts `raebyes-mcp` in a project, before a server if one is given, and ends it afterwards."""
    made = []

    def start(project, *server, cwd=None, program=("raebyes-mcp",), stderr=None):
        argv = [*program, *(["--", *server] if server else [])]
        made.append(Lines(argv, cwd or project.root, project.env, stderr))
        return made[-1]

    yield start
    for each in made:
        each.close()


@pytest.fixture
def plain(new_project):
    """A repository in which RAEBYES has not been set up."""
    return new_project()
