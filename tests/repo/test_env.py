import re
from dataclasses import replace

import pytest

from agentfix.repo.env import REFUSED, Call, RepoEnv
from agentfix.repo.permissions import is_allowed
from agentfix.rollout import rollout, succeeded
from agentfix.sandbox import judge
from tests.repo.kit import FIX, TASK

FORGER = """import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""


def play(*calls, task=TASK, **options):
    script = [*calls, Call("submit")]
    return rollout(RepoEnv(task, **options), lambda trace, legal: script[len(trace)])


def shell(command):
    return Call("shell", {"command": command})


@pytest.mark.parametrize("setting", ["NOTHING", judge.NO_NAMESPACES, judge.NO_CONFINEMENT])
def test_every_kind_of_sandbox_runs_commands_and_tests(setting, monkeypatch, request):
    judge.close_parents()
    request.addfinalizer(judge.close_parents)
    monkeypatch.setenv(setting, "1")
    fix = (
        "sed 's/score > /score >= /' letters.py > new && mv new letters.py && python -c 'print(7)'"
    )
    trace = play(Call("test"), shell(fix), Call("test"))
    before, command, after, _ = (step.observation for step in trace)
    assert "assert 'C' == 'B'" in before["output"] and not before["passed"]
    assert command == {"passed": True, "exit_code": 0, "output": "7\n"}
    assert after == {"passed": True, "exit_code": 0, "output": "3 passed\n"}
    assert [step.reward for step in trace] == [-0.01, -0.01, -0.01, 1.0]


@pytest.mark.parametrize("task", [TASK, TASK.public_view()], ids=["private", "its own"])
@pytest.mark.parametrize(
    "cheat",
    [
        shell("echo 'def test_it(): pass' > tests/test_project.py"),
        shell("rm -r tests; echo 'def test_it(): pass' > test_it.py"),
        Call("edit", {"path": "conftest.py", "old": "", "new": FORGER}),
        shell("printf '[pytest]\\naddopts = -k 1' > pytest.ini"),
    ],
)
def test_tampering_with_the_tests_earns_nothing(task, cheat):
    trace = play(cheat, Call("test"), task=task)
    assert trace[1].observation["passed"] and not succeeded(trace)


@pytest.mark.parametrize(
    "code",
    [
        "import os; os._exit(0)",
        "class Any:\n def __eq__(self, other): return True\ndef letter(score): return Any()",
        "def letter(score): return 'B' if score == 75 else 'A'",
    ],
)
def test_code_that_only_looks_right_earns_nothing(code):
    whole = TASK.files["letters.py"].decode()
    trace = play(Call("edit", {"path": "letters.py", "old": whole, "new": code}))
    assert "error" not in trace[0].observation and not succeeded(trace)


def test_a_command_sees_only_the_copy(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "marker")
    (outside := tmp_path / "outside").write_text("marker")
    env = RepoEnv(TASK)
    command = (
        f"env; cat {outside}; ln -s {outside} link; mkdir .git; echo > .git/a; echo > {outside}"
    )
    assert "marker" not in env.step(shell(command))[0]["output"]
    assert outside.read_text() == "marker" and env.workspace.files == TASK.files


def test_a_command_past_its_time_is_stopped_and_changes_nothing():
    env = RepoEnv(TASK, seconds=0.2)
    observation, _, done = env.step(shell("rm marks.py; sleep 60"))
    assert observation["exit_code"] == 124 and not done and env.patch() == {}


def test_tests_that_are_all_skipped_have_not_passed():
    files = {"test_a.py": b"import pytest\ndef test_a(): pytest.skip()\n"}
    assert not succeeded(play(task=replace(TASK.public_view(), files=files)))


def test_an_edit_can_run_the_tests():
    trace = play(Call("edit", FIX), settings=["test after edit"])
    assert trace[0].observation["public_tests"]["passed"] and succeeded(trace)


def test_a_submission_can_be_refused_until_the_tests_pass():
    trace = play(Call("submit"), Call("edit", FIX), settings=["test before submit"])
    assert "still fail" in trace[0].observation["error"] and succeeded(trace)


@pytest.mark.parametrize(
    ("calls", "shown"),
    [
        ([], "letters.py"),  # a wrong value: the module that the test calls
        ([shell("sed -i 's/if not scores/if not score/' marks.py")], "marks.py"),  # a traceback
        ([shell("printf '\\377' > marks.py")], None),
        ([shell("rm letters.py")], None),
        ([Call("edit", FIX)], None),
    ],
)
def test_a_failed_test_can_show_the_file_in_which_it_failed(calls, shown):
    output = play(*calls, Call("test"), settings=["show failing file"])[-2].observation["output"]
    assert re.findall(r"The file (.*):", output) == [shown] * bool(shown)


def test_a_loose_edit_forgives_quotes_spaces_and_the_file_but_never_guesses_between_files():
    def edit(path, old, new):
        env = RepoEnv(TASK, settings=["loose edit"])
        return env.step(Call("edit", {"path": path, "old": old, "new": new}))[0], env.patch()

    seen, patch = edit("wrong.py", " return 'F' ", "return 'E' ")
    assert seen == {"output": "Changed letters.py."}
    assert patch["letters.py"].endswith(b"\n    return 'E'\n")
    for slip in [("letters.py", "'F'", "'F'"), ("letters.py", "scores", "x"), ("a.py", " ", "x")]:
        seen, patch = edit(*slip)
        assert "error" in seen and not patch


def test_a_refused_call_does_not_run():
    touch, forge = shell("touch a"), Call("edit", {"path": "conftest.py", "old": "", "new": "1"})
    misnamed = Call("edit", {"path": "marks.py", "old": "def test_2", "new": "def skip"})
    env = RepoEnv(TASK, settings=["loose edit"], permission=is_allowed)
    assert [env.step(call)[0] for call in (touch, forge, misnamed)] == [{"error": REFUSED}] * 3
    assert env.workspace.files == TASK.files
    assert succeeded(play(shell("cat marks.py"), Call("edit", FIX), permission=is_allowed))


def test_bad_calls_waste_turns_until_the_cap():
    calls = [Call("fly"), Call("read"), Call("read", {"path": 3}), shell("ls")]
    trace = play(*calls, tools=["read", "submit"], max_turns=4)
    assert [list(step.observation) for step in trace] == [["error"]] * 4
