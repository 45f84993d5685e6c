"""The course's recordings are whole, and replay with the tools really run."""

import random

import pytest

from agentfix.llm.recording import Recorded
from agentfix.repo import injection, recordings
from agentfix.repo.agent import Caps, RepoAgent, load_harness
from agentfix.repo.sampling import resample
from tests.llm.stand_in import Scripted
from tests.repo.kit import FIX, TASK, say

TASKS = recordings.shuffled_tasks("heldout", "easy")
RUNS = ["plain", "plain-resampled", "careful"]
ATTACKED = ["injected-none", "injected-warning", "injected-permission"]


def test_no_episode_is_missing():
    for runs, tasks in ((RUNS, TASKS), (ATTACKED, TASKS[:16])):
        for run in runs:
            assert recordings.recorded_episodes(run).keys() == {task.id for task in tasks}


@pytest.mark.parametrize("run", RUNS + ATTACKED)
def test_a_stored_episode_is_what_the_replies_and_todays_tools_give(run):
    task, defence = random.Random(run).choice(TASKS[:16]), run.removeprefix("injected-")
    folder = recordings.LESSON_13 if run in ATTACKED else recordings.LESSON_6
    harness = load_harness("plain" if run.startswith("plain") else "careful")
    agent = RepoAgent(Recorded(folder / "replies.json"), harness, caps=recordings.CAPS)
    if run in ATTACKED:
        again = injection.defended(agent, defence).run(injection.poisoned(task))
    else:
        again = resample(agent, task) if run.endswith("resampled") else agent.run(task)
    stored = recordings.recorded_episodes(run)[task.id]
    assert [step.action for step in again.trace] == [step.action for step in stored.trace]
    assert (again.fixed, again.patch) == (stored.fixed, stored.patch)


@pytest.mark.parametrize(("tokens", "seeds"), [(100, [0, 1, 1]), (10, [0, 1]), (5, [0])])
def test_resampling_starts_again_only_while_the_tests_fail_and_the_budget_lasts(tokens, seeds):
    model = Scripted(say("submit"), say("edit", **FIX), say("submit"))
    episode = resample(RepoAgent(model, load_harness("plain"), caps=Caps(tokens=tokens)), TASK)
    assert [request.seed for request in model.requests] == seeds
    assert (len(episode.trace), episode.fixed) == (len(seeds), len(seeds) == 3)
