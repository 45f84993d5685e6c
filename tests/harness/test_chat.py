"""A chat model as executor and as editor, and the review task, against scripted models."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentfix.harness import review
from agentfix.harness.chat import BASE, Chat
from agentfix.harness.chat_editor import ModelEditor
from agentfix.harness.chat_rules import ProseRules
from agentfix.harness.files import Edit
from agentfix.harness.loop import Method, Trajectory, improve
from agentfix.harness.offline import Offline
from agentfix.llm.agent import REPAIR, SPEC_ONLY, ModelAgent, fenced
from agentfix.llm.model import Reply
from agentfix.llm.recording import Recorded
from agentfix.llm.tasks import spec_only
from agentfix.repair.env import CodeEnv
from agentfix.tasks import Task
from agentfix.viz import harnesses
from benchmarks import harness_models

BUG = 'def double(n):\n    """Return twice n."""\n    return n + 2\n'
FIX = BUG.replace("+", "*")
TASK = Task("double", "Return twice n.", BUG, "double", (((5,), 10),), (((4321,), 8642),))
FINDING = {"findings": [{"cue": "changed nothing", "turn": 1}, {"cue": "made up", "turn": 1}]}
HELPED = {"mended": True, "regressed": False, "note": "better"}


class Scripted:
    """Replies with the value of the first key that the conversation holds."""

    def __init__(self, script):
        self.script, self.requests = script, []

    def reply(self, request):
        self.requests.append(request)
        said = "\n".join(message["content"] for message in request.messages)
        answer = next(value for key, value in self.script.items() if key in said)
        return Reply(answer if isinstance(answer, str) else f"```json\n{json.dumps(answer)}\n```")


def under(text, file="tools.md"):
    return BASE.apply([Edit("edit", "general", file, text)])


def proposal(text, file="guardrails.md"):
    return {"edits": [{"name": "nudge", "scope": "general", "file": file, "text": text}]}


def test_the_base_and_the_control_ask_exactly_what_the_one_function_agent_asks():
    model = Scripted({"": fenced(FIX)})
    control = harness_models.CONTROL, SPEC_ONLY, spec_only(TASK)
    for harness, prompt, task in [(BASE, REPAIR, TASK), control]:
        assert Chat(model).run(harness, TASK).passed == 1
        ModelAgent(model, prompt, tries=1)(CodeEnv(task))
        assert model.requests[-1] == model.requests[-2]
    assert "n + 2" not in str(model.requests[-1])


@pytest.mark.parametrize("setting", ["tries: 2", "Test first: Yes"])
def test_a_setting_shows_the_model_the_failure(setting):
    executor = Chat(Scripted({"got 7, expected 10": fenced(FIX), "": fenced(BUG)}))
    assert executor.run(BASE, TASK).passed == 0
    run = executor.run(under(setting), TASK)
    assert (run.deliverable, run.passed, run.test_runs) == (FIX, 1, 2)


@pytest.mark.parametrize("reply", ["Sorry.", "submit", "test"])
def test_a_reply_without_code_leaves_the_program_as_it_was(reply):
    run = Chat(Scripted({"": reply})).run(BASE, TASK)
    assert (run.deliverable, run.passed) == (BUG, 0)


@pytest.mark.parametrize("text", ["tries: 99", "x" * 15_000], ids=["tries", "length"])
def test_a_harness_cannot_run_up_the_bill(text):
    with pytest.raises(ValueError, match="is one of|at most"):
        Chat(Scripted({})).check(under(text))


def test_the_rules_keep_one_candidate_that_is_enough():
    model = Scripted({"no body": fenced(FIX), "must: Return": fenced(FIX), "": fenced(BUG)})
    done = improve(TASK, Chat(model), ProseRules())
    verdicts = {each.edit.name: each.verdict for each in done.rounds[0].decisions}
    assert verdicts == {"rewrite from the spec": "kept", "restate the spec": "dropped"}
    assert (done.trajectory.deliverable, done.runs) == (FIX, 3)
    assert "4321" not in str(model.requests)


def test_a_model_edits_and_an_invalid_edit_is_retried():
    executor = Chat(Scripted({"Look twice.": fenced(FIX), "": fenced(BUG)}))
    model = Scripted(
        {
            "What went wrong": FINDING,
            "missing know-how": {"edits": []},
            "is not instructions.md": proposal("Look again."),
            "Propose": proposal("Look again.", "../outside.md"),
            "Compare": HELPED,
            "Decide": {"decisions": [{"edit": 0, "verdict": "revised", "text": "Look twice."}]},
        }
    )
    done = improve(TASK, executor, editor := ModelEditor(model))
    assert done.trajectory.deliverable == FIX and "+Look twice." in BASE.diff(done.harness)
    assert [(e.cues, e.edit) for e in editor.reflect(done)] == [(("changed nothing",), "nudge")]
    assert "4321" not in str(model.requests)


def test_a_model_can_edit_the_offline_executor():
    edit = {"text": "test runs: 300", "replaces": "test runs"}
    model = Scripted(
        {
            "What went wrong": FINDING,
            "Propose": {"edits": [proposal("")["edits"][0] | edit]},
            "Compare": HELPED,
            "Decide": {"decisions": [{"edit": 0, "verdict": "kept"}]},
        }
    )
    start = Offline().base.apply([Edit("", "", "guardrails.md", "test runs: 1", "test runs")])
    done = improve(TASK, Offline(), ModelEditor(model), Method(split=False), start=start)
    assert done.reference.passed != 1 and done.trajectory.passed == 1


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.text() | st.sampled_from(['{"edits": [{}]}', '{"a":' * 5000 + "}", '{"best": 9}']))
def test_an_editor_that_talks_nonsense_changes_nothing(nonsense):
    editor = ModelEditor(Scripted({"What went wrong": FINDING, "": nonsense}))
    done = improve(review.example(), Chat(Scripted({"": "Fine."}), review.BASE), editor)
    assert done.harness == review.BASE
    assert editor.select(TASK, [done.trajectory] * 2) == 0


def test_the_tests_outrank_the_editors_opinion():
    editor = ModelEditor(Scripted({"Compare": HELPED, "Which": {"best": 0}}))
    good = Trajectory([], FIX, 1.0)
    bad = replace(good, deliverable=BUG, passed=0.0)
    assert editor.contrast(TASK, good, bad).regressed
    assert editor.select(TASK, [bad, good, good]) == 1


def test_a_review_note_improves_with_no_test_run():
    note = "Request changes: `return sum(values) // len(values)` rounds down. Test [1, 2]."
    model = Scripted({"Quote the line": note, "": "Fine."})
    done = improve(review.example(), Chat(model, review.BASE), review.Checklist())
    assert [each.verdict for each in done.rounds[0].decisions] == ["dropped", "kept"]
    assert (done.trajectory.deliverable, done.trajectory.passed, done.test_runs) == (note, None, 0)


def test_pasting_the_patch_back_is_not_quoting_it():
    task = review.example()
    for note in (task.source, f"```diff\n{task.source}\n```"):
        assert review.NO_QUOTE in review.faults(task, note)


def test_the_signature_of_a_mailed_patch_is_no_line_to_quote():
    task = review.task_of(f"{review.example().source}\n-- \n2.39.5\n")
    assert review.NO_QUOTE in review.faults(task, "A well-made patch.")


def test_a_patch_is_read_however_it_was_saved_and_other_text_is_refused():
    patch = review.example().source
    assert review.task_of("\ufeff" + patch.replace("\n", "\r\n")).source == patch
    for text in ("", "- a list\n- of things", patch * 10**5):
        with pytest.raises(ValueError, match="the patch"):
            review.task_of(text)


def test_the_lessons_table_is_what_the_recording_gives():
    shipped = json.loads(harness_models.EVIDENCE.read_text("utf-8"))
    assert harness_models.evidence(Recorded(harness_models.RECORDING)) == shipped


def test_the_editor_is_shown_replies_and_failures_and_can_cite_only_real_turns():
    run = Chat(Scripted({"": "Hm.\n" + fenced(BUG)})).run(BASE, TASK)
    cited = [{"cue": "changed nothing", "turn": turn} for turn in (0, 4, 5)]
    model = Scripted({"": {"findings": cited}})
    assert [finding.turn for finding in ModelEditor(model).diagnose(TASK, run)] == [4]
    assert "Hm." in str(model.requests) and "got 7, expected 10" in str(model.requests)


def test_the_shipped_recording_replays(monkeypatch):
    shown = []
    monkeypatch.setattr(harnesses, "display", lambda html: shown.append(html.data))
    harnesses.show_chat_model()
    story, short, longer, note = shown
    assert "kept" in story and "k=5" in short and "spec only" in longer and "stats.py" in note


def test_the_base_never_gets_more_calls_than_the_method_spent():
    trial = harness_models.run_arms(Scripted({"": fenced(BUG)}), TASK, (1, 5))
    for k in (1, 5):
        assert trial.calls[f"base at k={k}'s budget"] == trial.calls[f"k={k}"] > 2 * k - 3
    assert not any(trial.right.values())
