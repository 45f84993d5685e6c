"""The instructor's version of a notebook, and the terms on which it is graded."""

import ast
import functools
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from agentfix.errors import InputError
from autograder.checking import Exercise
from autograder.exercises import exercises_in, find
from autograder.grading.names import names
from autograder.grading.notebooks import Cell, Json, Notebook
from autograder.reading import parse


@dataclass(frozen=True)
class Master:
    name: str
    notebook: Notebook  # with stubs for answers, and with its hidden tests
    released: tuple[str, ...]  # each cell's source as students got it

    @classmethod
    def of(cls, name: str, notebook: Notebook) -> Master:
        """From a notebook as it was released, which has no hidden tests."""
        return cls(name, notebook, tuple(cell.source for cell in notebook.cells))

    @property
    def cells(self) -> tuple[Cell, ...]:
        return self.notebook.cells

    @property
    def metadata(self) -> Json:
        kept = ("kernelspec", "language_info", "agentfix")
        return {key: value for key, value in self.notebook.metadata.items() if key in kept}

    @property
    def kernel(self) -> str:
        """The name of the kernel that the notebook was saved with, if it gives one."""
        spec = self.notebook.metadata.get("kernelspec")
        return str(spec.get("name", "")) if isinstance(spec, dict) else ""

    @functools.cached_property
    def uses_kit(self) -> bool:
        """Whether `check` in this notebook is the kit's, and not the instructor's own function."""
        imports = (re.search(r"(from|import) autograder\b", cell.source) for cell in self.cells)
        return any(imports) and any(map(exercise_name, self.cells))

    @functools.cached_property
    def is_lesson(self) -> bool:
        """Whether this is one of the kit's lessons, with only the kit's exercises as tests."""
        graded = [cell for cell in self.cells if cell.kind == "code" and cell.points is not None]
        exercises = self.notebook.stamp.get("exercises")
        return (
            isinstance(exercises, dict)
            and self.kernel in ("", "python3")
            and all(exercise_name(cell) in exercises for cell in graded)
        )

    @functools.cached_property
    def hidden_tests(self) -> frozenset[str]:
        """The ids of the cells that hold code which students were not given."""
        pairs = zip(self.cells, self.released, strict=True)
        return frozenset(c.grade_id for c, text in pairs if c.kind == "code" and c.source != text)

    def asked_for(self) -> set[str]:
        """The functions that the answer cells define."""
        stubs = (cell for cell in self.cells if cell.is_answer and cell.kind == "code")
        return {name for cell in stubs for name in names(cell.source).functions}


@dataclass(frozen=True)
class Terms:
    """The limits and settings of one course. `course.settings.Grader` says what each means."""

    check_seconds: float = 5.0
    cell_seconds: float | None = None
    seconds_for: dict[str, float] = field(default_factory=dict)
    memory_mib: int | None = None
    unconfined: bool = False
    hidden: tuple[Path, ...] = ()  # the course's folders
    private: tuple[tuple[str, str], ...] = ()  # the course's own checks: (file name, source)
    class_seed: bytes = b"practice"  # for contests, in which everybody gets the same inputs
    root: Path = Path("/course")  # where the student's code seems to find the course
    data_folders: tuple[Path, ...] = ()
    max_lines: int = 1000  # of printed text, for each cell
    max_traceback: int = 100
    kernel: str = ""  # to use in place of the one that a notebook names
    ignore_stderr: str = ""  # a regular expression
    any_kernel: bool = False  # whether the kit's kernel may stand in for one that is missing
    hints: bool = False  # whether to search for a small edit to each wrong answer

    def seconds_for_cells(self, master: Master) -> float:
        """The time limit of a cell: nbgrader's 30 s, or less in a lesson, whose cells are quick."""
        return self.cell_seconds or (10.0 if master.is_lesson else 30.0)

    def memory_for(self, master: Master) -> int:
        """The memory limit, in MiB."""
        return self.memory_mib or (1024 if master.is_lesson else 4096)

    def exercise(self, name: str) -> Exercise | None:
        """A course's own check comes before the kit's."""
        return self.own_exercises().get(name) or find(name)

    def own_exercises(self) -> dict[str, Exercise]:
        return _load(self.private)


@functools.lru_cache(maxsize=8)
def _load(private: tuple[tuple[str, str], ...]) -> dict[str, Exercise]:
    found: dict[str, Exercise] = {}
    for file, source in private:
        name = f"course_exercises_{Path(file).stem}"
        module = sys.modules[name] = ModuleType(name)
        try:
            exec(compile(source, file, "exec"), vars(module))
        except Exception as error:
            raise InputError(f"{file} does not load: {type(error).__name__}: {error}") from error
        found |= exercises_in(vars(module))
    return found


def exercise_name(test: Cell) -> str | None:
    """The name in a test cell that ends with the kit's `check("name")`, or None for any other."""
    return _checked_name(test.source) if test.is_test else None


@functools.lru_cache(maxsize=256)
def _checked_name(source: str) -> str | None:
    statements = parse(source).body
    match [each for each in statements if not isinstance(each, ast.Import | ast.ImportFrom)]:
        case [ast.Expr(ast.Call(function, [ast.Constant(str(name)), *_]))] if ast.unparse(
            function
        ) in ("check", "autograder.check") and re.fullmatch(r"\w+", name):
            return name
    return None
