"""`immunize`, `decision` and `verify` with real git and no daemon."""

import json

import pytest

from raebyesd.ledger import chain

FILE = chain.ANTIBODIES.path


@pytest.fixture
def repo(new_project):
    project = new_project({".raebyes/raebyes.conf": "version = 1\n"})
    project.commit()
    return project


def records(project):
    return chain.parse(chain.ANTIBODIES, (project.root / FILE).read_bytes()).records


def listed(project):
    return [(each.id, each.text) for each in records(project)]


def fault(project):
    done = project.raebyes("verify", "--json")
    result = json.loads(done.stdout)
    assert done.returncode == (0 if result["intact"] else 2)
    return result["antibodies"]["fault"]


def add(project, *texts):
    for text in texts:
        project.must("immunize", text)


def test_a_record_is_written_once_and_listed(repo):
    repo.write("src/a b.py", "")
    for said in ("Recorded ABY-0001", "ABY-0001 says that already"):
        assert said in repo.raebyes("immunize", "Floats\x1b[2J", "drift", "--in", "a b.py", cwd="src").stdout
    assert repo.must("immunize").stdout.startswith("ABY-0001 Floats\\x1b[2J drift (in src/a b.py;")
    assert "intact, with 1 record" in repo.must("verify").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["immunize", "--pattern", "x"], "in words"),
        (["immunize", "No", "--in", "../elsewhere"], "not in the workspace"),
        (["decision", "No", "--forbid-pattern", "("], "not a regular expression"),
        (["decision", "No", "--forbid-path", "!a"], "names no path"),
        (["decision", "No", "--forbid-import", "a-b"], "not a module's name"),
        (["decision", "No", "--supersedes", "DEC-0001"], "the person's command"),
    ],
)
def test_bad_input_writes_nothing(repo, arguments, cause):
    done = repo.raebyes(*arguments)
    assert (done.returncode, repo.git("status", "--short")) == (1, "")
    assert cause in done.stderr


def test_the_store_remembers_a_tail_that_was_never_committed(repo):
    add(repo, "a", "b")
    whole = listed(repo)
    repo.write(FILE, chain.render(records(repo)[:1]))
    assert fault(repo) == {
        "link": "ABY-0002",
        "message": "ABY-0002 is missing: the tail is cut off, but the store has it.",
    }
    repo.must("verify", "--mend")
    assert listed(repo) == whole


def test_a_clone_finds_a_cut_in_the_history(repo, new_project):
    add(repo, "a", "b")
    repo.commit()
    repo.write(FILE, chain.render(records(repo)[:1]))
    repo.commit()
    clone = new_project(None, "clone")
    repo.git("clone", "-q", ".", str(clone.root))
    assert fault(clone)["link"] == "ABY-0002"
    (clone.root / FILE).unlink()
    assert fault(clone)["link"] == "ABY-0001"


def test_an_altered_file_takes_no_record_until_it_is_mended(repo):
    add(repo, "first", "second")
    repo.edit(FILE, "first", "forged")
    assert "ABY-0001 was altered" in repo.raebyes("immunize", "third").stderr
    [message] = json.loads(repo.must("verify", "--mend", "--json").stdout)["mended"]
    assert listed(repo) == [("ABY-0001", "first"), ("ABY-0002", "second")]
    assert "forged" in repo.read(message.partition("The old file is ")[2].removesuffix("."))


def test_what_lies_on_another_branch_or_in_a_stash_is_not_missed(repo):
    add(repo, "a")
    repo.commit()
    add(repo, "b")
    repo.git("stash")
    assert fault(repo) is None
    repo.git("stash", "pop")
    repo.git("switch", "-qc", "side")
    repo.commit()
    repo.git("switch", "-q", "main")
    assert fault(repo) is None


def test_a_deleted_branch_takes_its_records_along(repo):
    repo.git("switch", "-qc", "side")
    add(repo, "a")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("branch", "-D", "side")
    assert fault(repo) is None


def diverge(project, shared=()):
    add(project, *shared)
    project.git("add", "-A")
    project.git("commit", "-qm", "Base", "--allow-empty")
    for branch, texts in (("side", ["theirs", "both"]), ("trunk", ["ours", "both"])):
        project.git("switch", "-qc", branch, "main")
        add(project, *texts)
        project.commit()


@pytest.mark.parametrize("shared", [[], ["base"]])
def test_one_command_mends_a_merge(repo, shared):
    diverge(repo, shared)
    assert repo.run("git", "merge", "side").returncode == 1
    assert "merge conflict" in fault(repo)["message"]
    said = repo.must("verify", "--mend").stdout
    repo.commit()
    assert f"ABY-000{len(shared) + 1} is now ABY-000{len(shared) + 3}" in said
    assert [text for _, text in listed(repo)] == [*shared, "ours", "both", "theirs"]
    assert fault(repo) is None


def test_a_rebase_is_mended_alike(repo):
    diverge(repo)
    assert repo.run("git", "rebase", "side").returncode == 1
    repo.must("verify", "--mend")
    repo.git("add", "-A")
    repo.git("-c", "core.editor=true", "rebase", "--continue")
    assert [text for _, text in listed(repo)] == ["theirs", "both", "ours"]
    assert fault(repo) is None


def test_a_merge_that_dropped_one_side_is_found(repo):
    diverge(repo)
    repo.git("merge", "-qs", "ours", "-m", "Merge", "side")
    assert "git's history" in fault(repo)["message"]
    repo.must("verify", "--mend")
    assert [text for _, text in listed(repo)] == ["ours", "both", "theirs"]


def test_only_the_person_mends_a_retirement_in(repo):
    add(repo, "a")
    repo.commit()
    kept = repo.read(FILE)
    assert repo.as_person("immunize", "It was wrong", "--supersedes", "ABY-0001").returncode == 0
    repo.commit()
    repo.write(FILE, kept)
    assert "The person must run this" in repo.raebyes("verify", "--mend").stderr
    assert repo.as_person("verify", "--mend").returncode == 0
    assert "retired it" in repo.must("immunize", "a").stdout
