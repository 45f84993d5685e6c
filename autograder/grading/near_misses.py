"""Search for one small edit that makes a wrong answer pass, with lesson 5's templates and ranker.

Each candidate runs in the session's sandbox, and only the test judges it. The search never sees a
solution. An edit that passes is evidence of where the mistake is, and not proof.
"""

import ast
import contextlib
import difflib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from agentfix.repair.agent import candidates, rank
from agentfix.repair.ranker import shipped
from agentfix.repair.syntax.edits import Edit
from agentfix.repair.syntax.program import is_editable, parse
from agentfix.sandbox.limits import StartedProcess
from autograder.checking import Exercise
from autograder.grading import outputs
from autograder.grading.notebooks import Cell, as_text
from autograder.grading.session import Session

SECONDS = 2.7  # for one search, so that a learner has an answer within 3
RUN_SECONDS = 1.0  # at most, for one candidate
FRESH_SEEDS = 3
LOOP_TURNS = 50_000  # of all a candidate's `while` loops, so that an endless one costs little
MAX_SOURCE = 10_000  # characters in a cell that is searched
KINDS = {  # by the family of the template
    "comparison": "change a comparison",
    "arithmetic": "change an operator",
    "update": "change how a variable is updated",
    "logic": "change the logic of a condition",
    "emptiness": "change a test for None, or for being empty",
    "off by one": "add or subtract 1",
    "constant": "change a constant",
    "variable": "use another variable",
    "stand-in": "use another value",
    "function": "call another function",
    "argument": "change an argument or an index",
    "order": "swap two values",
    "brackets": "move the brackets",
    "missing call": "add a call",
    "missing term": "add a term",
    "missing condition": "add a condition",
    "extra call": "remove a call or a slice",
    "extra term": "remove a term",
    "extra condition": "remove a condition",
    "flow": "change a keyword",
    "extra statement": "remove a statement",
    "misplaced": "move a statement, or change its indent",
    "missing statement": "add a statement",
    "missing guard": "handle an empty input first",
}

Seed = int | list[int] | None
Test = Callable[[ast.Module, float], bool]  # does this code pass, within so many seconds?


@dataclass(frozen=True)
class NearMiss:
    """An edit to a cell, after which its test passes."""

    line: int  # in the cell, from 1
    code: str  # that line, as the student wrote it
    kind: str
    template: str  # such as "< → <=": answers with the same mistake share it
    diff: str  # a hidden test may have chosen its values, so feedback never shows it

    @property
    def hint(self) -> str:
        """Where to look, without the edit itself."""
        return f"One small edit makes this pass: {self.kind}. Look at line {self.line}: {self.code}"


def for_check(
    session: Session, source: str, exercise: Exercise, seed: Seed, deadline: float
) -> NearMiss | None:
    """An edit to a cell's functions that passes the check under `seed`, and then fresh seeds."""

    def test_with(seed: Seed) -> Test:
        def passes(tree: ast.Module, seconds: float) -> bool:
            if seed is None:
                session.close()  # no earlier trial may affect the verdict
            functions = (each for each in tree.body if isinstance(each, ast.FunctionDef))
            if session.run("\n".join(map(ast.unparse, functions)), seconds, replay=False).error:
                return False
            rng = np.random.default_rng(seed)
            return session.check(exercise, rng, seconds, trial=True)[0].credit == 1

        return passes

    if exercise.contest:  # its inputs are the whole class's, and its check takes seconds
        return None
    return _search(source, test_with(seed), [test_with(None)] * FRESH_SEEDS, deadline)


def for_cell(session: Session, source: str, test: Cell, deadline: float) -> NearMiss | None:
    """An edit to a cell, after which an ordinary test cell earns all its points."""

    def passes(tree: ast.Module, seconds: float) -> bool:
        if session.run(ast.unparse(tree), seconds, replay=False).error:
            return False
        ran, points = session.run(test.source, seconds, replay=False), test.points or 1.0
        return not ran.limit and outputs.score(ran.outputs, points) == points

    return _search(source, passes, [passes], deadline)


def _search(source: str, quick: Test, confirm: list[Test], deadline: float) -> NearMiss | None:
    def passes(test: Test, tree: ast.Module) -> bool:
        left = deadline - time.monotonic()
        return left > 0 and test(tree, min(left, RUN_SECONDS))

    if not (0 < len(source) <= MAX_SOURCE and is_editable(source)):
        return None
    with contextlib.suppress(StartedProcess):
        if passes(quick, _bounded(source)):  # so it failed for a cause outside this cell
            return None
        for edit, patch in _patches(source):
            if time.monotonic() > deadline:
                break
            if passes(quick, _bounded(patch)) and all(passes(t, ast.parse(patch)) for t in confirm):
                return _describe(source, edit)
    return None


def _patches(source: str) -> Iterator[tuple[Edit, str]]:
    """Every valid edit, the likeliest first. There is no coverage, so each line is suspected."""
    lines = range(1, source.count("\n") + 2)
    report = [{"passed": False, "lines": lines, "message": "AssertionError"}]
    for candidate in rank(candidates(source, report), shipped()):
        patch = candidate.edit.apply(source)
        if "RUN_EXERCISE" not in ast.unparse(candidate.edit.statement) and parse(patch):
            yield candidate.edit, patch


def _bounded(source: str) -> ast.Module:
    """The code, in which a function's `while` loops raise StopIteration after `LOOP_TURNS`."""
    tree = ast.parse(source)
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        if loops := [node for node in ast.walk(function) if isinstance(node, ast.While)]:
            function.body[:0] = ast.parse(f"_turns = iter(range({LOOP_TURNS}))").body
            for loop in loops:
                loop.body[:0] = ast.parse("_turns.__next__()").body
    return tree


def _describe(source: str, edit: Edit) -> NearMiss:
    old, new = source.split("\n"), edit.apply(source).split("\n")
    line = getattr(edit.node, "lineno", edit.statement.lineno)
    changes = list(difflib.unified_diff(old, new, lineterm="", n=0))[2:]
    diff = "\n".join(each for each in changes if not each.startswith("@@"))
    code, kind = as_text(old[line - 1].strip()[:100]), KINDS[edit.template.family]
    return NearMiss(line, code, kind, str(edit.template), as_text(diff))
