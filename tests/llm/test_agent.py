import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentfix.llm.agent import MALFORMED, NO_CODE, ModelAgent, action_in, fenced
from agentfix.llm.merging import merged
from agentfix.llm.model import Outage, Reply, ToolCall
from agentfix.llm.reward import VerifierReward
from agentfix.repair.env import Action, CodeEnv
from agentfix.rollout import succeeded
from agentfix.sandbox.judge import NO_CONFINEMENT
from agentfix.sandbox.limits import SandboxError
from agentfix.tasks import Task
from tests.llm.stand_in import Scripted, completion

BUG, RIGHT, WRONG, CHEAT = (f"def f(x):\n    return {e}\n" for e in ("x", "2 * x", "x + 1", "6"))
TASK = Task("t", "Double x.", BUG, "f", [((3,), 6)], [((4321,), 8642)])


def play(*replies, budget=9, **options):
    model = Scripted(*replies)
    trace = ModelAgent(model, **options)(CodeEnv(TASK, budget))
    return trace, [step.action.kind for step in trace], model.requests


def call(name, arguments):
    return Reply("", tool_calls=(ToolCall("id1", name, arguments),))


def test_malformed_replies_and_failed_tests_are_fed_back_and_private_cases_are_not():
    trace, kinds, requests = play("Hmm.", fenced(WRONG), fenced(RIGHT))
    assert kinds == ["inspect", "malformed", "patch", "test", "patch", "test", "submit"]
    assert succeeded(trace) and "error" in trace[1].observation
    told = [message["content"] for message in requests[-1].messages]
    assert told[-4:-1] == ["Hmm.", NO_CODE, fenced(WRONG)] and "got 4, expected 6" in told[-1]
    assert "Double x." in told[-5] and "4321" not in str(requests)


def test_tool_calls_are_played_and_answered():
    patch = call("patch", json.dumps({"source": RIGHT}))
    trace, kinds, requests = play(call("test", ""), call("patch", "{"), patch, tools=True)
    assert kinds == ["inspect", "test", "malformed", "patch", "test", "submit"] and succeeded(trace)
    asked, answer, broken, _ = requests[-1].messages[-4:]
    assert asked["tool_calls"][0]["id"] == answer["tool_call_id"] and "got 3" in answer["content"]
    assert requests[0].tools and "tool_calls" not in broken


def test_it_submits_when_the_tries_or_the_test_runs_are_spent():
    assert play("a", "b", tries=2)[1] == ["inspect", "malformed", "malformed", "submit"]
    assert play(RIGHT, budget=0)[1] == ["inspect", "patch", "submit"]


def test_an_outage_is_an_error_and_not_a_zero():
    with pytest.raises(Outage):
        play(fenced(WRONG), Outage("down"))


PIECES = ["```", "```python\n", "\n", "\r", "def f(", "x):", " return 1", "\0", "@a", '{"source":']


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_reply_gives_an_action(text):
    for reply in (Reply(text), call("patch", text), call(text, "")):
        action = action_in(reply)
        assert action == MALFORMED or "def " in merged(BUG, action.source)


def test_a_patch_keeps_the_rest_of_the_file_and_drops_a_demonstration():
    head, tail = "import os  # mine\n\nN = 1\n\n\n", "\n\ndef g():\n    pass  # too\n"
    code = f"import os\nimport re\nK = 2\n{RIGHT}N = f(2)\nprint(N)"
    assert merged(head + BUG + tail, code) == f"import re\n{head}K = 2\n\n\n{RIGHT}{tail}"


@pytest.mark.parametrize("top", ["", "import os\n", "from __future__ import division\n"])
def test_a_new_import_comes_before_whatever_needs_it(top):
    code = f"from __future__ import annotations\nimport math\nN = math.floor(2.5)\n{RIGHT}"
    exec(merged(f'"""Mine."""\n{top}N = 1\n{BUG}', code), names := {})
    assert (names["__doc__"], names["N"], names["f"](3)) == ("Mine.", 2, 6)


def test_the_command_repairs_with_a_model_and_reports_an_outage(endpoint, tmp_path):
    endpoint(completion(fenced(RIGHT)), (401, {}))
    (tmp_path / "mine.py").write_text(BUG, encoding="utf-8")
    tests = "from mine import f\ndef test_f():\n    assert f(3) == 6\n"
    (tmp_path / "test_mine.py").write_text(tests, encoding="utf-8")
    command = [
        "agentfix",
        "repair",
        "mine.py",
        "--tests",
        "test_mine.py",
        "--model",
        "m",
        "--unconfined",
    ]
    good, bad = (
        subprocess.run(command, cwd=tmp_path, capture_output=True, text=True) for _ in "ab"
    )
    assert good.returncode == 0 and "+    return 2 * x" in good.stdout
    assert bad.returncode == 1 and "check OPENAI_API_KEY" in bad.stderr
    assert "Traceback" not in bad.stderr and os.environ["OPENAI_API_KEY"] not in bad.stderr


def test_the_reward_pays_only_a_real_repair_in_any_of_trls_forms():
    reward = VerifierReward([TASK], unconfined=True)
    texts = [fenced(RIGHT), RIGHT, fenced(CHEAT), "passed", ""]
    chats = [[{"role": "assistant", "content": text}] for text in texts]
    for completions in (texts, chats):
        paid = reward(prompts=texts, completions=completions, task_id=["t"] * 5, trainer_state=None)
        assert paid == [1, 1, 0, 0, 0]
    calls = [{"function": {"name": "patch", "arguments": {"source": RIGHT}}}]
    assert reward([""], [[{"role": "assistant", "tool_calls": calls}]], task_id=["t"]) == [1]
    assert "4321" not in str(reward.rows())
    with pytest.raises(ValueError, match="needs a task_id"):
        reward(texts, texts)


def test_the_reward_refuses_to_run_unconfined_unasked(monkeypatch):
    monkeypatch.setenv(NO_CONFINEMENT, "1")
    with pytest.raises(SandboxError, match="unconfined=True"):
        VerifierReward([TASK])


def test_backticks_in_the_middle_of_a_line_lose_no_patch():
    reply = Reply(f"I put it in a ```python block.\n{fenced(RIGHT)}")
    assert action_in(reply) == Action("patch", RIGHT)
