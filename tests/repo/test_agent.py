import itertools
import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentfix.errors import InputError
from agentfix.harness.files import Edit, Harness
from agentfix.llm.chat import ChatModel
from agentfix.llm.model import Outage, Reply, ToolCall
from agentfix.llm.recording import Recorded
from agentfix.repo.agent import Caps, RepoAgent, load_harness, parse_call
from agentfix.repo.episodes import load_episode
from agentfix.repo.tasks import repo_tasks
from agentfix.viz.episodes import EpisodeViewer
from benchmarks import repo_agent
from tests.llm.stand_in import Scripted, completion
from tests.repo.kit import FIX, TASK, say

CAREFUL, PLAIN = load_harness("careful"), load_harness("plain")


def test_json_calls_are_held_to_the_harnesss_tools(endpoint):
    replies = [say("read", path="letters.py"), "Sorry?", say("edit", **FIX), say("submit")]
    server = endpoint(*map(completion, replies))
    episode = RepoAgent(ChatModel("m"), PLAIN).run(TASK)
    assert (episode.fixed, episode.tokens, list(episode.patch)) == (True, 72, ["letters.py"])
    told = [message["content"] for message in server.asked[-1]["messages"][1::2]]
    assert TASK.spec in told[0] and "BANDS" in told[1] and told[2].startswith("Error")
    assert "letters.py" not in told[0] and told[3] == "Changed letters.py."
    schema = server.asked[0]["response_format"]["json_schema"]["schema"]
    accepts = jsonschema.Draft202012Validator(schema).is_valid
    assert accepts(json.loads(replies[2])) and not accepts(json.loads(say("read")))
    assert not accepts(json.loads(say("rewrite", path="a", code="b")))


def test_a_server_without_schemas_is_asked_without_one(endpoint):
    refusal = 400, {"error": {"message": "This response_format type is unavailable"}}
    server = endpoint(refusal, completion(f"```json\n{say('submit')}\n```"))
    assert RepoAgent(ChatModel("m"), PLAIN).run(TASK).ending == "submitted"
    assert "response_format" not in server.asked[1]


def test_each_native_call_in_the_history_has_its_answer(endpoint):
    def calls(*pairs):
        made = [{"id": n, "function": {"name": n, "arguments": a}} for n, a in pairs]
        return completion(None, tool_calls=made)

    edit, broken = calls(("edit", json.dumps(FIX)), ("list", "{}")), calls(("read", "{"))
    server = endpoint(edit, broken, calls(("submit", "")))
    assert RepoAgent(ChatModel("m"), CAREFUL, native_tools=True).run(TASK).fixed
    asked = server.asked[-1]
    _, _, said, answer, garbled, error = asked["messages"]
    assert [call["id"] for call in said["tool_calls"]] == [answer["tool_call_id"]] == ["edit"]
    assert "3 passed" in answer["content"] and "tool_calls" not in garbled
    assert error["role"] == "user" and len(asked["tools"]) == 8 and "response_format" not in asked


@pytest.mark.parametrize(
    ("caps", "ending"),
    [(Caps(turns=3), "turns"), (Caps(tokens=11), "tokens"), (Caps(seconds=3), "time")],
)
def test_each_cap_ends_the_episode(caps, ending):
    model, clock = Scripted(*[say("list")] * 9), itertools.count().__next__
    episode = RepoAgent(model, PLAIN, caps=caps, clock=clock).run(TASK)
    assert (episode.ending, len(model.requests), episode.fixed) == (f"out of {ending}", 3, False)


def test_lesson_7s_edits_reach_the_model():
    skill = Edit("a skill", "domain", "skills/bands.md", "Mind the edges.")
    assert "Mind the edges." in RepoAgent(Scripted(), PLAIN.apply([skill])).system_message()
    with pytest.raises(InputError, match="submit"):
        RepoAgent(Scripted(), Harness({})).run(TASK)


@given(st.text(), st.text(), st.integers(0, 60))
def test_any_reply_can_be_parsed(text, arguments, cut):
    assert parse_call(Reply(say("search", text=text))).arguments == {"text": text}
    assert parse_call(Reply(say("search", text="x" * 60)[:cut])).tool == ""
    assert parse_call(Reply(text, tool_calls=(ToolCall("1", "a", arguments),))).tool in ("", "a")


def test_a_saved_episode_loads_whole_and_is_shown_as_text(tmp_path):
    model = Scripted(say("search", text="<b>"), say("edit", **FIX), say("submit"))
    episode = RepoAgent(model, PLAIN).run(TASK)
    episode.save(path := tmp_path / "episode.json", "m")
    assert vars(load_episode(path)) == vars(episode) | {"model": "m"}
    viewer = EpisodeViewer(path)
    assert "&lt;b&gt;" in viewer.page.value
    back, forward, _ = viewer.children[1].children
    for button in (forward, forward, forward, back):
        button.click()
    assert "Changed letters.py" in viewer.page.value
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match="version 2"):
        load_episode(path)


def test_a_recording_resumes_keeps_failures_and_replays(endpoint, tmp_path, capsys):
    test, submit = completion(say("test")), completion(say("submit"))
    server = endpoint(submit, test, (400, {}), submit)
    with pytest.raises(Outage):
        repo_agent.main(tmp_path, model="m", harness="plain", limit=2)
    repo_agent.main(tmp_path, model="m", harness="plain", limit=2)
    assert len(server.asked) == 4 and "Fixed 0 of 2" in capsys.readouterr().out
    saved = {each.task: each for each in map(load_episode, tmp_path.glob("*/*-*.json"))}
    replay = RepoAgent(Recorded(tmp_path / "replies.json"), PLAIN)
    traces = {t.id: replay.run(t).trace for t in repo_tasks() if t.id in saved}
    assert traces == {name: each.trace for name, each in saved.items()} and len(traces) == 2
    with pytest.raises(InputError, match="other settings"):
        repo_agent.main(tmp_path, model="m", harness="plain", turns=3)
