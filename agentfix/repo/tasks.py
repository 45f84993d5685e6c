"""Repository tasks: an issue and some files. The course's own are small projects with a bug put in.

They are model-written. Each file in `data/repo/projects` has a correct project, its tests, and
its bugs as edits. A project belongs to one pool, so a held-out task shares no code with training.
"""

import ast
import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from agentfix.data import DATA
from agentfix.errors import InputError
from agentfix.repo.running import Changes, Files, run_cases, run_pytest
from agentfix.saving import load_versioned
from agentfix.tasks import Task
from agentfix.verifier import Case, Verdict

__all__ = ["RepoTask", "repo_tasks"]

Level = Literal["easy", "hard", "all"]

POOLS = ("train", "heldout")
_TESTS = re.compile(
    r"(.*/)?(tests?/.*|test_[^/]*\.py|[^/]*_test\.py|tests?\.py|conftest\.py"
    r"|pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml)"
)


@dataclass(frozen=True)
class RepoTask(Task):
    """A task whose `spec` is an issue's text, and whose code and public tests are in `files`."""

    files: Files = field(default_factory=dict, repr=False)
    pytest_arguments: tuple[str, ...] = ()

    def public_view(self) -> RepoTask:
        """The task without its private tests."""
        return replace(self, private=())

    def is_test(self, name: str) -> bool:
        """Whether a file is one of the tests, or can change how pytest runs them."""
        named = map(PurePosixPath(name).is_relative_to, self.pytest_arguments)
        return bool(_TESTS.fullmatch(name)) or any(named)

    def sources(self) -> list[str]:
        """The files that are not tests."""
        return [name for name in self.files if not self.is_test(name)]

    def verdict(self, patch: Changes, seconds: float) -> Verdict:
        """Judge a patch by the private tests or, if there are none, by the task's own."""
        files = {name: new for name, new in {**self.files, **patch}.items() if new is not None}
        if self.private:
            return run_cases(files, self.private, seconds)
        return run_pytest(files, self.pytest_arguments, seconds)


@dataclass(frozen=True)
class Bug:
    """An issue, and the edits that cause it. Each `old` text occurs once in the project."""

    issue: str
    edits: list[tuple[str, str]]  # (old, new)
    easy: bool = False  # one slip, which crashes or plainly contradicts the docstring


@dataclass(frozen=True)
class Project:
    """A correct project. Each line of its tests is `statements; expression == literal`."""

    files: dict[str, str]
    public: str
    private: str
    bugs: list[Bug]

    def task(self, name: str, bug: Bug) -> RepoTask:
        """The project with a bug put in, and its public tests as a file for pytest."""
        files = dict(self.files)
        for old, new in bug.edits:
            files = {path: text.replace(old, new) for path, text in files.items()}
        tests = imports = f"import {', '.join(path.removesuffix('.py') for path in files)}\n"
        for number, line in enumerate(self.public.splitlines(), 1):
            *statements, check = line.split("; ")
            body = "".join(f"    {each}\n" for each in [*statements, f"assert {check}"])
            tests += f"\n\ndef test_{number}():\n{body}"
        files["tests/test_project.py"] = tests
        return RepoTask(
            name,
            bug.issue,
            private=[_case(imports, line) for line in (self.public + self.private).splitlines()],
            files={path: text.encode() for path, text in files.items()},
            # The same output on every machine, and only the first failure.
            pytest_arguments=("--disable-plugin-autoload", "-x"),
        )


def _case(imports: str, line: str) -> Case:
    program, _, expected = line.rpartition(" == ")
    return (imports + program,), ast.literal_eval(expected)


def projects(pool: str) -> dict[str, Project]:
    """A pool's projects, by name."""
    if pool not in POOLS:
        raise InputError(f"{pool!r} is not a pool; choose from {', '.join(POOLS)}")
    paths = sorted((DATA / "repo" / "projects" / pool).glob("*.toml"))
    return {path.stem: load_versioned(path, Project) for path in paths}


def repo_tasks(pool: str = "train", level: Level = "all") -> list[RepoTask]:
    """The tasks of the pool "train" or "heldout". A small model fixes few of the hard ones."""
    return [
        project.task(f"{name}-{number}", bug)
        for name, project in projects(pool).items()
        for number, bug in enumerate(project.bugs, 1)
        if level in ("all", "easy" if bug.easy else "hard")
    ]
