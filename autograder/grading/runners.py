"""The two ways to run a notebook: in a real Jupyter kernel, or in a quicker shell.

The shell is only for the kit's own lessons, whose marks all come from checks outside the child. If
a student's code may have lost a mark for want of a kernel, `marking` runs it again in one.
"""

import ast
import contextlib
import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from agentfix import verifier
from agentfix.sandbox import judge
from agentfix.sandbox.child import Child
from agentfix.sandbox.limits import Limits, SandboxError, Stopped, out_of_time
from agentfix.sandbox.peer import ROOT, Peer
from agentfix.sandbox.plan import Machine, Plan
from autograder.grading.master import Master, Terms, exercise_name
from autograder.grading.names import without_magics
from autograder.grading.session import Session, own_call
from autograder.grading.workfolder import WorkFolder

INTERRUPT_SECONDS = 2.0  # that an interrupted cell gets to stop in, before its kernel is ended
PLOTTING = ("matplotlib.pyplot", "matplotlib.backends.backend_agg")
# Slow to import, and the same whether that is done before a kernel starts or by one of its cells.
SAFE_TO_PRELOAD = r"""(?x)(agentfix|autograder|matplotlib|networkx|numpy|pandas|PIL|scipy|seaborn
    |sklearn|statsmodels|sympy)\b(?!\.viz)"""
VARIABLES = (
    ("MPLBACKEND", "module://matplotlib_inline.backend_inline"),
    ("MPLCONFIGDIR", str(user_cache_path("agentfix") / "matplotlib")),
    ("NBGRADER_EXECUTION", "autograde"),
    ("PIP_NO_INDEX", "1"),  # so that `pip install` does not wait for the network
)


class ShellSession(Session):
    """A bare IPython shell, forked with the lesson's imports. It may start no process."""

    MAX_UNFINISHED = 30  # each keeps about a dozen frames of the child's stack

    def __init__(self, master: Master, terms: Terms, folder: WorkFolder, plots: bool) -> None:
        plan = Plan(
            "autograder.grading.shell",
            _imports(master) + PLOTTING * plots,
            Limits(terms.memory_for(master), disk_mib=256, starts=64, processes=False),
            reads_kit=True,
            hidden=_hidden(master, terms),
            variables=VARIABLES,
        )
        super().__init__(plan, terms, folder)

    def _begin(self, child: Child, archives: list[str]) -> None:
        child.call("begin", _verify, self.folder.path, archives)

    def _execute(self, child: Child, source: str, seconds: float) -> tuple[Any, Stopped | None]:
        with child.within(seconds):
            return own_call(child, "run", source), None

    def _call_answer(self, child: Child, *args: Any) -> Any:
        return child.call(*args)


def _verify(source: str, entry_point: str, cases: Any, *, seconds: float) -> verifier.Verdict:
    """`verify`, as lent to the child. What the patch uses counts against the child's own time."""
    return verifier.verify(source, entry_point, cases, seconds=min(seconds, 10.0))


class KernelSession(Session):
    """The kernel that the source names, on a small machine of its own."""

    def __init__(self, master: Master, terms: Terms, folder: WorkFolder, plots: bool) -> None:
        from autograder.grading import kernels  # a lesson need not wait for Jupyter's imports

        self._kernel = kernel = kernels.find(
            terms.kernel or master.kernel or kernels.OWN, terms.any_kernel
        )
        self._checks = master.uses_kit
        if missing := [str(path) for path in terms.data_folders if not path.exists()]:
            raise SandboxError(f"c.Grader.data_folders names {missing[0]}, which is not there")
        if not (kernel.python or judge.has_namespaces() or judge.why_unconfined()):
            raise SandboxError(
                "only an IPython kernel can be confined here, since user namespaces are forbidden; "
                "allow them, or name the assignment in c.Grader.stock"
            )
        wanted = [
            *_imports(master),
            *PLOTTING * plots,
            *["autograder.grading.bridge"] * self._checks,
        ]
        preload = [name for name in wanted if re.match(SAFE_TO_PRELOAD, name) and kernel.is_own]
        plan = Plan(
            "autograder.grading.relay",
            tuple(preload),
            Limits(terms.memory_for(master), disk_mib=2048, starts=512),
            reads_kit=True,
            hidden=_hidden(master, terms) + kernel.hidden,
            variables=VARIABLES + kernel.variables * kernel.is_own,
            machine=Machine(terms.root, (*kernel.readable, *terms.data_folders)),
        )
        super().__init__(plan, terms, folder)

    def _begin(self, child: Child, archives: list[str]) -> None:
        seccomp = None
        if not judge.has_namespaces():
            _link_data(self.terms, Path(child.scratch))
            if not judge.why_unconfined():
                from agentfix.sandbox import rules

                seccomp = rules.number("seccomp"), rules.connected_filter()
        kernel, path = self._kernel, self.folder.path
        command, variables = list(kernel.command), dict(kernel.variables)
        child.call(
            "begin", command, variables, path, archives, kernel.python, self._checks, seccomp
        )
        replies: list[Any] = []

        def receive() -> bytes:
            if not isinstance(reply := replies.pop(), bytes):
                raise Stopped("broke the shell that runs it")
            return reply

        self._bridge = Peer(lambda data: replies.append(own_call(child, "exchange", data)), receive)

    def _execute(self, child: Child, source: str, seconds: float) -> tuple[Any, Stopped | None]:
        deadline = child.spent + seconds
        with child.within(seconds, grace=INTERRUPT_SECONDS):
            piece = own_call(child, "run", source, seconds)
            while piece is None and child.spent < deadline:  # it had to wait for a processor
                piece = own_call(child, "wait", max(deadline - child.spent, 0.1))
            if piece is not None:
                return piece, out_of_time(seconds) if child.spent > deadline else None
            own_call(child, "interrupt")
            try:
                return own_call(child, "wait", float("inf")), out_of_time(seconds)
            except Stopped:
                raise out_of_time(seconds) from None

    def _call_answer(self, child: Child, *args: Any) -> Any:
        with child.charging():
            return self._bridge.call(ROOT, args[0], args[1:], {})


def _link_data(terms: Terms, scratch: Path) -> None:
    """Where there are no mounts, links keep a relative path to the course's data working."""
    for path in terms.data_folders:
        if path.is_relative_to(terms.root):
            link = scratch / path.relative_to(terms.root)
            link.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(OSError):  # on Windows, only some users may make links
                os.symlink(path, link, path.is_dir())


def _hidden(master: Master, terms: Terms) -> tuple[Path, ...]:
    exercises = map(terms.exercise, filter(None, map(exercise_name, master.cells)))
    return (*terms.hidden, *(path for each in exercises if each for path in each.hides))


def _imports(master: Master) -> tuple[str, ...]:
    cells = (cell for cell in master.cells if cell.kind == "code" and "demo" not in cell.tags)
    return tuple(dict.fromkeys(name for cell in cells for name in _imported_by(cell.source)))


@functools.lru_cache(maxsize=1024)
def _imported_by(source: str) -> Iterable[str]:
    modules: list[str] = []
    for statement in without_magics(source).body:
        if isinstance(statement, ast.Import):
            modules += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            modules.append(statement.module)
            modules += [f"{statement.module}.{alias.name}" for alias in statement.names]
    return tuple(modules)
