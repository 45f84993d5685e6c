"""`check` and `ready`, in a real IPython shell."""

import re

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from autograder import learner
from autograder.grading import near_misses
from autograder.learner import WAITING
from autograder.staleness import CellWatcher
from tests import course_kit as kit

LESSON = "01-agent-contract"
RIGHT = kit.answers(LESSON).RIGHT["rollout"][0]


@pytest.fixture
def run(capsys, monkeypatch):
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))

    monkeypatch.setattr(learner, "_checked", {})
    monkeypatch.setattr(learner, "_watcher", CellWatcher())
    learner._watcher.watch(shell)

    def run(*cells, id=None, fails=False):
        for cell in cells:
            capsys.readouterr()
            assert shell.run_cell(cell, store_history=True, cell_id=id).success != fails
        return capsys.readouterr().out

    run(kit.cell(kit.blank(LESSON), "setup").source)
    yield run
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_the_flag_counts_for_each_exercise(run):
    later_stub = kit.cell(kit.blank(LESSON), "evaluate-answer").source
    assert run(f"RUN_EXERCISE = False\n{RIGHT}", "check('rollout')") == WAITING + "\n"
    assert run("ready('rollout');") == "This cell needs rollout (RUN_EXERCISE is off).\n"
    assert "✓" in run(f"RUN_EXERCISE = True\n{RIGHT}", later_stub, "check('rollout')")
    assert run("print(ready('rollout'), ready('evaluate'))").endswith("True False\n")
    assert run(f"RUN_EXERCISE = True\n{RIGHT}", "check('evaluate')") == WAITING + "\n"


def test_a_hint_names_the_line_and_then_the_edit_and_changes_nothing(run, monkeypatch):
    monkeypatch.setattr(near_misses, "SECONDS", 60)
    wrong = "FIRST = 1\n\n\n" + kit.answers(LESSON).ROLLOUT.strip().replace("+ 1", "- FIRST")
    ask = "from autograder import hint; hint('rollout')"
    assert "(run its cell)" in run(ask)
    assert 'hint("rollout")' in run(wrong, "check('rollout')")
    run("rollout(env policy)", fails=True)
    first, second = run(f"%%time\n{ask}"), run(ask)
    assert "line 10: trace.append(Step(len(trace) - FIRST" in first and "+ " not in first
    assert "+        trace.append(Step(len(trace) + " in second
    assert "✗" in run("check('rollout')")
    assert run(RIGHT, ask) == "rollout already passes.\n"
    assert "no single small edit" in run("def rollout(env, policy):\n    pass", ask)


def test_the_flag_may_be_set_in_a_cell_of_its_own_or_deleted(run):
    assert "✓" in run(f"RUN_EXERCISE = False\n{RIGHT}", "RUN_EXERCISE = True", "check('rollout')")
    assert "✓" in run("RUN_EXERCISE = False", RIGHT, "check('rollout')")


def test_a_failure_shows_what_the_failing_call_printed_and_raises_nothing(run):
    said = run("def rollout(env, policy):\n    print('here')\n    1 / 0", "check('rollout')")
    assert "raised ZeroDivisionError" in said and "line 3: 1 / 0" in said and "here" in said
    assert run("print(ready('rollout'))") == "This cell needs rollout (not passing yet).\nFalse\n"


@pytest.mark.parametrize(
    ("edited", "fails", "words"),
    [
        (RIGHT + "\n(", True, "failed with SyntaxError"),
        (RIGHT.replace("def ", "df "), True, "failed with SyntaxError"),
        (f"import nothing_at_all\n{RIGHT}", True, "failed with ModuleNotFoundError"),
        (RIGHT.replace("def rollout", "def play"), False, "no longer does"),
    ],
)
def test_a_function_left_over_from_an_earlier_run_does_not_pass(run, edited, fails, words):
    run(RIGHT, id="answer")
    assert "✓" in run("check('rollout')")
    run(edited, id="answer", fails=fails)
    assert words in run("check('rollout')")
    assert run("ready('rollout');") == "This cell needs rollout (see its check).\n"
    run(RIGHT, id="answer")
    assert "✓" in run("check('rollout')")


def test_a_helper_counts_as_part_of_the_answer(run):
    helper = RIGHT.replace("def rollout", "def play")
    run(helper, "def rollout(env, policy):\n    return play(env, policy)")
    assert run("print(ready('rollout'))") == "True\n"
    run(helper + "\n(", fails=True)
    assert "The cell that defines play failed" in run("check('rollout')")
    assert run("def play(env, policy):\n    return []", "print(ready('rollout'))").endswith(
        "False\n"
    )


def test_an_answer_stands_if_its_cell_fails_below_it_or_it_moves_to_another_cell(run):
    run(f"{RIGHT}\n1 / 0", id="answer", fails=True)
    assert "✓" in run("check('rollout')")
    run(RIGHT, id="other")
    run("pass", id="answer")
    assert "✓" in run("check('rollout')")


def test_a_decorated_or_assigned_answer_is_not_taken_for_a_left_over(run):
    decorated = RIGHT.replace("def rollout", "import functools\n@functools.partial\ndef rollout")
    run(f"{decorated}\n1 / 0", id="answer", fails=True)
    assert "✓" in run("check('rollout')")
    run(RIGHT.replace("def rollout", "def play"))
    run(*["rollout, spare = play, None"] * 2, id="answer")
    assert "✓" in run("check('rollout')")


def test_a_broken_earlier_answer_costs_a_later_exercise_nothing(run):
    run(RIGHT, kit.answers(LESSON).RIGHT["evaluate"][0])
    run(RIGHT + "\n(", fails=True)
    assert "✓" in run("check('evaluate')")


def test_an_interrupt_is_one_sentence_and_later_cells_do_not_call_the_answer_again(run):
    endless = "def rollout(env, policy):\n    calls.append(1)\n    raise KeyboardInterrupt"
    said = run("calls = []", endless, "check('rollout')")
    assert (
        said == "✗ rollout: Interrupted in rollout, at line 3: look for a loop that never ends.\n"
    )
    assert run("print(ready('rollout'), calls)").endswith("False [1]\n")


def test_a_reopened_lesson_says_to_run_the_cells_above(run):
    assert "Run All Above" in run("check('rollout')")
    assert run("ready('rollout');") == "This cell needs rollout (run its cell).\n"


def test_ready_names_only_the_unfinished_parts_and_the_stand_in(run):
    stub = kit.cell(kit.blank(LESSON), "evaluate-answer").source.replace("False", "True")
    said = run(RIGHT, stub, "ready('rollout', 'evaluate', otherwise='Ours runs.');")
    assert said == "This cell needs evaluate (no answer yet). Ours runs.\n"


def test_parts_that_pass_with_lists_also_train(run):
    lesson = kit.solution("03-learning-from-reward")
    names = "masked_softmax", "log_prob_gradient", "leave_one_out", "reinforce_update"
    run(kit.cell(lesson, "setup").source)
    for name in names:
        source = kit.cell(lesson, f"{name}-answer").source.replace("False", "True")
        run(re.sub(r"(?m)^    return (.*)", r"    return (\1).tolist()", source))
    said = run(f"print(ready(*{names}), len(train(3, reinforce_update, updates=3).returns))")
    assert said == "True 3\n"
