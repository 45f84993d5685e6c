"""What runs in the sandbox, on a copy of the repository: a command, pytest, or a private test."""

import ast
import contextlib
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

IMPORT_FROM = (".", "src")
KEPT_BYTES = 2**20  # of what a command prints
PYTEST_OPTIONS = ("-qq", "--tb=short", "-rN", "--disable-warnings", "-pno:cacheprovider")


def shell(command: str) -> tuple[int, str, dict[str, bytes | None]]:
    """The command's exit code and output, and the files that it changed (None: deleted)."""
    before = _snapshot()
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(IMPORT_FROM)}
    with tempfile.TemporaryFile() as log:  # a pipe would wait for any background process
        code = subprocess.call(command, shell=True, stdout=log, stderr=log, env=variables)
        log.seek(0)
        output = _relative(log.read(KEPT_BYTES).decode(errors="replace"))
    after = _snapshot()
    names = (name for name in before | after if before.get(name) != after.get(name))
    return code, output, {name: after.get(name) for name in names}


def test(arguments: list[str]) -> tuple[int, str, int]:
    """pytest's exit code and output, and the number of tests that passed."""
    import pytest

    passes = []

    class Counter:
        def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
            passes.append(report.when == "call" and report.passed)

    sys.path[:0] = map(os.path.abspath, IMPORT_FROM)
    log = io.StringIO()
    with contextlib.redirect_stdout(log), contextlib.redirect_stderr(log):
        code = pytest.main([*PYTEST_OPTIONS, "--confcutdir=.", *arguments], [Counter()])
    return int(code), _relative(log.getvalue()[-KEPT_BYTES:]), sum(passes)


def evaluate(program: str) -> Any:
    """The value of the program's last expression. What it should be is never sent here."""
    sys.path[:0] = map(os.path.abspath, IMPORT_FROM)
    *statements, last = map(ast.unparse, ast.parse(program).body)
    names: dict[str, Any] = {}
    exec("\n".join(statements), names)
    return eval(last, names)


def _snapshot() -> dict[str, bytes]:
    files = (path for path in Path().rglob("*") if not path.is_symlink() and path.is_file())
    return {path.as_posix(): path.read_bytes() for path in files}


def _relative(output: str) -> str:
    """Without the folders of this machine, which would only cost tokens and name its user."""
    for prefix in (sys.prefix, sys.base_prefix):
        output = output.replace(
            os.path.join(prefix, "lib", "python"), os.path.join("lib", "python")
        )
    return output.replace(os.getcwd() + os.sep, "")


def warm_up() -> None:
    """Run once in the warm parent."""
    sys.dont_write_bytecode = True
