"""The one writer of automatic marks. It never changes a mark or a comment that a person made.

It uses plain SQL on nbgrader's tables: nbgrader's own methods commit after every cell, so a crash
would leave half a student's marks, and they take longer than grading does.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sql
from nbgrader import api
from nbgrader.utils import remove, rmtree

from agentfix.saving import write_atomically
from autograder.course import fingerprints, manual_marks, status
from autograder.course.assignment import Assignment
from autograder.course.cells import save_cells
from autograder.course.penalties import apply_penalties
from autograder.course.status import Status
from autograder.course.submissions import RECEIPTS, Submission
from autograder.grading.engine import Graded
from autograder.grading.folders import files_in
from autograder.grading.notebooks import graded_cells
from autograder.grading.workfolder import saved_files, without_clashes

STUDENTS, SUBMISSIONS, NOTEBOOKS, GRADES, COMMENTS = (
    table.__table__
    for table in (
        api.Student,
        api.SubmittedAssignment,
        api.SubmittedNotebook,
        api.Grade,
        api.Comment,
    )
)
SET_GRADE = GRADES.update().where(GRADES.c.id == sql.bindparam("row"))
SET_COMMENT = COMMENTS.update().where(COMMENTS.c.id == sql.bindparam("row"))
KEPT = "keeps its marks, since grading it again failed: "


class Writer:
    def __init__(self, assignment: Assignment, gradebook: api.Gradebook, mode: int) -> None:
        self.mode = mode  # of the graded files
        self.assignment, self.gradebook, self.db = assignment, gradebook, gradebook.db
        with assignment.course.lock:
            status.TABLE.create(gradebook.engine, checkfirst=True)
            for master in assignment.masters:
                save_cells(gradebook, assignment.name, master.name, master.notebook)
        row = gradebook.find_assignment(assignment.name)
        with assignment.course.lock:
            manual_marks.follow_groups(assignment.course, gradebook, row)
            self.db.commit()
        self._id = row.id
        # For each notebook: its row, and the rows of the cells that take a grade or a comment.
        self._layout = {
            each.name: (
                each.id,
                {cell.id: cell.name for cell in each.grade_cells + each.task_cells},
                {cell.id: cell.name for cell in each.solution_cells + each.task_cells},
            )
            for each in row.notebooks
        }
        self.db.commit()

    def save(self, batch: Sequence[tuple[Submission, list[Graded]]]) -> None:
        """Record a batch in one transaction: all of it, or none."""
        course, name = self.assignment.course, self.assignment.name
        with course.lock:
            try:
                # Any write takes SQLite's lock, so nothing that is read below can change meanwhile.
                self.db.execute(status.TABLE.delete().where(sql.false()))
                students = [submission.student for submission, _ in batch]
                earlier = status.read(self.gradebook, name, *students) if students else {}
                for submission, results in batch:
                    self._save(submission, results, earlier.get(submission.student, {}))
                apply_penalties(course, self.gradebook, name, students)
                self.db.commit()
            except BaseException:
                self.db.rollback()
                raise

    def has_files(self, student: str) -> bool:
        """Whether each of the student's graded notebooks is there, and whole."""
        folder = self.assignment.course.folder("autograded", student, self.assignment.name)
        paths = (folder / f"{master.name}.ipynb" for master in self.assignment.masters)
        return all(graded_cells(path) is not None for path in paths)

    def write_files(self, submission: Submission, results: list[Graded]) -> None:
        """Fill the student's autograded folder, as formgrader and feedback expect it."""
        graded = {f"{each.name}.ipynb": each.notebook for each in results if each.notebook}
        if not graded:
            return  # an earlier submission's notebook stays, with whatever was marked in it
        course, files = self.assignment.course, self.assignment.job(submission).files
        folder = course.folder("autograded", submission.student, self.assignment.name)
        saved = saved_files([each.changes for each in results if each.changes])
        saved = {name: content for name, content in saved.items() if name not in RECEIPTS}
        files |= without_clashes(without_clashes(saved, files | graded), saved)
        shared = course.directory.groupshared
        kept = {*files, *(f"{master.name}.ipynb" for master in self.assignment.masters)}
        for path in list(files_in(folder)):
            if path.relative_to(folder).as_posix() not in kept:
                remove(str(path))  # even if it is read-only, or another grader's
        for name, content in (files | graded).items():
            if (folder / name).is_dir():  # left by an earlier submission
                rmtree(str(folder / name))
            write_atomically(folder / name, content, self.mode, durable=False)
        for each in (folder, folder.parent, folder.parent.parent) if shared else ():
            if each.stat().st_mode & 0o2770 != 0o2770:
                each.chmod(each.stat().st_mode | 0o2770)

    def _save(
        self, submission: Submission, results: list[Graded], earlier: dict[str, Status]
    ) -> None:
        student, name = submission.student, self.assignment.name
        files, tests = fingerprints.of_submission(submission), self.assignment.fingerprint
        self._row(STUDENTS, id=student)
        for graded in results:
            old = earlier.get(graded.name)
            stands = old and not old.not_graded and (old.fingerprint, old.tests) == (files, tests)
            if old and stands and graded.not_graded:  # so the kit or the machine is what changed
                notes = [note for note in old.staff_notes if KEPT not in note]
                kept = replace(old, staff_notes=[*notes, KEPT + graded.not_graded])
                status.write(self.gradebook, name, student, graded.name, kept)
                continue
            if not graded.not_graded:
                row = self._row(SUBMISSIONS, assignment_id=self._id, student_id=student)
                when = {"timestamp": submission.timestamp}
                if submission.timestamp:
                    self.db.execute(SUBMISSIONS.update().where(SUBMISSIONS.c.id == row), when)
                self._save_marks(row, graded, changed=not old or old.work != graded.work)
            new = Status(
                files,
                graded.work or (old.work if old else ""),
                graded.not_graded,
                list(graded.notes),
                {mark.id: mark.mistake for mark in graded.marks if mark.mistake},
                {mark.id: list(mark.scores) for mark in graded.marks if mark.scores},
                tests,
                str(submission.timestamp),
                fingerprints.of_kit(),
                {mark.id: mark.review for mark in graded.marks if mark.review},
                [mark.id for mark in graded.marks if mark.obstacle],
                _evidence(graded),
                _near_misses(graded) if self.assignment.terms.hints else None,
            )
            status.write(self.gradebook, name, student, graded.name, new)

    def _save_marks(self, submission: str, graded: Graded, changed: bool) -> None:
        notebook, grade_cells, comment_cells = self._layout[graded.name]
        row = self._row(NOTEBOOKS, notebook_id=notebook, assignment_id=submission)
        scores = {mark.id: mark.score for mark in graded.marks}
        reviewed = {mark.id for mark in graded.marks if mark.review}
        grades = []
        for old in self._rows(GRADES, row, grade_cells):
            score = scores[grade_cells[old.cell_id]]
            if old.manual_score is None:
                needs_a_look = score is None or grade_cells[old.cell_id] in reviewed
            else:  # the person marked other work, or overruled another result
                needs_a_look = old.needs_manual_grade or changed or score != old.auto_score
            grades.append({"row": old.id, "auto_score": score, "needs_manual_grade": needs_a_look})
        comments = [
            {"row": old.id, "auto_comment": "No response." if blank else None}
            for old in self._rows(COMMENTS, row, comment_cells)
            for blank in [comment_cells[old.cell_id] in graded.unanswered]
        ]
        for statement, values in ((SET_GRADE, grades), (SET_COMMENT, comments)):
            if values:
                self.db.execute(statement, values)

    def _row(self, table: sql.Table, **key: str) -> str:
        """The id of the row with these values, which is added if it is not there."""
        found = self.db.execute(_finding(table, *key), key).first()
        return found.id if found else self.db.execute(table.insert(), key).inserted_primary_key[0]

    def _rows(self, table: sql.Table, notebook: str, cells: dict[str, str]) -> list[Any]:
        def stored() -> list[Any]:
            found = self.db.execute(_finding(table, "notebook_id"), {"notebook_id": notebook})
            return [row for row in found if row.cell_id in cells]

        rows = stored()
        if missing := cells.keys() - {row.cell_id for row in rows}:
            self.db.execute(
                table.insert(), [{"notebook_id": notebook, "cell_id": c} for c in missing]
            )
            rows = stored()
        return rows


@functools.cache
def _finding(table: sql.Table, *columns: str) -> sql.Select[Any]:
    """The query for rows by these columns. Building one takes longer than running it."""
    return table.select().where(*(table.c[name] == sql.bindparam(name) for name in columns))


def _evidence(graded: Graded) -> list[str]:
    """For the instructor: the errors that told of a denial or a missing package."""
    found = (mark.obstacle.evidence for mark in graded.marks if mark.obstacle)
    return [evidence for evidence in dict.fromkeys(found) if evidence]


def _near_misses(graded: Graded) -> dict[str, dict[str, str]]:
    return {
        mark.id: {"hint": miss.hint, "group": f"{miss.kind}: `{miss.template}`", "diff": miss.diff}
        for mark in graded.marks
        if (miss := mark.near_miss)
    }
