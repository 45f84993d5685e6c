"""Harness² with a chat model as the executor, beside plain wordings and equal budgets.

python -m benchmarks.harness_models    replays the shipped recording
python -m benchmarks.harness_models --write    also renews the table that lesson 7 shows
python -m benchmarks.harness_models --model NAME --recording FILE    goes live, and records
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cyclopts import App

from agentfix.cli.running import run
from agentfix.data import DATA
from agentfix.errors import InputError
from agentfix.gate.intervals import interval
from agentfix.harness.chat import BASE, Chat, prompt_harness
from agentfix.harness.chat_rules import ProseRules
from agentfix.harness.files import Edit, Harness
from agentfix.harness.loop import Method, improve
from agentfix.llm.agent import SPEC_ONLY
from agentfix.llm.chat import open_model
from agentfix.llm.model import Metered, Model
from agentfix.llm.recording import Recorded
from agentfix.llm.tasks import HOUSE_RULE, TEXTBOOK
from agentfix.repair import taskset
from agentfix.sandbox.judge import require_confinement
from agentfix.saving import write_atomically
from agentfix.tasks import Task

RECORDING, EVIDENCE = (DATA / "harness" / name for name in ("lesson07.json", "chat_evidence.json"))
HEADER = ["arm", "repaired", "model calls", "points over the mean base", "over the same budget"]
TEST_SECONDS = 1.0
MAX_TOKENS = 320  # twice the longest function, and a bound on a small model's rambling
LONGER = 4  # of the held-out functions of lesson 5, the shortest first: each reply to one is slow
WORDINGS = {
    "base": BASE,
    "base, wording 2": prompt_harness(
        "You are a helpful programming assistant.", "Fix this function."
    ),
    "base, wording 3": prompt_harness(
        "You are an expert in Python. Answer with code only.",
        "Find the bug in the function below, and write a correct version.",
    ),
}
CONTROL = prompt_harness(SPEC_ONLY.system, SPEC_ONLY.ask).apply(
    [Edit("control", "general", "tools.md", "show: spec")]
)


def groups(longer: int = LONGER) -> dict[str, tuple[Sequence[Task], tuple[int, ...]]]:
    """Each group's tasks, one for each source function, and the values of k that it is run at."""
    shortest = sorted(taskset.functions("heldout"), key=lambda each: len(each.source))[:longer]
    bugs = [next(b for b in taskset.bugs_of([each]) if b.kind == "seeded") for each in shortest]
    return {"one-line": ((*TEXTBOOK, *HOUSE_RULE), (1, 5)), "lesson 5": (bugs, (1,))}


@dataclass(frozen=True)
class Arms:
    right: dict[str, bool]  # for each arm, by the private cases
    calls: dict[str, int]


def run_arms(model: Model, task: Task, ks: Sequence[int]) -> Arms:
    """Every arm on one task."""
    meter = Metered(model, 10**9)
    executor, result = Chat(meter, seconds=TEST_SECONDS), Arms({}, {})

    def mark(arm: str, source: str) -> None:
        result.right[arm] = task.private_suite.verdict(source, TEST_SECONDS).passed
        result.calls[arm], meter.calls = meter.calls, 0

    for arm, harness in {"spec only": CONTROL, **WORDINGS}.items():
        mark(arm, executor.run(harness, task).deliverable)
    for k in ks:
        record = improve(task, executor, ProseRules(), Method(k))
        mark(f"k={k}", record.trajectory.deliverable)
        mark(f"base at k={k}'s budget", best_of(executor, BASE, task, result.calls[f"k={k}"]))
    return result


def best_of(executor: Chat, harness: Harness, task: Task, calls: int) -> str:
    """Sample one harness afresh until the public tests pass, or the calls are spent."""
    runs = []
    for seed in range(calls):
        runs.append(executor.run(harness, task, seed))
        if runs[-1].passed == 1:
            break
    return max(runs, key=lambda run: run.passed or 0.0).deliverable


def rows(trials: Sequence[Arms]) -> list[list[str]]:
    """A row for each arm. "The base" is the mean of the plain wordings."""
    right = {arm: np.array([float(t.right[arm]) for t in trials]) for arm in trials[0].right}
    base = np.mean([right[arm] for arm in WORDINGS], axis=0)
    table: list[list[str]] = []

    def gain(differences: np.ndarray) -> str:  # each trial is of another source function
        weights = np.full(len(trials), 1 / len(trials))
        low, high = interval(differences, weights, 0.05, "betting", 4000, 0)
        return f"{100 * differences.mean():+.0f} ({100 * low:+.0f} to {100 * high:+.0f})"

    for arm, marks in right.items():
        rival = right.get(f"base at {arm}'s budget")
        cells = (
            arm,
            f"{marks.sum():.0f}/{len(trials)}",
            str(sum(trial.calls[arm] for trial in trials)),
            "" if arm in WORDINGS else gain(marks - base),
            "" if rival is None else gain(marks - rival),
        )
        table.append(list(cells))
    return table


def evidence(model: Model, longer: int = LONGER) -> dict[str, Any]:
    """A table for each group, and the first task on which one round helped."""
    tables, helped = {}, []
    for group, (tasks, ks) in groups(longer).items():
        trials = {task.id: run_arms(model, task, ks) for task in tasks}
        helped += [id for id, each in trials.items() if each.right["k=1"] > each.right["base"]]
        tables[group] = {"tasks": len(trials), "rows": rows([*trials.values()])}
    return {"version": 1, "example": next(iter(helped), None), "header": HEADER, "tables": tables}


app = App(name="harness_models", help=__doc__)


@app.default
def main(
    *,
    model: str | None = None,
    recording: Path | None = None,
    longer: int = LONGER,
    max_calls: int = 1000,
    max_tokens: int = MAX_TOKENS,
    unconfined: bool = False,
    write: bool = False,
) -> None:
    if model and not recording:
        raise InputError("give --recording too: the arms share replies through that file")
    if write and recording:
        raise InputError("--write is for the shipped recording")
    if longer < 1:
        raise InputError("--longer counts lesson 5's held-out functions, from 1 to 80")
    if recording:
        require_confinement("a model's code", unconfined=unconfined)
    live = open_model(model, max_calls, max_tokens) if model else None
    found = evidence(Recorded(recording or RECORDING, live, model or ""), longer)
    for group, table in found["tables"].items():
        print(f"{table['tasks']} {group} functions\n")
        for line in [HEADER, ["---"] * len(HEADER), *table["rows"]]:
            print(f"| {' | '.join(line)} |")
        print()
    if write:
        write_atomically(EVIDENCE, f"{json.dumps(found)}\n".encode())


if __name__ == "__main__":
    run(app)
