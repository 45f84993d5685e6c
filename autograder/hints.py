"""`hint`: point a learner at the line of their own function that a small edit would correct."""

import contextlib
import sys
import time
from collections.abc import Sequence

from IPython.core.getipython import get_ipython

from autograder import learner
from autograder.checking import Exercise
from autograder.grading import near_misses
from autograder.grading.master import Master, Terms
from autograder.grading.names import names
from autograder.grading.near_misses import NearMiss
from autograder.grading.notebooks import Cell, Notebook
from autograder.grading.runners import ShellSession
from autograder.grading.workfolder import WorkFolder
from autograder.reading import parse

NOTHING = "I found no single small edit that passes. Open the hints under the check's cell."

_given: dict[str, tuple[str, NearMiss]] = {}  # by exercise: the cell's text, and what was found


def hint(name: str) -> None:
    """Say which line of your function `name` to look at. Ask again to see the edit.

    It tries small edits to a copy of your code, in the sandbox. It never reads the solution.
    """
    if learner.judged_elsewhere or learner.under_nbgrader():
        return
    deadline = time.monotonic() + near_misses.SECONDS
    history = shell.history_manager.input_hist_parsed if (shell := get_ipython()) else []  # type: ignore[union-attr]
    cells = cells_behind(name, history)
    if (exercise := learner.find_exercise(name)) is None:
        print(f"There is no check for {name!r} here, and a hint needs one.")
    elif reason := learner.why_not_ready(name, sys._getframe(1).f_globals):
        print(_advice(exercise, reason, cells, deadline))
    else:
        print(f"{name} already passes.")


def _advice(exercise: Exercise, reason: str, cells: list[str], deadline: float) -> str:
    name = exercise.name
    if reason != learner.NOT_PASSING or not cells:
        return f"A hint needs an attempt at {name} that its check can run ({reason})."
    if name in _given and _given[name][0] == cells[-1]:
        return f"This edit passes the check. Make sure that you see why:\n{_given[name][1].diff}"
    if not (found := search(exercise, cells, deadline)):
        return NOTHING
    _given[name] = cells[-1], found
    return f"{found.hint}\nRun this again to see the edit."


def cells_behind(name: str, history: Sequence[str]) -> list[str]:
    """The cells that set the names which the function uses, and last the cell that defines it."""
    history = [cell for cell in history if parse(cell).body]  # the others never ran
    latest = {each: index for index, cell in enumerate(history) for each in names(cell).binds}
    if name not in latest:
        return []
    needed, waiting = set[int](), [latest[name]]
    while waiting:
        if (index := waiting.pop()) not in needed:
            needed.add(index)
            waiting += [latest[each] for each in names(history[index]).mentions if each in latest]
    return [history[index] for index in [*sorted(needed - {latest[name]}), latest[name]]]


def search(exercise: Exercise, cells: list[str], deadline: float) -> NearMiss | None:
    """Run the cells in a sandbox, and search for an edit to the last one."""
    imports = Notebook(tuple(Cell("code", source) for source in cells[:1]), {})
    session = ShellSession(Master.of("hint", imports), Terms(), WorkFolder("work", {}), plots=False)
    with contextlib.closing(session):
        for source in cells:
            session.run(source, near_misses.RUN_SECONDS)
        return near_misses.for_check(session, cells[-1], exercise, learner.PUBLIC_SEED, deadline)
