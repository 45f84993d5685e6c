"""Lesson 6: conversations and episodes as tables, two harnesses compared, and pass@k."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import ipywidgets as widgets
from IPython.display import HTML, display

from agentfix.gate.comparing import Statistics, compare
from agentfix.llm.chat import open_model
from agentfix.llm.model import Message, Model
from agentfix.llm.recording import Recorded
from agentfix.repo.agent import describe
from agentfix.repo.episodes import Episode
from agentfix.repo.recordings import LESSON_6
from agentfix.sandbox.judge import require_confinement
from agentfix.viz import figures
from agentfix.viz.contract import table_html
from agentfix.viz.episodes import EpisodeViewer

Runs = Mapping[str, Mapping[str, Episode]]  # by harness, and then by task


def choose_model(
    name: str | None, folder: Path = LESSON_6, *, max_calls: int = 500, unconfined: bool = False
) -> Model:
    """The lesson's recording if `name` is None, or else that live model. It prints which."""
    if name is None:
        recording = Recorded(folder / "replies.json")
        print(f"Replaying replies recorded from {recording.name}. No model is running.")
        return recording
    require_confinement("a live model's code", unconfined=unconfined, how="pass unconfined=True")
    model = open_model(name, max_calls)
    print(f"Live, for at most {max_calls} calls. Your episodes will differ from the text's.")
    return model


def show_messages(messages: Sequence[Message]) -> None:
    """A conversation, as a table."""
    show_table(("role", "content"), [(each["role"], each["content"]) for each in messages])


def show_episode(episode: Episode, lines: int = 30) -> None:
    """An episode as a table, with at most so many lines of each observation."""
    rows = []
    for step in episode.trace:
        call, seen = step.action, describe(step.observation).split("\n")
        arguments = (f"{name}: {value}" for name, value in call.arguments.items())
        said = "\n".join([f"thought: {call.thought}", *arguments])
        shown = "\n".join(seen[:lines] + ["..."] * (len(seen) > lines))
        rows.append((f"{step.turn}. {call.tool or '(no call)'}", said, shown))
    print(f"The issue: {episode.issue}")
    show_table(("turn", "the model wrote", "it observed"), rows)
    print(f"{'Fixed' if episode.fixed else 'Not fixed'}: {episode.ending}.")


def show_runs(runs: Runs) -> None:
    """For each harness: the tasks fixed, what went wrong, and the cost."""
    rows = []
    for harness, by_task in runs.items():
        episodes = by_task.values()
        steps = [step for episode in episodes for step in episode.trace]
        fixed = sum(episode.fixed for episode in episodes)
        submitted = sum(episode.ending == "submitted" for episode in episodes)
        errors = sum("error" in step.observation for step in steps)
        tokens = fmean(episode.tokens for episode in episodes)
        counts = f"{fixed} of {len(episodes)}", submitted - fixed, len(episodes) - submitted
        rows.append((harness, *counts, f"{errors} of {len(steps)}", f"{tokens:,.0f}"))
    failures = ("wrong submission", "no submission", "calls refused")
    show_table(("harness", "fixed", *failures, "tokens a task"), rows)


def show_gains(
    runs: Runs, *pairs: tuple[str, str], score: Callable[[Episode], bool] = lambda each: each.fixed
) -> None:
    """For each pair of runs, the first's gain with lesson 9's interval. A project is one group."""
    rows = []
    for pair in pairs:
        own, other = ({task: float(score(e)) for task, e in runs[name].items()} for name in pair)
        projects = {task: task.rpartition("-")[0] for task in own}
        found = compare(own, other, projects, Statistics(bound="betting"))
        interval = f"{100 * found.low:+.0f} to {100 * found.high:+.0f}"
        rows.append((*pair, f"{100 * found.gain:+.0f}", interval))
    show_table(("run", "against", "gain in points", "95% interval"), rows)


def show_by_failure(episodes: Mapping[str, Episode]) -> None:
    """The tasks fixed, by how the test failed on the first turn of an episode that starts there."""
    results: dict[str, list[bool]] = {"the code crashes": [], "a value is wrong": []}
    for episode in episodes.values():
        crashed = re.search(r"E +(?!Assertion)\w+Error", describe(episode.trace[0].observation))
        results["the code crashes" if crashed else "a value is wrong"].append(episode.fixed)
    show_table(("in the test", "fixed"), [(k, f"{sum(v)} of {len(v)}") for k, v in results.items()])


def show_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """A table of plain text."""
    display(HTML(table_html(header, rows)))


class EpisodeBrowser(widgets.VBox):
    """Pick a task and a harness, and step through that episode."""

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.task = widgets.Dropdown(options=list(next(iter(runs.values()))), description="task")
        self.harness = widgets.ToggleButtons(options=list(runs))
        super().__init__()
        for control in (self.task, self.harness):
            control.observe(lambda _: self.draw(), "value")
        self.draw()

    def draw(self) -> None:
        """Show the chosen episode."""
        episode = self.runs[self.harness.value][self.task.value]
        self.children = (self.task, self.harness, EpisodeViewer(episode))


def show_pass_at_k(curves: Mapping[str, Callable[[int], float]], samples: int) -> None:
    """A line for each function of k."""
    figure, plot = figures.subplots(size=(6, 3))
    ks, said = range(1, samples + 1), []
    for (label, curve), style in zip(curves.items(), ("o-", "s--"), strict=False):
        plot.plot(ks, [curve(k) for k in ks], style, label=label)
        said.append(f"{label}: {curve(1):.2f} at k = 1 and {curve(samples):.2f} at k = {samples}")
    plot.set(xlabel="samples, k", ylabel="share of tasks fixed", xticks=ks, ylim=(-0.05, 1.05))
    plot.legend(frameon=False, loc="lower right")
    figures.show(figure, f"Tasks fixed against k. {'; '.join(said)}.")
