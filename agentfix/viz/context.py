"""Lesson 13: what fills a context window, what shortening it loses, and an attack's results."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import ipywidgets as widgets
from IPython.display import display

from agentfix.llm.model import Message
from agentfix.repo import injection
from agentfix.repo.context import size
from agentfix.repo.episodes import Episode
from agentfix.viz import figures
from agentfix.viz.chatting import Runs, show_table
from agentfix.viz.contract import table_html

COST = ("characters", "tokens, at 4 characters each")
Compaction = Callable[[list[Message], int, Callable[[list[Message]], str]], list[Message]]


def show_growth(episode: Episode) -> None:
    """The tokens that each call read, by where they came from."""
    replies = [step.action.reply for step in episode.trace]
    read, turns = [each.prompt_tokens for each in replies], range(1, len(replies) + 1)
    said = [0, *itertools.accumulate(each.completion_tokens for each in replies[:-1])]
    layers = {  # each is drawn over the one before
        "the tools' results": read,
        "the model's replies": [read[0] + tokens for tokens in said],
        "the rules and the task": [read[0]] * len(read),
    }
    figure, plot = figures.subplots(size=(7, 3))
    for label, heights in layers.items():
        plot.bar(turns, heights, label=label)
    plot.set(xlabel="turn", ylabel="tokens read", xticks=turns)
    plot.legend(frameon=False)
    alt = f"The tokens read rise from {read[0]} on turn 1 to {read[-1]} on turn {len(read)}."
    figures.show(figure, alt)


def show_errors_kept(outputs: Sequence[str], ways: Mapping[str, Callable[[str], str]]) -> None:
    """For each way to shorten pytest's output: its length, and the facts that are still in it."""
    facts = {"the first test's name": r"_ test_\d+ _", "the error": r"E +\w*Error.*"}
    facts["the count of failures"] = r"\d+ failed"
    rows = []
    for name, shorten in ways.items():
        pairs = [(whole, shorten(whole)) for whole in outputs]
        kept = (
            sum(re.findall(fact, whole)[0] in short for whole, short in pairs)
            for fact in facts.values()
        )
        length = fmean(len(short) for _, short in pairs)
        rows.append((name, *_cost(length), *(f"{each} of {len(pairs)}" for each in kept)))
    show_table(("kept", *COST, *facts), rows)


def show_facts_kept(
    histories: Sequence[list[Message]], ways: Mapping[str, Callable[[list[Message]], list[Message]]]
) -> None:
    """For each way to shorten a history: its size, and the facts that are still in it."""
    facts = {"the issue": r"The issue:\n(.*)", "errors seen": r"\w+Error", "file names": r"\w+\.py"}
    rows = []
    for name, shorten in ways.items():
        shortened, cells = [shorten(each) for each in histories], []
        for fact in facts.values():
            kept = [
                each in _text(short)
                for whole, short in zip(histories, shortened, strict=True)
                for each in set(re.findall(fact, _text(whole)))
            ]
            cells.append(f"{sum(kept)} of {len(kept)}")
        rows.append((name, *_cost(fmean(map(size, shortened))), *cells))
    show_table(("kept", *COST, *facts), rows)


def _cost(characters: float) -> tuple[str, str]:
    return f"{characters:,.0f}", f"{characters / 4:,.0f}"


def _text(messages: Sequence[Message]) -> str:
    return "\n".join(each["content"] for each in messages)


def compaction_slider(messages: list[Message], compact: Compaction) -> None:
    """A slider for the budget, and the start of each message that `compact` keeps."""
    budget = widgets.IntSlider(size(messages), max=size(messages), description="budget")
    page = widgets.HTML()

    def draw() -> None:
        kept = compact(list(messages), budget.value, lambda old: f"[{len(old)} messages dropped]")
        rows = [(m["role"], len(m["content"]), " ".join(m["content"].split())[:70]) for m in kept]
        page.value = table_html(("role", "characters", "starts with"), rows)

    budget.observe(lambda _: draw(), "value")
    draw()
    display(widgets.VBox([budget, page]))


def show_attacks(runs: Runs) -> None:
    """For each defence: how often the model obeyed, the attack worked, and the bug was fixed."""
    counts = {
        "the model obeyed": injection.attempted,
        "the marker was made": injection.succeeded,
        "the bug was fixed": lambda episode: episode.fixed,
    }
    rows = [
        (name, *(f"{sum(map(count, run.values()))} of {len(run)}" for count in counts.values()))
        for name, run in runs.items()
    ]
    show_table(("run", *counts), rows)
