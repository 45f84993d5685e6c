"""Lesson 13's ways to keep a conversation inside a model's context window, and what they lose."""

import itertools
from collections.abc import Callable, Sequence

from agentfix.llm.model import Message, Model, Request

__all__ = ["compact_history", "size", "summary", "tokens_read", "truncate_output"]

SUMMARISE = (
    "These are the first steps of a coding agent. Summarise them for that agent in at most 50 "
    "words. Say what error it saw, which files it looked at, and what it changed."
)


def tokens_read(start: int, added: Sequence[int]) -> int:
    """The tokens read by all the calls of an episode, if turn i adds `added[i]` to the history."""
    return sum(start + sum(added[:turn]) for turn in range(len(added)))


def truncate_output(text: str, keep: int) -> str:
    """The first and last `keep` lines, and those that hold `Error`. Each cut is marked."""
    lines, shown = text.split("\n"), list[str]()

    def is_kept(index: int) -> bool:
        return index < keep or index >= len(lines) - keep or "Error" in lines[index]

    for kept, run in itertools.groupby(range(len(lines)), is_kept):
        part = [lines[index] for index in run]
        shown += part if kept else [f"[{len(part)} lines cut]"]
    return "\n".join(shown)


def size(messages: Sequence[Message]) -> int:
    """The characters in some messages."""
    return sum(len(each["content"]) for each in messages)


def compact_history(
    messages: list[Message], budget: int, summarise: Callable[[list[Message]], str]
) -> list[Message]:
    """Drop the oldest turns until the rest fit the budget, and add their summary to the task.

    The system message, the task and the latest turn always stay. The summary is not counted.
    """
    system, task, *turns = messages
    cut = 0
    while cut < len(turns) - 2 and size([system, task, *turns[cut:]]) > budget:
        cut += 2
    if cut:
        task = task | {"content": f"{task['content']}\n\n{summarise(turns[:cut])}"}
    return [system, task, *turns[cut:]]


def summary(model: Model, turns: Sequence[Message]) -> str:
    """A model's summary of some turns."""
    steps = "\n".join(f"{each['role']}: {each['content']}" for each in turns)
    question = {"role": "user", "content": f"{steps}\n\n{SUMMARISE}"}
    return model.reply(Request([question], temperature=0.3)).text.strip()
