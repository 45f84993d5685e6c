"""Run a repository's code. Each run gets a new copy in a new sandbox, which then disappears."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

import msgspec

from agentfix.sandbox import judge
from agentfix.sandbox.child import Child
from agentfix.sandbox.limits import Limits, Stopped
from agentfix.sandbox.peer import Raised
from agentfix.sandbox.plan import Machine, Plan
from agentfix.verifier import Case, Verdict, equal, show

Files = Mapping[str, bytes]  # by path within the repository, written with "/"
Changes = dict[str, bytes | None]  # None: the file was deleted

PLAN = Plan(
    "agentfix.repo.child",
    preload=("pytest",),
    limits=Limits(memory_mib=2048, disk_mib=256, starts=128),
    variables=(("PYTHONDONTWRITEBYTECODE", "1"),),
    machine=Machine(root=Path("/sandbox/repository")),
)

# Progress dots, carets and pytest's own advice would cost a model tokens, and tell it nothing.
_NOISE = re.compile(
    r"(?m)^([.FEsxX]+ *(\[ *\d+%\])?|E? [ ^~]*|=+ FAILURES =+|!+ stopping after .*|E +Use -v.*)\n"
)


class _Failed(Exception):
    """The code in the sandbox gave no answer. The argument is the verdict on it."""


@contextlib.contextmanager
def _sandbox(files: Files, seconds: float) -> Iterator[Child]:
    try:
        with judge.start(PLAN) as child:
            for name, content in files.items():
                child.put(name, content, executable=content.startswith(b"#!"))
            with child.within(seconds):
                yield child
    except Stopped as stop:
        raise _Failed(Verdict(False, stop.exit_code, f"Stopped: it {stop}\n")) from None
    except Raised as error:
        raise _Failed(Verdict(False, 1, f"{error.summary()}\n")) from None
    except msgspec.ValidationError:
        raise _Failed(Verdict(False, 1, "Stopped: its reply is not a result\n")) from None


def run_command(files: Files, command: str, seconds: float) -> tuple[Verdict, Changes]:
    """Run a shell command. One that is stopped at a limit changes nothing."""
    try:
        with _sandbox(files, seconds) as child:
            reply = child.call("shell", command)
            code, output, changes = msgspec.convert(reply, tuple[int, str, Changes])
    except _Failed as failure:
        return failure.args[0], {}
    return Verdict(code == 0, code, output), changes


def run_pytest(files: Files, arguments: Sequence[str], seconds: float) -> Verdict:
    """Run the repository's own tests. A pass needs at least one test to have passed."""
    try:
        with _sandbox(files, seconds) as child:
            reply = child.call("test", list(arguments))
            code, output, passes = msgspec.convert(reply, tuple[int, str, int])
    except _Failed as failure:
        return failure.args[0]
    output = _NOISE.sub("", output)
    output = re.sub(r"([=_-])\1{9,}", r"\1\1\1", output) + f"{passes} passed\n"
    passed = code == 0 and passes > 0
    return Verdict(passed, code or int(not passed), output)


def failing_file(output: str, sources: Sequence[str]) -> str | None:
    """The last source file in pytest's traceback, or else the first module that the test calls."""
    modules = {PurePosixPath(name).stem: name for name in sources if name.endswith(".py")}
    frames = [name for name in re.findall(r"(?m)^(.+):\d+: in ", output) if name in sources]
    called = (modules[stem] for stem in re.findall(r"\b(\w+)\.\w+\(", output) if stem in modules)
    return frames[-1] if frames else next(called, None)


def run_cases(files: Files, cases: Sequence[Case], seconds: float) -> Verdict:
    """Judge from outside: the sandbox computes each value, and it is compared here."""
    try:
        with _sandbox(files, seconds) as child:
            for (program,), expected in cases:
                if not equal(got := child.call("evaluate", program), expected):
                    check = program.splitlines()[-1]
                    return Verdict(False, 1, f"{check} gave {show(got)}, not {show(expected)}\n")
    except _Failed as failure:
        return failure.args[0]
    return Verdict(True, 0, "passed\n")
