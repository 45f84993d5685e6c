"""Feedback for students: nbgrader's own pages made safe to hand out, and a page to upload."""

import filecmp
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
import sqlalchemy as sql
from markupsafe import escape
from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode
from nbgrader import api, preprocessors, utils
from nbgrader.converters import GenerateAssignment
from traitlets import Bool

from agentfix.errors import InputError
from autograder.course import status
from autograder.course.course import Course
from autograder.course.results import CellMark, Result
from autograder.course.submissions import RECEIPTS
from autograder.grading.folders import files_in
from autograder.grading.notebooks import Cell, Json, graded_cells
from autograder.reports import markup, standing
from autograder.reports.redaction import SHORTEST_SECRET, Hidden, public_cause, redact
from autograder.reports.work import Handout, Shown, may_ask

MAX_WATCHED = 2**20  # characters of each unreleased file that are looked for in outputs


def hidden_in(course: Course, assignment: str) -> Hidden:
    generator = GenerateAssignment(course.directory, config=course.config)
    tests = preprocessors.ClearHiddenTests(parent=generator)
    scheme = preprocessors.ClearMarkScheme(parent=generator)
    markers = (
        (tests.begin_test_delimeter, tests.end_test_delimeter),
        (scheme.begin_mark_scheme_delimeter, scheme.end_mark_scheme_delimeter),
    )
    source, lines = course.folder("source", ".", assignment), set[str]()
    for path in files_in(source, [*course.directory.ignore, "*.ipynb"], links=True):
        if not _released(course, assignment, path, path.relative_to(source)):
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                lines.update(map(str.strip, file.readlines(MAX_WATCHED)))
    return Hidden(markers, frozenset(line for line in lines if len(line) >= SHORTEST_SECRET))


def _released(course: Course, assignment: str, path: Path, name: Path) -> bool:
    """Whether students were given this very file, under that name."""
    given, rules = course.folder("release", ".", assignment) / name, course.directory
    left_out = utils.ignore_patterns(rules.ignore, rules.include, rules.max_file_size)
    return (
        given.is_file()
        and not left_out(str(given.parent), [given.name])
        and filecmp.cmp(given, path, shallow=False)
    )


class Redact(Preprocessor):
    """Takes out of the notebook, and out of the files beside it, what students were not given."""

    enabled = Bool(True)

    def preprocess(self, nb: NotebookNode, resources: Json) -> tuple[NotebookNode, Json]:
        exporter: Any = self.parent
        course, about = Course.of(exporter.parent), resources["nbgrader"]
        _remove_unreleased(course, about["student"], about["assignment"])
        nb.cells = nbformat.from_dict(redact(nb.cells, hidden_in(course, about["assignment"])))
        return nb, resources


def _remove_unreleased(course: Course, student: str, assignment: str) -> None:
    """nbgrader has just copied every file of the autograded folder to the feedback folder."""
    graded, out = (course.folder(step, student, assignment) for step in ("autograded", "feedback"))
    kept = {*RECEIPTS, *(f"{path.stem}.html" for path in graded.glob("*.ipynb"))}
    for copy in map(Path, utils.find_all_files(str(out))):
        name = copy.relative_to(out)
        if str(name) not in kept and not _released(course, assignment, copy, name):
            utils.remove(str(copy))


class Explain(Preprocessor):
    """Adds the reasons for lost marks that nbgrader's page has no place for."""

    enabled = Bool(True)

    def preprocess(self, nb: NotebookNode, resources: Json) -> tuple[NotebookNode, Json]:
        about, cells = resources["nbgrader"], []
        student, assignment, name = about["student"], about["assignment"], about["notebook"]
        with api.Gradebook(about["db_url"]) as gradebook:
            known = status.read(gradebook, assignment, student).get(student, {}).get(name)
            work = gradebook.find_submission_notebook(name, assignment, student)
            why = known.reviews if known else {}
            remarks = {
                g.name: _remark(
                    g.auto_score, g.manual_score, g.needs_manual_grade, why.get(g.name, "")
                )
                for g in work.grades
            }
            on_tests = {
                c.name: c.comment for c in work.comments if isinstance(c.cell, api.GradeCell)
            }
        if known and known.not_graded:
            cells.append(
                _note(
                    f"Your latest submission was not graded: {public_cause(known.not_graded)}. "
                    "This page is about an earlier one."
                )
            )
        for cell in nb.cells:
            grade_id = cell.metadata.get("nbgrader", {}).get("grade_id")
            cells += [cell, _note(remark)] if (remark := remarks.get(grade_id)) else [cell]
            if known and (miss := known.near_miss(grade_id)):
                cells.append(_note(miss["hint"]))
            if comment := on_tests.get(grade_id):
                cells.append(nbformat.v4.new_markdown_cell(f"**Comments:**\n\n{comment}"))
        nb.cells = cells
        return nb, resources


def _note(text: str) -> NotebookNode:
    return nbformat.v4.new_markdown_cell(f"<p><b>{escape(' '.join(text.split()))}</b></p>")


def _remark(automatic: float | None, manual: float | None, waits: bool, why: str) -> str:
    if manual is None and automatic is None:
        return f"This has not been marked yet, and counts as 0 until it is. {why}".strip()
    if manual is None:
        return f"This mark is not final: it waits for your instructor. {why}".strip() * waits
    if waits:
        return "This was marked before your work was last graded, and waits for another look."
    if automatic is not None and manual < automatic:
        return f"Your instructor changed this mark from {automatic:g} to {manual:g}."
    return ""


@dataclass
class Card:
    """One exercise on a student's page: its answer, tests, marks and comments."""

    question: Cell | None = None
    cells: list[Shown] = field(default_factory=list)
    marks: dict[str, CellMark] = field(default_factory=dict)  # by nbgrader id
    comments: list[str] = field(default_factory=list)


def pages(course: Course, assignment: str, everybody: list[Result]) -> Iterator[tuple[str, bytes]]:
    """`(student's id, page)` for each of them who handed something in."""
    with course.gradebook() as gradebook:
        comments = _comments(gradebook, assignment)
    hidden = hidden_in(course, assignment)
    handout = functools.cache(functools.partial(Handout, course, assignment))
    released = course.folder("release", ".", assignment)
    for result in (each for each in everybody if each.submitted):
        graded = course.folder("autograded", result.owner, assignment)
        # Not the graded folder, where a link could reach a picture that was never released.
        pictures = [course.folder("submitted", result.owner, assignment), released]
        work = {}
        for name in dict.fromkeys(mark.notebook for mark in result.marks):
            path = graded / f"{name}.ipynb"
            if (stored := graded_cells(path)) is None and path.exists():
                advice = f"run `autograder grade {assignment}` to write it again"
                raise InputError(f"{path} is damaged; {advice}")
            cells = redact(stored or [], hidden)
            marks = {mark.cell: mark for mark in result.marks if mark.notebook == name}
            said = comments.get((result.owner, name), {})
            work[name] = _cards(handout(name).show(cells, pictures), marks, said)
        page = markup.render(
            "feedback.html",
            assignment=assignment,
            result=result,
            work=work,
            cause=public_cause(result.not_graded),
            remark=_remark,
            review=standing.review,
            hint=standing.hint,
        )
        yield result.student, page


def _comments(gradebook: api.Gradebook, assignment: str) -> dict[tuple[str, str], dict[str, str]]:
    """By student and notebook, then by cell."""
    cells = {
        cell.id: (notebook.name, cell.name)
        for notebook in gradebook.find_assignment(assignment).notebooks
        for cell in notebook.solution_cells + notebook.task_cells + notebook.grade_cells
    }
    found: dict[tuple[str, str], dict[str, str]] = {}
    for student, cell, comment in gradebook.db.execute(
        sql.select(api.SubmittedAssignment.student_id, api.Comment.cell_id, api.Comment.comment)
        .select_from(api.Comment)
        .join(api.SubmittedNotebook)
        .join(api.SubmittedAssignment)
        .where(api.Comment.cell_id.in_(cells), api.Comment.comment.is_not(None))
    ):
        notebook, name = cells[cell]
        found.setdefault((student, notebook), {})[name] = comment
    return found


def _cards(cells: list[Shown], marks: dict[str, CellMark], comments: dict[str, str]) -> list[Card]:
    """The student's work and its tests, by exercise. The lesson's prose and demos are left out."""
    # A mark is listed even if its cell is not in the graded file, or that file is gone.
    lost = sorted(marks.keys() - {each.cell.grade_id for each in cells})
    cells = cells + [Shown(Cell("raw", "", nbgrader={"grade_id": name}), []) for name in lost]
    cards, question = [Card()], None
    loose: list[Shown] = []  # cells below some prose, which belong to the box that follows, if any
    below_prose = False
    for shown in cells:
        cell, card = shown.cell, cards[-1]
        if cell.is_answer or cell.grade_id in marks:
            # Boxes with no mark of their own share a card with the tests that follow them.
            awaits_tests = not card.marks and any(each.cell.is_answer for each in card.cells)
            if not (cell.is_test or (awaits_tests and cell.points is None and not question)):
                cards.append(card := Card(question if cell.is_answer else None))
            card.cells += [*loose, shown]
            card.marks |= {cell.grade_id: marks[cell.grade_id]} if cell.grade_id in marks else {}
            card.comments += filter(None, [comments.get(cell.grade_id)])
            question, loose, below_prose = None, [], False
        elif cell.kind != "code" and (shown.reworded or not shown.added):
            card.cells += loose
            if cell.source.strip() and may_ask(cell):
                question = cell
            loose, below_prose = [], True
        elif cell.source.strip() and not {"setup", "demo"} & set(cell.tags):
            (loose if below_prose else card.cells).append(shown)
    cards.append(Card(cells=loose))
    return [card for card in cards if card.cells]
