"""The whole service: lesson 10's loop on a folder of tickets, with the learner's parts in it.

Each shift is a process of its own, so that it can really be killed. The parts reach it as a pickle
from its parent. They are the user's own code, and are not confined; the patches that they test are.
Like every loop it wakes at most six times in ten minutes; further tickets wait for a later shift.
"""

import ast
import contextlib
import functools
import itertools
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cloudpickle
import psutil

from agentfix.capstone.contest import Player, attempt
from agentfix.capstone.team import SPEC
from agentfix.errors import InputError
from agentfix.gate.journal import Journal
from agentfix.loops import workspace
from agentfix.loops.lease import Lease
from agentfix.loops.store import Store
from agentfix.loops.turn import Turn
from agentfix.loops.worker import Worker
from agentfix.repair.syntax.program import parse
from agentfix.rollout import Trace
from agentfix.sandbox import wire
from agentfix.saving import write_atomically
from agentfix.suites import Cases
from agentfix.tasks import Task
from agentfix.verifier import verify

__all__ = ["Parts", "Service", "ticket"]

Repair = Callable[[str], str | None]  # from a ticket's text to a patch, if there is one
Responder = Callable[[Turn], str]  # such as `Parts`
Passes = Callable[[str], bool]  # whether a source passes the ticket's tests
Decide = Callable[[str | None, Passes], str]  # what became of a write, from the file found

AGENT = "main"
SHIFT_SECONDS = 600
FORM = "a ticket is a function, then lines like `assert f(1, 2) == 3` with literal values"
BEFORE_START, BEFORE_FILE, AFTER_FILE = KILL_POINTS = (
    "before the journal has the write",
    "before the file is written",
    "after the file is written",
)


@dataclass(frozen=True)
class Parts:
    """The learner's functions, joined into a responder for the loop."""

    agent: Player
    tested_patch: Callable[[Trace], str | None]
    answer_ticket: Callable[[Turn, Repair], str]

    def repair(self, text: str) -> str | None:
        """Run the agent on a ticket's text. Returns a tested patch, if it found one."""
        return self.tested_patch(attempt(self.agent, read_ticket(text)).trace)

    def __call__(self, turn: Turn) -> str:
        """Answer one ticket."""
        return self.answer_ticket(turn, self.repair)


class Service:
    """The service, which keeps `inbox/`, `patches/` and a store in an empty folder. Use `with`."""

    def __init__(self, folder: Path, respond: Responder) -> None:
        self.home, self.respond = folder.resolve(), respond
        self.inbox, self.patches = self.home / "inbox", self.home / "patches"
        self.inbox.mkdir()
        self.patches.mkdir()
        self.store = Store.open(self.home)
        self.store.configure(AGENT, workspace=str(self.patches))
        self.store.add("tickets", "folder", str(self.inbox), can=["act"])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.store.db.close()

    def deliver(self, tasks: Iterable[Task]) -> None:
        """Put a ticket for each task into the inbox."""
        paths = (self.inbox / f"ticket-{number}.py" for number in itertools.count(1))
        for task, path in zip(tasks, itertools.filterfalse(Path.exists, paths), strict=False):
            write_atomically(path, ticket(task).encode())

    def allow(self) -> None:
        """Give the loop permission to write patches."""
        workspace.allow(self.store, self.patches)

    def shift(self, *, killed: bool = False, when: str = AFTER_FILE) -> None:
        """Run a worker until it is idle, or kill it at one of its first write's `KILL_POINTS`."""
        if when not in KILL_POINTS:
            raise ValueError(f"a worker can be killed {', or '.join(KILL_POINTS)}; not {when!r}")
        done = subprocess.run(
            [sys.executable, "-m", __name__],
            input=cloudpickle.dumps((self.home, self.respond, when if killed else None)),
            capture_output=True,
            timeout=SHIFT_SECONDS,
            check=False,
        )
        if done.returncode and (done.stderr or not killed):
            raise RuntimeError(f"the worker failed:\n{done.stderr.decode(errors='replace')}")

    def settle(self, decide: Decide) -> None:
        """Show `decide` the file behind each unknown write, and record what it finds out.

        A write that failed leaves its ticket answered but not repaired. So the ticket gets a
        new time stamp, which the loop takes for a new event.
        """
        journal = self.store.journal
        for step in journal.in_state("unknown", f"{AGENT}/"):
            name = journal.entries(step.id)[0].detail.removeprefix("write ")
            path = self.patches / name
            found = path.read_text("utf-8-sig", "replace") if path.exists() else None
            state: Any = decide(found, self._tests_of(name))
            if state == "failed":
                (self.inbox / name).touch()
            if state != "unknown":
                journal.settle(step.id, state, "the file was looked at")

    def _tests_of(self, name: str) -> Passes:
        task = read_ticket((self.inbox / name).read_text("utf-8-sig", "replace"))
        return lambda source: verify(source, task.entry_point, task.public).passed

    def status(self) -> list[tuple[str, str, str, bool]]:
        """For each ticket: its name, its reply or state, its journal, and if it has a patch."""
        journal, rows = self.store.journal, []
        for message in self.store.messages("event IS NOT NULL"):
            name = (message.event or "").rpartition("@")[0]
            writes = journal.latest(f"{AGENT}/{message.number}/")
            story = " → ".join(step.state for each in writes for step in journal.entries(each.id))
            has_failed = message.due or message.state == "failed"
            stuck = f"({message.state}) {message.problem if has_failed else ''}".strip()
            rows.append((name, message.reply or stuck, story, (self.patches / name).exists()))
        return rows


def ticket(task: Task) -> str:
    """A task as a ticket: its function, then an `assert f(...) == ...` line for each case."""
    return f"{task.source}\n\n{Cases(task.entry_point, task.public).text()}"


def read_ticket(text: str) -> Task:
    """The task in a ticket. It has no private cases, so its public ones stand in for them."""
    text = text.removeprefix("\ufeff")
    body = tree.body if (tree := parse(text)) else []
    tests = list(itertools.dropwhile(lambda each: not isinstance(each, ast.Assert), body))
    try:
        found = [_case(each) for each in tests]
        (name,) = {name for name, _ in found}
        cases = tuple(case for _, case in found)
        wire.encode(cases)  # a literal such as `...` could not be sent to a patch
    except ValueError, TypeError, OverflowError:
        raise InputError(FORM) from None
    if tests == body or tests[0].col_offset:
        raise InputError(FORM)
    source = "\n".join(re.split(r"\r\n?|\n", text)[: tests[0].lineno - 1]).rstrip() + "\n"
    return Task(name, SPEC, source, name, cases, cases)


def _case(test: ast.stmt) -> tuple[str, tuple[list[object], object]]:
    match test:
        case ast.Assert(ast.Compare(ast.Call(ast.Name(name), args, []), [ast.Eq()], [expected])):
            return name, ([ast.literal_eval(each) for each in args], ast.literal_eval(expected))
    raise InputError(FORM)


def _once(
    kill: str | None, journal: Journal, id: str, request: str, act: Callable[[], str]
) -> None:
    """`Journal.once`, in a process that is killed when it reaches the point `kill`."""

    def reach(point: str) -> None:
        if point == kill:
            psutil.Process().kill()

    def write() -> str:
        reach(BEFORE_FILE)
        outcome = act()
        reach(AFTER_FILE)
        return outcome

    reach(BEFORE_START)
    journal.once(id, request, write)


def _work(home: Path, respond: Responder, kill: str | None) -> None:
    store = Store.open(home)
    with contextlib.closing(store.db):
        store.update("loops", "tickets", due=0)  # look in the folder now
        Worker(Lease(store, AGENT), respond, once=functools.partial(_once, kill)).drain()


if __name__ == "__main__":
    _work(*pickle.load(sys.stdin.buffer))
