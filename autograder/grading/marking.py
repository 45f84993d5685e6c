"""Run a mended notebook from top to bottom, and give each graded cell its mark."""

import ast
import contextlib
import hashlib
import re
import time
from dataclasses import dataclass, field, replace

import numpy as np

from agentfix.sandbox.limits import OverLimit, SandboxError, StartedProcess, Stopped
from autograder.checking import NO_ANSWER, NO_FUNCTION, STUB_LEFT_IN, Exercise, Outcome, Score
from autograder.grading import notebooks, obstacles, outputs, tricks
from autograder.grading.master import Master, Terms, exercise_name
from autograder.grading.mending import Mended, written_elsewhere
from autograder.grading.names import names, skippable, without_magics
from autograder.grading.notebooks import Cell
from autograder.grading.obstacles import Obstacle
from autograder.grading.runners import KernelSession, ShellSession
from autograder.grading.session import STOPPED, Ran, Session, stopped
from autograder.grading.workfolder import WorkFolder
from autograder.reading import stub_left_in
lazy from autograder.grading import near_misses  # it loads the repair agent
lazy from autograder.grading.near_misses import NearMiss

EXTRA_CELLS = 6  # once a notebook has used this many times a cell's limit, added cells are skipped
CELL_FAILED = "The cell with your answer failed before it defined the function."
WROTE_TO_STDERR = "Something was written to standard error, which nbgrader counts as a failure."
WRITTEN_ELSEWHERE = "The answer's own cell is empty, but an added cell may hold the answer."
SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
NOT_ANSWERED = ("NameError", "NotImplementedError")


@dataclass(frozen=True)
class Mark:
    """The mark of one graded cell."""

    id: str
    score: float | None  # None while a person has yet to mark it
    max_score: float
    automatic: bool
    mistake: str = ""  # one fixed sentence, to count by
    message: str = ""
    scores: tuple[Score, ...] = ()  # of a contest; never in the notebook
    review: str = ""  # why a person must look, in words that the student may read
    obstacle: Obstacle | None = None  # what may have cost the mark, and is not the student's doing
    near_miss: NearMiss | None = None

    def blocked_by(self, obstacle: Obstacle) -> Mark:
        """This mark, waiting for a person because of the obstacle."""
        return replace(self, review=obstacle.cause, obstacle=obstacle)


@dataclass(frozen=True)
class Marked:
    """The marks of one notebook."""

    marks: list[Mark]
    notebook: bytes  # with the outputs that explain them
    changes: bytes = b""  # to the working folder: see `transfer.changes`
    notes: list[str] = field(default_factory=list)  # for the instructor


@dataclass(frozen=True)
class Setting:
    """What a notebook's run depends on, besides its cells."""

    master: Master
    terms: Terms
    folder: WorkFolder
    seed: bytes
    after_hidden: bool = False  # an earlier notebook ran hidden tests in the same folder
    modules: tuple[str, ...] = ()  # the student's own Python files


def mark(cells: list[Mended], setting: Setting) -> Marked:
    """Run the cells and mark them."""
    order = _cells_to_run(cells, setting.master)
    edited = (cells[index] for index in order if "setup" not in cells[index].cell.tags)
    plots = any(re.search(r"matplotlib|\bplt\.|\bshow_|figures\.", e.cell.source) for e in edited)
    arguments = setting.master, setting.terms, setting.folder, plots
    if setting.master.is_lesson and not setting.terms.kernel:
        with (
            contextlib.suppress(StartedProcess),
            contextlib.closing(ShellSession(*arguments)) as shell,
        ):
            run = _Run(cells, setting, shell, order)
            if not run.may_need_a_kernel():
                return run.result()
    with contextlib.closing(KernelSession(*arguments)) as kernel:
        return _Run(cells, setting, kernel, order).result()


def _cells_to_run(cells: list[Mended], master: Master) -> list[int]:
    code = {
        index: each.cell
        for index, each in enumerate(cells)
        if each.cell.kind == "code"
        and each.runs
        and (each.cell.is_test or each.cell.source.strip())
        and (each.cell.is_test or "skip-execution" not in each.cell.tags)
    }
    if not master.notebook.stamp:  # in an instructor's own notebook, "demo" is just a word
        return list(code)
    demos = {
        i: cell.source for i, cell in code.items() if "demo" in cell.tags and not cell.grade_id
    }
    others = (cell.source for index, cell in code.items() if index not in demos)
    skipped = skippable(demos, others, filter(None, map(exercise_name, code.values())))
    return [index for index in code if index not in skipped]


class _Run:
    def __init__(
        self, cells: list[Mended], setting: Setting, session: Session, order: list[int]
    ) -> None:
        self.cells, self.setting, self.session = cells, setting, session
        self.master, self.terms = setting.master, setting.terms
        self.ran: dict[int, Ran] = {}
        self.marks: dict[int, Mark] = {}
        self.obstacles: dict[int, Obstacle] = {}  # met by the cells that are not tests
        self.after_hidden: set[int] = set()  # the cells that ran after some hidden code had
        self._hidden_code_ran = setting.after_hidden
        postponed = []
        for position, index in enumerate(order):
            if not cells[index].cell.is_test:
                self._plain(index, first=position == 0)
            elif not self._test(index) and self._answered_below(index, order[position + 1 :]):
                postponed.append(index)
        for index in postponed:
            self._test(index)

    def may_need_a_kernel(self) -> bool:
        """Whether a real kernel might give another mark than the lessons' shell has."""
        errors = {ran.error for index, ran in self.ran.items() if index not in self.marks}
        failed = errors - {"", STOPPED, "NotImplementedError", *SYNTAX_ERRORS}
        return "NeedsKernel" in errors or any(
            (each.obstacle and each.obstacle.kind != obstacles.LIMIT)
            or (failed and (each.mistake == CELL_FAILED or "NameError" in each.mistake))
            or "NeedsKernel" in each.mistake
            for each in self.marks.values()
        )

    def result(self) -> Marked:
        marked = self._marked()
        if not self.terms.hints:
            return marked
        # Only now, so that no trial can change a mark, an output or a saved file.
        return replace(
            marked, marks=[replace(m, near_miss=self._near_miss(m)) for m in marked.marks]
        )

    def _near_miss(self, mark: Mark) -> NearMiss | None:
        unanswered = mark.mistake in (NO_ANSWER, NO_FUNCTION, CELL_FAILED, STUB_LEFT_IN)
        if not mark.automatic or mark.score == mark.max_score or unanswered:
            return None
        test = next(each.cell for each in self.cells if each.cell.grade_id == mark.id)
        name = exercise_name(test) if self.master.uses_kit else None
        wanted = {name} if name else names(test.source).mentions
        own = (e.cell for e in reversed(self.cells) if e.cell.kind == "code" and not e.untouched)
        answers = (cell.source for cell in own if name or cell.is_answer)
        source = next((each for each in answers if wanted & names(each).binds), "")
        deadline = time.monotonic() + near_misses.SECONDS
        with contextlib.suppress(SandboxError):
            if name and (exercise := self.terms.exercise(name)):
                seed = self._seed(exercise)
                return near_misses.for_check(self.session, source, exercise, seed, deadline)
            return near_misses.for_cell(self.session, source, test, deadline)
        return None

    def _seed(self, exercise: Exercise) -> list[int]:
        seed = self.terms.class_seed if exercise.contest else self.setting.seed
        return list(hashlib.sha256(seed + exercise.name.encode()).digest())

    def _marked(self) -> Marked:
        marks = [
            self.marks.get(index) or self._for_a_person(index)
            for index, each in enumerate(self.cells)
            if each.cell.points is not None
        ]
        ids = [cell.grade_id for cell in self.master.cells]
        marks = sorted(self._doubt_passes(marks), key=lambda each: ids.index(each.id))
        written = []
        for index, each in enumerate(self.cells):
            ran = self.ran.get(index, Ran())
            about = {"failed_line": ran.line, "explanation": ran.explanation}
            about["after_hidden"] = index in self.after_hidden
            written.append((each.cell, ran.outputs, {k: v for k, v in about.items() if v}))
        notebook = notebooks.write(written, self.master.metadata)
        try:
            return Marked(marks, notebook, self.session.changes(not self.master.is_lesson))
        except StartedProcess:
            raise
        except Stopped as stop:
            return Marked(marks, notebook, notes=[f"its saved files are not kept: it {stop}"])

    def _run(self, index: int, source: str | None = None) -> Ran:
        cell = self.cells[index].cell
        self._note_hidden_code(index)
        usual = self.terms.seconds_for_cells(self.master)
        seconds = self.terms.seconds_for.get(cell.grade_id, usual)
        return self.session.run(cell.source if source is None else source, seconds)

    def _note_hidden_code(self, index: int) -> None:
        if self._hidden_code_ran:
            self.after_hidden.add(index)
        self._hidden_code_ran |= self.cells[index].cell.grade_id in self.master.hidden_tests

    def _plain(self, index: int, first: bool) -> None:
        cell, own = self.cells[index].cell, not self.cells[index].untouched
        allowed = EXTRA_CELLS * self.terms.seconds_for_cells(self.master)
        if own and not cell.grade_id and self.session.spent > allowed:
            ran = stopped(OverLimit(f"was skipped, past the limit of {allowed:g} s for a notebook"))
        else:
            ran = self._run(index)
        self.ran[index] = ran
        if ran.error and first and "setup" in cell.tags and self.master.notebook.stamp:
            raise RuntimeError(f"the lesson's own set-up cell failed ({ran.summary})")
        if obstacle := obstacles.in_cell(ran):
            self.obstacles[index] = obstacle
        if own and (rest := _after_failed_set_up(cell.source, ran)):
            self.ran[index] = Ran(ran.outputs + self._run(index, rest).outputs)

    def _test(self, index: int) -> bool:
        """Run a test cell and record its mark. Returns whether there was an answer to test."""
        cell = self.cells[index].cell
        if self.master.uses_kit and (name := exercise_name(cell)):
            self._note_hidden_code(index)
            mark, self.ran[index] = self._check(name, cell)
            answered = mark.mistake not in (NO_FUNCTION, NO_ANSWER, CELL_FAILED)
        else:
            mark, self.ran[index] = self._ordinary_test(cell, self._run(index))
            answered = self.ran[index].error not in NOT_ANSWERED
        if mark.score == mark.max_score or mark.mistake in (NO_ANSWER, STUB_LEFT_IN):
            mark = replace(mark, obstacle=None)
        elif obstacle := mark.obstacle or self._earlier_obstacle(mark, self.ran[index]):
            mark = mark.blocked_by(obstacle)
        self.marks[index] = mark
        return answered

    def _ordinary_test(self, cell: Cell, ran: Ran) -> tuple[Mark, Ran]:
        points = cell.points or 0.0
        score = 0.0 if ran.limit else outputs.score(ran.outputs, points)
        mistake = message = review = ""
        if ran.error in NOT_ANSWERED and self._stub_blocks(cell):
            mistake = STUB_LEFT_IN
            ran = Ran([outputs.error(ran.error, mistake)], explanation=mistake)
        elif ran.error and not score:
            mistake = ran.explanation or f"The test raised {ran.error}."
            message = ran.summary
        elif not score and any(each.get("name") == "stderr" for each in ran.outputs):
            mistake = WROTE_TO_STDERR
        elif score > points:  # nbgrader refuses the whole submission
            score, review = points, "The test's value is a number above the cell's points."
        message = message or mistake or ("Passed." if score == points else "Partly right.")
        obstacle = obstacles.in_cell(ran)
        return Mark(cell.grade_id, score, points, True, mistake, message, (), review, obstacle), ran

    def _check(self, name: str, cell: Cell) -> tuple[Mark, Ran]:
        if (exercise := self.terms.exercise(name)) is None:
            raise LookupError(
                f"neither the kit nor the course's exercises/ has a check for {name!r}"
            )
        rng = np.random.default_rng(self._seed(exercise))
        usual = self.terms.check_seconds * exercise.slowness
        seconds = self.terms.seconds_for.get(cell.grade_id, usual)
        outcome, limit = self.session.check(exercise, rng, seconds)
        obstacle = obstacles.at_limit(limit) if limit else None
        if outcome.mistake == NO_FUNCTION:
            outcome = self._why_undefined(name) or outcome
        elif outcome.mistake.startswith("Your function raised"):
            obstacle = obstacles.in_text(outcome.detail)
        points = cell.points or 0.0
        score = round(points * outcome.credit, 4)
        report = f"{'✓' if outcome.credit == 1 else '✗'} {name}: {outcome.message}"
        shown = [outputs.stream(report + "\n"), *[outputs.value(str(score))] * (outcome.credit < 1)]
        mark = Mark(cell.grade_id, score, points, True, outcome.mistake, outcome.message)
        mark = replace(mark, scores=outcome.scores, obstacle=obstacle)
        shown = shown if outcome.credit else [outputs.error("CheckFailed", report)]
        headline = re.sub(r"(?<=Your function raised ).*", "an error.", report.partition("\n")[0])
        return mark, Ran(shown, explanation=headline)

    def _why_undefined(self, name: str) -> Outcome | None:
        for index, ran in self.ran.items():
            source = self.cells[index].cell.source
            if ran.error and name in names(source).functions:
                if stub_left_in(source):
                    return Outcome(0.0, STUB_LEFT_IN)
                return Outcome(0.0, CELL_FAILED, ran.summary)
        return None

    def _earlier_obstacle(self, mark: Mark, ran: Ran) -> Obstacle | None:
        """An obstacle in an earlier cell that could explain this lost mark."""
        undefined = mark.mistake in (NO_FUNCTION, CELL_FAILED) or "NameError" in mark.mistake
        # A check tests a function alone. An ordinary test may depend on any earlier cell's work.
        depends = not mark.mistake or ran.error not in ("CheckFailed", "NotImplementedError")
        for obstacle in reversed(self.obstacles.values()):
            if undefined or (depends and obstacle.kind != obstacles.PACKAGE):
                return obstacle
        return None

    def _for_a_person(self, index: int) -> Mark:
        each = self.cells[index]
        mark = Mark(each.cell.grade_id, None, each.cell.points or 0.0, False)
        if each.cell.is_answer and each.untouched:
            if written_elsewhere(self.cells, index):
                return replace(mark, review=WRITTEN_ELSEWHERE)
            return replace(mark, score=0.0)
        if self.ran.get(index, Ran()).error and (obstacle := self.obstacles.get(index)):
            return mark.blocked_by(obstacle)
        return mark

    def _doubt_passes(self, marks: list[Mark]) -> list[Mark]:
        """Ask a person about each ordinary test that passed, if the code may have fooled it."""
        checks = {cell.grade_id for cell in self.master.cells if exercise_name(cell)}
        passed = {m.id for m in marks if m.automatic and m.score} - checks
        own = [e.cell.source for e in self.cells if e.cell.kind == "code" and not e.untouched]
        if not (passed and (trick := tricks.found_in([*own, *self.setting.modules]))):
            return marks
        review = f"This test passed, but {trick}."
        return [replace(each, review=review) if each.id in passed else each for each in marks]

    def _stub_blocks(self, test: Cell) -> bool:
        answers = (e.cell.source for e in self.cells if e.cell.is_answer and not e.untouched)
        return any(
            names(s).binds & names(test.source).mentions and stub_left_in(s) for s in answers
        )

    def _answered_below(self, index: int, later: list[int]) -> bool:
        cell = self.cells[index].cell
        name = exercise_name(cell)
        wanted = {name} if name else names(cell.source).mentions
        own = (self.cells[other] for other in later if not self.cells[other].untouched)
        return any(wanted & names(each.cell.source).binds for each in own)


def _after_failed_set_up(source: str, ran: Ran) -> str:
    """The rest of a cell that failed at an import or a magic, such as one left in from Colab.

    A later statement that uses what could not be imported is passed over too.
    """
    if not ran.error or ran.error in (STOPPED, "NeedsKernel", *SYNTAX_ERRORS):
        return ""
    if source.lstrip().startswith("%%"):
        return ""
    source = source.lstrip("\n")  # IPython does not count blank lines at the top of a cell
    lines, statements = source.split("\n"), without_magics(source).body
    magics = [each for each in statements if lines[each.lineno - 1].startswith("%")]
    set_up = [each for each in statements if isinstance(each, ast.Import | ast.ImportFrom)] + magics
    line = magics[0].lineno if ran.error == "UsageError" and magics else ran.line
    if line not in (each.lineno for each in set_up):
        return ""
    skipped = ast.parse("try: pass\nexcept (ImportError, NameError): pass").body[0].handlers  # type: ignore[attr-defined]
    rest = (ast.Try([each], skipped, [], []) for each in statements if each.lineno > line)
    return "\n".join(map(ast.unparse, rest))
