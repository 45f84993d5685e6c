"""How a check is written, and how it is run: the same way for the learner and for the grader.

@exercise()
def check_median(answer, rng):
    values = rng.normal(size=6)
    expect(answer, [values], np.median(values), {"That is the mean.": values.mean()})
"""

import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agentfix.sandbox.peer import Abort, Raised
from agentfix.sandbox.wire import Record, is_table
from agentfix.verifier import show as brief
from autograder.answers import Name, first_argument_after
from autograder.tensors import gradients_of, value_of

__all__ = ["Answer", "Mistake", "as_numbers", "close", "exercise", "expect"]

Check = Callable[["Answer", np.random.Generator], None]
Function = Callable[..., Any]
Library = Function | str  # a library function, or its dotted path if it must not be imported here


class Mistake(Abort):
    """What is wrong with an answer.

    `name` is one fixed sentence, by which a class's mistakes are counted. `detail` is the evidence.
    `credit` is the share of the marks that the answer still earns.
    """

    def __init__(self, name: str, detail: str = "", credit: float = 0.0) -> None:
        super().__init__(name)
        self.name, self.detail, self.credit = name, detail, credit


@dataclass(frozen=True)
class Exercise:
    """A check and its settings, as `exercise` describes them."""

    name: str  # of the function that the learner writes
    check: Check
    rebuilds: tuple[Name, ...]
    supplies: tuple[Name, ...]
    slowness: float
    contest: bool = False
    hides: tuple[Path, ...] = ()
    convert: Function | None = None
    tensors: bool = False


def exercise(
    *,
    rebuilds: Iterable[Library] = (),
    supplies: Iterable[Library] = (),
    slowness: float = 1,
    contest: bool = False,
    hides: Iterable[Path] = (),
    convert: Function | None = None,
    tensors: bool = False,
) -> Callable[[Check], Exercise]:
    """Make `check_NAME(answer, rng)` the check of the learner's function `NAME`.

    rebuilds: library functions that the answer may not call.
    supplies: library functions that stand in for the learner's own of the same name meanwhile,
        so that a wrong earlier answer costs nothing here.
    slowness: how many times the usual time limit a right answer may need.
    contest: the whole class gets the same `rng`, and `answer.scores` makes a leaderboard. Such a
        check must keep its inputs, and the text of the answer's errors, out of its messages.
    hides: files and folders that a graded notebook with this exercise cannot read.
    convert: gives the result the type that the lesson's later cells need, such as `np.asarray`
        where the check also accepts lists. `ready` applies it to an answer that has passed.
    tensors: the answer is written in PyTorch. It gets each array as a tensor, its result comes back
        as an array, and `answer.gradients` differentiates it.
    """

    def make(check: Check) -> Exercise:
        name = check.__name__.removeprefix("check_")
        rebuilt, supplied = (tuple(map(_name_of, each)) for each in (rebuilds, supplies))
        return Exercise(
            name, check, rebuilt, supplied, slowness, contest, tuple(hides), convert, tensors
        )

    return make


def _name_of(function: Library) -> Name:
    if isinstance(function, str):
        module, _, name = function.rpartition(".")
        return module, name
    return function.__module__, function.__name__


class Score(NamedTuple):
    """How an answer did on one task of a contest, from 0 to 1. Only staff see it."""

    task: str
    group: str  # the task's source function
    own: float
    baseline: float


@dataclass(frozen=True)
class Outcome:
    """The result of one check."""

    credit: float  # from 0 to 1
    mistake: str = ""
    detail: str = ""
    scores: tuple[Score, ...] = ()

    @property
    def message(self) -> str:
        """The mistake with its evidence, or the word for a pass."""
        return f"{self.mistake}\n{self.detail}".strip() or "Passed."


class Answer:
    """The learner's function, as a check sees it: plain data goes in and plain data comes out."""

    def __init__(self, exercise: Exercise, call: Function) -> None:
        self._name, self._call = exercise.name, call
        self.scores: list[Score] = []  # for a contest's check to fill in
        self._rules = list(exercise.rebuilds), list(exercise.supplies)
        self._through = _name_of(value_of) if exercise.tensors else None
        self._latest: tuple[Sequence[Any], dict[str, Any]] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._latest = args, kwargs
        return self._call("call", self._name, *self._rules, list(args), kwargs, self._through)

    def changes_first_argument(self, *args: Any) -> bool:
        """Whether the answer changes it. An ordinary call hides that, since it passes a copy."""
        self._latest, through = (args, {}), _name_of(first_argument_after)
        return not close(
            self._call("call", self._name, *self._rules, list(args), {}, through), args[0]
        )

    def gradients(self, weights: Any, *args: Any) -> Any:
        """For a PyTorch answer: the gradient of `(result * weights).sum()` for each argument."""
        self._latest = args, {}
        through = _name_of(gradients_of)
        return self._call("call", self._name, *self._rules, [weights, *args], {}, through)

    def latest_call(self) -> str:
        """The latest call, as a line for a message."""
        if self._latest is None:
            return ""
        args, kwargs = self._latest
        shown = [*map(show, args), *(f"{key}={show(value)}" for key, value in kwargs.items())]
        if self._through:  # as the answer got them, so that the learner can paste the call
            shown = [each.replace("array(", "torch.tensor(") for each in shown]
            if sum(map(len, shown)) > 70:
                return _line(
                    "call", "\n    ".join([f"{self._name}(", *(f"{x}," for x in shown), ")"])
                )
        return _line("call", f"{self._name}({', '.join(shown)})")

    def wrong(self, name: str, got: Any, expected: Any) -> Mistake:
        """A mistake that shows the latest call, what came back, and what should have."""
        lines = [self.latest_call(), _line("got", show(got)), _line("expected", show(expected))]
        return Mistake(name, "\n".join(lines))


def expect(
    answer: Answer,
    args: Sequence[Any],
    expected: Any,
    mistakes: Mapping[str, Any] | None = None,
    tolerance: float = 1e-6,
) -> None:
    """Require `answer(*args)` to be `close` to `expected`.

    `mistakes` maps the sentence that names a known mistake to the result that it would give.
    """
    got = answer(*args)
    if close(got, expected, tolerance):
        return
    for name, symptom in (mistakes or {}).items():
        if close(got, symptom, tolerance):
            raise answer.wrong(name, got, expected)
    name = "The result is not what was expected."
    if got is None:
        name = "Your function returned None. Is a `return` missing?"
    elif isinstance(expected, np.ndarray) and (array := as_numbers(got)) is not None:
        if array.shape != expected.shape:
            name = "The result has the wrong shape."
        elif np.isfinite(expected).all() and not np.isfinite(array).all():
            name = "The result holds nan or inf."
    raise answer.wrong(name, got, expected)


def close(got: Any, expected: Any, tolerance: float = 1e-6) -> bool:
    """Equal but for rounding. Lists, tuples and arrays are alike, and `got` may be anything."""
    if type(got) is type(expected) and type(got) in (str, int, bool, float) and got == expected:
        return True  # the usual case, which needs no NumPy
    if is_table(expected):
        return type(got) is type(expected) and close(_parts(got), _parts(expected), tolerance)
    got = got.to_numpy() if is_table(got) else got
    if isinstance(expected, np.ndarray) and expected.dtype.kind in "biuf":
        array = as_numbers(got)
        if array is None or array.shape != expected.shape:
            return False
        return bool(np.allclose(array, expected, tolerance, tolerance, equal_nan=True))
    got, expected = (
        x.tolist() if isinstance(x, np.ndarray | np.generic) else x for x in (got, expected)
    )
    if isinstance(expected, list | tuple):
        if not (isinstance(got, list | tuple) and len(got) == len(expected)):
            return False
        return all(close(*pair, tolerance) for pair in zip(got, expected, strict=True))
    if isinstance(expected, Record):
        return type(got) is type(expected) and close(vars(got), vars(expected), tolerance)
    if isinstance(expected, dict):
        if not (isinstance(got, dict) and got.keys() == expected.keys()):
            return False
        return all(close(got[key], expected[key], tolerance) for key in expected)
    if isinstance(expected, float):
        return isinstance(got, numbers.Real) and close(got, np.array(expected), tolerance)
    return bool(got == expected)


def _parts(table: Any) -> list[Any]:
    """The labels and columns of a DataFrame or Series, with None for each missing value."""
    labels = [axis.to_flat_index().to_series() for axis in table.axes]
    columns = [column for _, column in table.items()] if table.ndim == 2 else [table]
    return [
        part.to_numpy(float, na_value=np.nan)
        if part.dtype.kind in "biuf"
        else part.astype(object).where(part.notna(), None).tolist()
        for part in labels + columns
    ]


def as_numbers(value: Any) -> np.ndarray[Any, np.dtype[np.float64]] | None:
    """`value` as an array of floats, or None if it is not a block of real numbers."""
    try:
        array = np.asarray(value)
    except ValueError, TypeError, OverflowError:
        return None
    return array.astype(float) if array.dtype.kind in "biuf" else None


def show(value: Any) -> str:
    """A value as a learner would like to read it."""
    if isinstance(value, np.ndarray):
        if value.size > 60 or value.dtype.kind not in "biuf":
            return f"<array of shape {value.shape}>"
        rounded = value.astype(float).round(4) + 0.0 if value.dtype.kind == "f" else value
        return f"array({rounded.tolist()})"
    if is_table(value):
        return f"{type(value).__name__}\n{value.to_string(max_rows=12)}"[:1500]
    if isinstance(value, Record):
        known = getattr(value, "__dataclass_fields__", {})
        unshown = {name for name, field in known.items() if not field.repr}
        fields = (
            f"{name}={show(field)}" for name, field in vars(value).items() if name not in unshown
        )
        return f"{type(value).__name__}({', '.join(fields)})"[:1500]
    if isinstance(value, list) and value:
        return f"[{', '.join(map(show, value[:12]))}{', ...' * (len(value) > 12)}]"[:1500]
    if hasattr(type(value), "shared"):
        return f"<{type(value).__name__}>"
    if callable(value):
        return f"<{getattr(value, '__name__', 'function')}>"
    return brief(value)


NO_FUNCTION = "The notebook does not define this function."
NO_ANSWER = "There is no answer yet."
STUB_LEFT_IN = "`raise NotImplementedError` was left above your answer. Delete that line."
NOT_PLAIN = "Your function must return plain data, such as a number, list, dict or array."
_EXPLANATIONS = {
    "Missing": NO_FUNCTION,
    "Blank": NO_ANSWER,
    "StubLeftIn": STUB_LEFT_IN,
    "Borrowed": "Your answer calls the library function that this exercise asks you to write.",
    "NotPlain": NOT_PLAIN,
}


def run_check(exercise: Exercise, call: Function, rng: np.random.Generator) -> Outcome:
    """Judge one answer. `call(name, *args)` reaches the methods of an `answers.Answers`.

    An exception from the check itself is a fault of the kit, and is left to rise.
    """
    answer = Answer(exercise, call)
    try:
        exercise.check(answer, rng)
    except Mistake as mistake:
        return Outcome(mistake.credit, mistake.name, mistake.detail, tuple(answer.scores))
    except Raised as error:
        if error.name in _EXPLANATIONS:
            return Outcome(0.0, _EXPLANATIONS[error.name], str(error))
        lines = [answer.latest_call(), _line("error", error.summary())]
        for file, number, function, text in error.frames:
            if not file.endswith(("answers.py", "tensors.py")):
                lines.append(_line("in", f"{function}, line {number}: {text}"))
        return Outcome(0.0, f"Your function raised {error.name}.", "\n".join(lines))
    return Outcome(1.0, scores=tuple(answer.scores))


def _line(label: str, text: str) -> str:
    return f"  {label + ':':10}{text}"
