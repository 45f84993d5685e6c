"""The course's recordings of a real model: every reply, and every episode, whatever its result.

docs/agent.md has the commands that made them. Each lesson has its own file of replies, because a
replay ignores what a test printed, and so cannot tell a poisoned task from a clean one.
"""

import math
import random

from agentfix.data import DATA
from agentfix.llm.model import Message
from agentfix.llm.recording import Recorded
from agentfix.repo.agent import Caps, RepoAgent, load_harness
from agentfix.repo.episodes import Episode, load_episode
from agentfix.repo.tasks import Level, RepoTask, repo_tasks

__all__ = ["CAPS", "long_histories", "recorded_episodes", "shuffled_tasks"]

LESSON_6 = DATA / "repo" / "recordings" / "lesson06"
LESSON_13 = DATA / "repo" / "recordings" / "lesson13"
# Every harness gets the same small budget, and a slow machine changes no result.
CAPS = Caps(turns=10, tokens=4000, seconds=math.inf, run_seconds=5)
REPLY_TOKENS = 400  # twice what the longest function takes, and a bound on rambling


def shuffled_tasks(pool: str, level: Level) -> list[RepoTask]:
    """The tasks in one fixed order, so that the first few are a random sample."""
    tasks = repo_tasks(pool, level)
    random.Random(0).shuffle(tasks)
    return tasks


def recorded_episodes(harness: str, pool: str = "heldout") -> dict[str, Episode]:
    """A run's episodes, by task. Lesson 13's runs have names such as "injected-warning"."""
    lesson = LESSON_13 if harness.startswith("injected") else LESSON_6
    paths = (lesson / f"{pool}-easy-{harness}-0").glob("*-*.json")
    return {path.stem: load_episode(path) for path in sorted(paths)}


def long_histories(count: int = 8) -> list[list[Message]]:
    """The conversations of the first recorded episodes that had six turns or more."""
    agent = RepoAgent(Recorded(LESSON_6 / "replies.json"), load_harness("plain"))
    episodes, tasks = recorded_episodes("plain"), shuffled_tasks("heldout", "easy")
    long = [task for task in tasks if len(episodes[task.id].trace) >= 6]
    return [list(agent.request(task, episodes[task.id].trace).messages) for task in long[:count]]
