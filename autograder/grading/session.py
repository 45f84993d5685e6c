"""One notebook's child process, started afresh whenever the student's code ends it.

A new child first runs again every cell that had finished, so that only the culprit is lost.
`runners` has the two kinds of session: a real Jupyter kernel, and a quicker shell for the lessons.
"""

import contextlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from agentfix.sandbox import judge
from agentfix.sandbox.child import Child
from agentfix.sandbox.limits import (
    MIB,
    OverLimit,
    SandboxError,
    StartedProcess,
    Stopped,
    ended,
    out_of_memory,
)
from agentfix.sandbox.peer import Raised
from agentfix.sandbox.plan import Plan
from autograder.checking import Exercise, Outcome, run_check
from autograder.grading import outputs
from autograder.grading.folders import MAX_SUBMISSION
from autograder.grading.master import Terms
from autograder.grading.notebooks import Json, as_text
from autograder.grading.transfer import PIECE
from autograder.grading.workfolder import WorkFolder
from autograder.reading import definitions

STOPPED = "Stopped"  # the error's name when a cell breaks a limit, crashes or quits
RESTART_SECONDS = 1.0  # charged for each new child, so that endless crashing has an end too
OWN_SECONDS = 120.0  # for the kit's own work in the child, such as starting a kernel
MAX_OUTPUTS = 100 * MIB  # kept from one notebook; past that, only text is


@dataclass(frozen=True)
class Ran:
    """What running a cell gave."""

    outputs: list[Json] = field(default_factory=list)
    limit: str = ""  # the limit that stopped it, as in "ran past the time limit of 30 s"
    explanation: str = ""  # of the result, in words that the student's code did not choose

    @property
    def _error(self) -> Json:
        return next((each for each in self.outputs[::-1] if "ename" in each), {})

    @property
    def error(self) -> str:
        """The name of the exception, if the cell failed."""
        return self._error.get("ename", "")

    @property
    def summary(self) -> str:
        """The exception's name and message."""
        name, message = self.error, self._error.get("evalue", "").strip()
        return message if name == STOPPED else f"{name}: {message}" if message else name

    @property
    def line(self) -> int:
        """The line of the cell on which it failed, or 0. The student's code can choose this."""
        text = outputs.without_colours("\n".join(self._error.get("traceback", [])))
        latest = text.rpartition("Traceback (most recent call last)")[2]
        found = re.search(r"(?m)^(?:-*> *|line )(\d{1,6})\b", latest)
        return int(found[1]) if found else 0


def stopped(stop: Stopped, before: list[Json] | None = None) -> Ran:
    """The result of a cell that the judge had to end, after the outputs `before`."""
    shown = [each for each in before or [] if each["output_type"] in ("stream", "display_data")]
    limit = str(stop) if isinstance(stop, OverLimit) else ""
    text = f"This cell {stop}."
    return Ran([*shown, outputs.error(STOPPED, text)], limit, text)


class Session(ABC):
    """Runs one notebook's cells and checks."""

    MAX_UNFINISHED = 0  # calls of trials that a child may be left in, and still serve the next

    def __init__(self, plan: Plan, terms: Terms, folder: WorkFolder) -> None:
        self.plan, self.terms, self.folder = plan, terms, folder
        self._child: Child | None = None
        self._finished: list[tuple[str, float]] = []
        self._spent, self._unfinished = 0.0, 0
        self._room = MAX_OUTPUTS

    @abstractmethod
    def _begin(self, child: Child, archives: list[str]) -> None:
        """Get a new child ready to run cells."""

    @abstractmethod
    def _execute(self, child: Child, source: str, seconds: float) -> tuple[Any, Stopped | None]:
        """The first piece of a cell's outputs, and the limit that interrupted it, if any."""

    @abstractmethod
    def _call_answer(self, child: Child, *args: Any) -> Any:
        """Call a method of the child's `answers.Answers`."""

    @property
    def spent(self) -> float:
        """Seconds charged so far."""
        return self._spent + (self._child.spent if self._child else 0.0)

    def run(self, source: str, seconds: float, *, replay: bool = True) -> Ran:
        """Run a cell. If it has to be stopped, what it defined before its last step is kept.

        Without `replay` it is only a trial, which a new child does not run again.
        """
        finished = self._finished if replay else []
        try:
            with self._turn() as child:
                piece, interrupted = self._execute(child, source, seconds)
                ran = Ran(self._read_outputs(child, piece))
        except StartedProcess:
            raise
        except Stopped as stop:
            if replay and (salvaged := definitions(source)) and salvaged != source:
                self.run(salvaged, seconds)
            return stopped(stop)
        if interrupted:
            finished.append((definitions(source), seconds))
            return stopped(interrupted, ran.outputs)
        finished.append((source, seconds))
        return ran

    def check(
        self, exercise: Exercise, rng: np.random.Generator, seconds: float, trial: bool = False
    ) -> tuple[Outcome, str]:
        """Run one of the kit's checks. Returns its outcome, and the limit that it met, if any.

        A `trial` decides no mark, so it may leave the child in mid-call, which saves a restart.
        """
        calls = 0

        def call(*args: Any) -> Any:
            nonlocal calls
            calls += 1
            try:
                result = self._call_answer(child, *args)
            except Raised:
                calls -= 1
                raise
            calls -= 1
            return result

        try:
            with self._turn() as child, child.within(seconds):
                outcome = run_check(exercise, call, rng)
        except StartedProcess:
            raise
        except Stopped as stop:
            return Outcome(0.0, f"Your function {stop}."), stopped(stop).limit
        # If the check saw a mistake from inside a callback, the child is in mid-call. After a
        # contest it has seen the whole class's inputs, which a later cell could print.
        self._unfinished += calls
        if self._unfinished > self.MAX_UNFINISHED * trial or exercise.contest:
            self.close()
        detail = as_text(outcome.detail)[: outputs.MAX_TEXT]
        return replace(outcome, mistake=as_text(outcome.mistake), detail=detail), ""

    def changes(self, restart: bool) -> bytes:
        """An archive of the changes to the working folder. `restart` replays a child that ended."""
        if not (self._child or restart):
            return b""
        with self._turn() as child, child.within(OWN_SECONDS):
            return _receive(child, own_call(child, "changes"), MAX_SUBMISSION)

    def close(self) -> None:
        """End the child. The next cell or check starts another."""
        if self._child:
            self._spent += self._child.spent
            self._child.close()
            self._child, self._unfinished = None, 0

    @contextlib.contextmanager
    def _turn(self) -> Iterator[Child]:
        child = self._child or self._start()
        try:
            yield child
        except Stopped:
            self.close()
            self._spent += RESTART_SECONDS
            raise

    def _start(self) -> Child:
        while not self._child:
            self._child = child = judge.start(self.plan)
            try:
                archives = self.folder.fill(child)
                with child.within(OWN_SECONDS):
                    self._begin(child, archives)
            except (Raised, Stopped) as error:
                cause = error.summary() if isinstance(error, Raised) else f"it {error}"
                raise SandboxError(f"the notebook's kernel did not start ({cause})") from None
            for number, (source, seconds) in enumerate(self._finished):
                try:
                    with self._turn():
                        self._execute(child, source, seconds)
                except StartedProcess:
                    raise
                except Stopped:  # it finished once, and not this time
                    del self._finished[number]
                    break
        return self._child

    def _read_outputs(self, child: Child, piece: Any) -> list[Json]:
        if isinstance(piece, bytes) and len(piece) < PIECE:
            data = piece
        else:
            with child.within(OWN_SECONDS):
                data = _receive(child, piece, MAX_OUTPUTS)
        try:
            cleaned = outputs.clean(json.loads(data), self.terms)
        except ValueError, RecursionError:
            raise Stopped("broke the shell that runs it") from None
        self._room -= len(data)
        for output in cleaned if self._room < 0 else ():
            if "data" in output:
                output["data"] = {"text/plain": output["data"].get("text/plain", "")[:1000]}
        return cleaned


def own_call(child: Child, name: str, *args: Any) -> Any:
    """Call the kit's own code in the child. It fails only if the student's code has damaged it."""
    try:
        return child.call(name, *args)
    except Raised as error:
        if error.name == "KernelDied" and re.fullmatch(r"\d{1,3}|-[1-5]?\d", str(error)):
            raise ended(int(str(error)), child.limits) from None
        if "MemoryError" in error.summary():
            raise out_of_memory(child.limits) from None
        raise Stopped("broke the shell that runs it") from None


def _receive(child: Child, piece: Any, limit: int) -> bytes:
    """All the pieces of something that the child has begun to send: see `transfer`."""
    pieces = [piece]
    while isinstance(piece, bytes) and len(piece) == PIECE:
        if len(pieces) * PIECE > limit:
            raise OverLimit(f"made more than the limit of {limit // MIB} MiB of output")
        pieces.append(piece := own_call(child, "next_piece"))
    if not isinstance(piece, bytes):
        raise Stopped("broke the shell that runs it")
    return b"".join(pieces)
