import json
import subprocess
from pathlib import Path

import pytest

from agentfix.cli.repair import repair
from agentfix.errors import InputError
from agentfix.integrations.user_folder import diff, read_folder, write_patch
from agentfix.llm.model import Outage
from agentfix.repo.episodes import load_episode
from agentfix.sandbox import judge
from agentfix.sandbox.limits import SandboxError
from tests.llm.stand_in import completion
from tests.repo.kit import FIX, TASK, say, write_out

NAMES = """.env .git/config prod.env id_rsa deep/server.pem credentials.json secrets.py
    local.py deep/private/a.txt env/pyvenv.cfg api_key.txt"""
SECRETS = dict.fromkeys(NAMES.split(), b"marker") | {
    ".gitignore": b"local.py\r\n",
    "deep/.gitignore": b"/private/\n",
    "notes.txt": b"marker -----BEGIN OPENSSH PRIVATE KEY-----",
    "client.py": b"marker = 'sk-" + b"a1" * 20 + b"'",
}


@pytest.fixture
def folder(tmp_path):
    return write_out(TASK.files, tmp_path / "my project")


@pytest.fixture
def run(endpoint, folder, tmp_path):
    def run(*replies, **options):
        server = endpoint(*(completion(r) if isinstance(r, str) else r for r in replies))
        repair(folder, issue=TASK.spec, model="m", trace=tmp_path / "trace.json", **options)
        return server

    return run


def test_the_steps_and_a_diff_are_shown_and_nothing_changes(run, folder, capsys):
    run(say("edit", **FIX), say("submit"))
    out, err = capsys.readouterr()
    assert "1. edit letters.py" in err and "2. submit" in err
    assert read_folder(folder) == (TASK.files, [])
    subprocess.run(["git", "apply"], input=out.encode(), cwd=folder, check=True)
    assert "score >= minimum" in (folder / "letters.py").read_text()


def test_write_applies_the_patch_and_leaves_the_tests(run, folder, capsys):
    run(
        say("edit", **FIX),
        say("shell", command="rm -r tests"),
        say("submit"),
        write=True,
        json=True,
    )
    assert json.loads(capsys.readouterr().out)["fixed"]
    fixed = TASK.files["letters.py"].replace(b"score > ", b"score >= ")
    assert read_folder(folder)[0] == TASK.files | {"letters.py": fixed}


def test_a_patch_that_fails_is_not_written(run, folder):
    with pytest.raises(InputError, match="your tests fail"):
        run(say("edit", **FIX | {"new": "False"}), say("submit"), harness="plain", write=True)
    assert read_folder(folder)[0] == TASK.files


def test_chosen_tests_are_the_judge_and_cannot_be_changed(run, folder):
    (folder / "check.py").write_text("def test_it(): assert False\n")
    cheat = say("edit", path="check.py", old="False", new="True")
    with pytest.raises(InputError, match="your tests fail"):
        run(say("edit", **FIX), cheat, say("submit"), harness="plain", tests=folder / "check.py")


def test_secrets_reach_neither_the_model_nor_the_sandbox(run, folder, tmp_path):
    write_out(SECRETS | {"../outside/a.txt": b"marker"}, folder)
    (folder / "link").symlink_to(tmp_path / "outside")
    (folder / "inner.txt").symlink_to(folder / ".env")
    assert read_folder(folder)[0] == TASK.files
    look = say("shell", command=f"grep -R mark'e'r . '{folder}'")
    server = run(look, say("read", path=".env"), say("edit", **FIX), say("submit"))
    assert "marker" not in json.dumps(server.asked)


def test_ordinary_source_is_not_taken_for_a_secret(tmp_path):
    files = dict.fromkeys(["env.py", "token.py", "passwords/check.py", "keys.py", "a.json"], b"1")
    assert read_folder(write_out(files, tmp_path)) == (files, [])


def test_an_outage_keeps_the_trace_so_far(run, tmp_path):
    with pytest.raises(Outage):
        run(say("list"), (400, {}))
    episode = load_episode(tmp_path / "trace.json")
    assert (len(episode.trace), episode.ending) == (1, "")


def test_a_model_is_refused_where_nothing_can_be_confined(run, monkeypatch):
    monkeypatch.setenv(judge.NO_CONFINEMENT, "1")
    with pytest.raises(SandboxError, match="--unconfined"):
        run(say("submit"))


@pytest.mark.parametrize(
    "options", [{"max_minutes": 0}, {"budget": 3}, {"harness": "nowhere"}, {"tests": Path("/")}]
)
def test_bad_options_are_refused(run, options):
    with pytest.raises(InputError, match=r"must|--budget|cannot read"):
        run(say("submit"), **options)


@pytest.mark.parametrize("name", ["marks.py", "local.py", "link/new.py", "local.py/new.py"])
def test_nothing_is_written_over_what_the_agent_did_not_see(folder, tmp_path, name):
    write_out({"marks.py": b"edited since", "local.py": b"ignored"}, folder)
    (folder / "link").symlink_to(tmp_path)
    with pytest.raises(InputError, match="nothing was written"):
        write_patch(folder, TASK.files, {"letters.py": b"", name: b"new"})
    assert (folder / "letters.py").read_bytes() == TASK.files["letters.py"]


def test_git_applies_the_diff_as_write_does(tmp_path):
    files = {"a b.py": b"1\r\n2\r\n", "gone.py": b"1\n", "end.py": b"1", "empty.py": b""}
    patch = {"a b.py": b"1\r\n3\r\n", "gone.py": None, "end.py": b"2", "new/c.py": b"4\n"}
    patch |= {"new/__init__.py": b"", "empty.py": None}
    ours, theirs = (write_out(files, tmp_path / name) for name in ("ours", "theirs"))
    write_patch(ours, files, patch)
    subprocess.run(["git", "apply"], input=diff(files, patch), cwd=theirs, check=True)
    assert read_folder(ours) == read_folder(theirs) != (files, [])
