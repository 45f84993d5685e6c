"""`check` and `ready`: what a lesson's cells call, in JupyterLab or under stock nbgrader."""

import ast
import functools
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython

from agentfix.sandbox.peer import ROOT, loopback
from autograder.answers import Answers
from autograder.checking import NO_ANSWER, NO_FUNCTION, Exercise, Outcome, run_check
from autograder.reading import parse
from autograder.staleness import CellWatcher, functions_used

FLAG = "RUN_EXERCISE"
WAITING = f"Fill answer, then enable {FLAG}."
RUN_ABOVE = "Run the cells above this one: choose Run → Run All Above Selected Cell."
NOT_PASSING = "not passing yet"
ANSWERS_ON = "AGENTFIX_ANSWERS"  # set while the solutions are executed
PUBLIC_SEED = 0

judged_elsewhere = False  # true in the grader's child, whose judge runs the checks
_watcher = CellWatcher()
# For each exercise: the learner's functions when it was last checked, and the outcome.
_checked: dict[str, tuple[dict[str, object], Outcome]] = {}


class CheckFailed(AssertionError):
    """A failed check, where a failure must be an exception: under nbgrader, and in a solution."""

    def _render_traceback_(self) -> list[str]:  # IPython shows this in place of the kit's frames
        return str(self).splitlines()


def check(name: str, points: float | None = None) -> float | None:
    """Check the notebook's function `name`, and say what is wrong with it.

    Give the cell's `points` if the exercise has partial credit: stock nbgrader needs the number.
    """
    if judged_elsewhere:
        return None
    namespace = sys._getframe(1).f_globals
    exercise = find_exercise(name)
    if not (stale := _why_stale(name, exercise, namespace)) and not _enabled(name):
        print(WAITING)
        return None
    if exercise is None and not stale:
        if os.environ.get("NBGRADER_EXECUTION") == "autograde":
            raise CheckFailed(
                f"{name} has no check here. Grade in a course from `autograder init`."
            )
        print(f"{name} is checked after you hand it in.")
        return None
    outcome, printed = Outcome(0.0, stale), ""
    if exercise and not stale:
        outcome, printed = _judge(exercise, namespace)
    if outcome.credit == 1:
        print(f"✓ {name}: passed.")
        return None
    report = f"✗ {name}: {outcome.message}"
    if printed:
        report += f"\nThe last call printed:\n{printed}"
    partial = points is not None and outcome.credit > 0
    if os.environ.get(ANSWERS_ON) or (under_nbgrader() and not partial):
        raise CheckFailed(report)
    print(report)
    if outcome.detail and exercise and not (exercise.contest or under_nbgrader()):
        print(f'To search for the wrong line, run: from autograder import hint; hint("{name}")')
    return round(points * outcome.credit, 4) if under_nbgrader() and points is not None else None


def ready(*names: str, otherwise: str = "") -> bool:
    """Whether these answers are enabled and pass, so that a cell can use them.

    If not, it prints one line that names the unfinished ones. A cell that then runs a stand-in
    says so in `otherwise`, a sentence that is added to that line.
    """
    if judged_elsewhere:  # the grader runs such a cell only if an answer may depend on it
        return True
    namespace = sys._getframe(1).f_globals
    unfinished: dict[str, list[str]] = {}
    for name in names:
        if reason := why_not_ready(name, namespace):
            unfinished.setdefault(reason, []).append(name)
    if unfinished:
        parts = "; ".join(f"{', '.join(each)} ({reason})" for reason, each in unfinished.items())
        print(f"This cell needs {parts}. {otherwise}".strip())
        return False
    for name in names:
        if (exercise := find_exercise(name)) and exercise.convert:
            namespace[name] = _converting(namespace[name], exercise.convert)
    return True


def why_not_ready(name: str, namespace: dict[str, Any]) -> str:
    """A few words on why an answer cannot be used yet, or "" if it can."""
    exercise = find_exercise(name)
    if _why_stale(name, exercise, namespace):
        return "see its check"
    if name not in namespace:
        return "run its cell"
    if not _enabled(name):
        return f"{FLAG} is off"
    if exercise is None:  # only the instructor has its check
        return ""
    functions, outcome = _checked.get(name, (None, None))
    if outcome is None or functions != _parts(name, exercise, namespace):
        outcome, _ = _judge(exercise, namespace)
    if outcome.credit == 1:
        return ""
    return "no answer yet" if outcome.mistake == NO_ANSWER else NOT_PASSING


def _converting(answer: Callable[..., Any], convert: Callable[[Any], Any]) -> Callable[..., Any]:
    """`answer`, with its result in the type that later cells expect. A check accepts others too."""
    if getattr(answer, "converts", False):
        return answer

    @functools.wraps(answer)
    def converted(*args: Any, **kwargs: Any) -> Any:
        # A check passes copies, so an answer that changes its arguments passes it.
        copies = (each.copy() if isinstance(each, np.ndarray) else each for each in args)
        return convert(answer(*copies, **kwargs))

    vars(converted)["converts"] = True
    return converted


def find_exercise(name: str) -> Exercise | None:
    """The kit's exercise of this name."""
    from autograder.exercises import find  # late, since the grader's child may not read the checks

    return find(name)


def _parts(name: str, exercise: Exercise | None, namespace: dict[str, Any]) -> dict[str, object]:
    """The learner's functions on which this exercise's outcome depends."""
    supplied = [part for _, part in exercise.supplies] if exercise else []
    return functions_used(name, namespace, leave_out=supplied)


def _why_stale(name: str, exercise: Exercise | None, namespace: dict[str, Any]) -> str:
    reasons = (_watcher.stale.get(part) for part in _parts(name, exercise, namespace))
    return next(filter(None, reasons), "")


def _judge(exercise: Exercise, namespace: dict[str, Any]) -> tuple[Outcome, str]:
    """Run the check. Returns its outcome, and what the answer's last call printed."""
    name = exercise.name
    if exercise.contest:
        print(f"Running {name} on every task, which takes a few seconds…", flush=True)
    answers = Answers(namespace)
    peer = loopback(answers)
    # Stock nbgrader has no secret, but fresh inputs still defeat a table of the public ones.
    rng = np.random.default_rng(None if under_nbgrader() else PUBLIC_SEED)
    try:
        outcome = run_check(exercise, lambda method, *args: peer.call(ROOT, method, args, {}), rng)
    except KeyboardInterrupt as interrupt:
        outcome = Outcome(0.0, _interrupted(interrupt, namespace))
    if outcome.mistake == NO_FUNCTION and not under_nbgrader():
        outcome = Outcome(0.0, f"It is not defined yet. {RUN_ABOVE}")
    elif "NameError" in outcome.mistake and not under_nbgrader():
        advice = "If another cell defines that name, run that cell first."
        outcome = Outcome(0.0, outcome.mistake, f"{outcome.detail}\n{advice}")
    _checked[name] = _parts(name, exercise, namespace), outcome
    return outcome, answers.printed()[:1000]


def _interrupted(interrupt: KeyboardInterrupt, namespace: dict[str, Any]) -> str:
    for frame, line in reversed(list(traceback.walk_tb(interrupt.__traceback__))):
        if frame.f_globals is namespace:
            function = frame.f_code.co_qualname.partition(".")[0]
            return f"Interrupted in {function}, at line {line}: look for a loop that never ends."
    return "The check was interrupted."


def under_nbgrader() -> bool:
    """Whether nbgrader is running the notebook, to validate or to grade it."""
    return "NBGRADER_EXECUTION" in os.environ


def _enabled(name: str) -> bool:
    """The flag of this exercise: as set in the cell that last defined its function.

    A cell that only sets the flag counts for the answer that was run just before it.
    """
    shell = get_ipython()
    if shell is None or under_nbgrader() or os.environ.get(ANSWERS_ON):
        return True
    enabled, latest = True, False
    for cell in shell.history_manager.input_hist_parsed:  # type: ignore[union-attr]
        if name in cell or FLAG in cell:
            flag, defined = _read_cell(cell)
            if name in defined:
                enabled, latest = flag is not False, True
            elif flag is not None and defined:
                latest = False
            elif flag is not None and latest:
                enabled = flag
    return enabled


def _read_cell(cell: str) -> tuple[bool | None, set[str]]:
    """What a cell sets the flag to, and the other names that it defines."""
    flag, defined = None, set()
    for statement in parse(cell).body:
        match statement:
            case ast.Assign([ast.Name("RUN_EXERCISE")], value):
                flag = not isinstance(value, ast.Constant) or bool(value.value)
            case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]):
                defined.add(name)
    return flag, defined


if _shell := get_ipython():
    if under_nbgrader():
        # In the grader, `exit()` fails its cell and no more. Validate should say the same.
        _shell.user_ns.update(exit=sys.exit, quit=sys.exit)
    else:
        _watcher.watch(_shell)
