"""Read and write one question's marks for the whole class, in nbgrader's own gradebook rows."""

import contextlib
import functools
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sql
from msgspec.structs import replace
from nbgrader import api

from agentfix.errors import InputError
from autograder.course import groups, status
from autograder.course.course import Course
from autograder.course.penalties import apply_penalties
from autograder.marking import rubrics
from autograder.marking.answers import Answers
from autograder.marking.rubrics import Marking, Record, Rubric

GRADES, COMMENTS, NOTEBOOKS, SUBMISSIONS = (
    table.__table__
    for table in (api.Grade, api.Comment, api.SubmittedNotebook, api.SubmittedAssignment)
)
ID_LENGTH = 12  # of a grade's random id, which stands for the student in the browser
UNMARKED = Record()
FORMGRADER = "formgrader"  # the marker of a mark that was given elsewhere


class Conflict(Exception):
    """The answer or its mark is no longer what the marker saw."""


@dataclass(frozen=True)
class Question:
    """A cell that carries points."""

    assignment: str
    notebook: str
    cell: str  # its nbgrader id
    kind: str  # written, code, task or test
    points: float
    grade_cell: str  # the gradebook's row that its grades refer to
    comment_cell: str  # and its comments

    @property
    def key(self) -> dict[str, str]:
        """What its rubric and records are stored under."""
        return {"assignment": self.assignment, "notebook": self.notebook, "cell": self.cell}


class Row(NamedTuple):
    """The gradebook's columns for one student and question."""

    id: str
    notebook_id: str
    auto_score: float | None
    manual_score: float | None
    extra_credit: float | None
    needs_manual_grade: bool
    student_id: str
    timestamp: datetime | None
    comment_id: str | None
    manual_comment: str | None
    record_version: int | None
    record: str | None


class Entry(NamedTuple):
    """One student's answer to one question, as the gradebook has it now."""

    id: str
    student: str
    digest: str
    excerpt: str
    marking: Marking
    record: Record
    waiting: bool  # for a first mark, or for another look
    row: Row

    @property
    def score(self) -> float | None:
        """A person's mark, or else the grader's."""
        return self.row.auto_score if self.row.manual_score is None else self.row.manual_score


Change = tuple[Entry, Marking, Record | None]  # with a new record if a person has just judged it


class Marks:
    """One assignment's marks. Several of these, in any processes, may use a gradebook at once."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self.gradebook = course.gradebook()
        self.db = self.gradebook.db
        self.answers: dict[str, Answers] = {}  # by notebook
        self.replaced: set[str] = set()  # students for whom a teammate's submission counts
        # Each key press asks for the whole class, so what has not changed is kept, by student.
        self._entries: dict[str, Entry] = {}
        self._rubric = Rubric()  # under which those were read
        try:
            self.refresh()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Let go of the gradebook."""
        self.gradebook.close()

    def refresh(self) -> None:
        """Take in changes to the source notebooks and the groups."""
        self.course.source(self.assignment)  # names the assignments that there are
        self.gradebook.close()  # its file may have been restored from a backup; it opens again
        with self.course.lock:
            rubrics.SCHEMA.create_all(self.gradebook.engine)
        try:
            stubs = {
                notebook.name: {(cell.source or "").strip() for cell in notebook.source_cells}
                for notebook in self.gradebook.find_assignment(self.assignment).notebooks
            }
        except api.MissingEntry:
            raise InputError(
                f"{self.assignment} has no marks yet: run `autograder grade`"
            ) from None
        finally:
            self.db.rollback()
        owners = groups.owners(self.course, self.assignment)
        self.replaced = {member for member, owner in owners.items() if member != owner}
        old, self.answers = self.answers, {}
        for name in sorted(stubs):
            new = Answers(self.course, self.assignment, name, stubs[name])
            same = name in old and old[name].handout.cells == new.handout.cells
            self.answers[name] = old[name] if same and old[name].stubs == new.stubs else new

    def questions(self) -> list[Question]:
        """Every cell with points, in the order of the source."""
        found = []
        for notebook in self.gradebook.find_assignment(self.assignment).notebooks:
            answers = self.answers.get(notebook.name)
            order = {c.grade_id: n for n, c in enumerate(answers.handout.cells)} if answers else {}
            boxes = {cell.name: cell.id for cell in notebook.solution_cells}
            for cell in notebook.grade_cells + notebook.task_cells if answers else ():
                if isinstance(cell, api.TaskCell):
                    kind = "task"
                elif cell.name in boxes:
                    kind = "code" if cell.cell_type == "code" else "written"
                else:
                    kind = "test"
                names = self.assignment, notebook.name, cell.name
                question = Question(
                    *names, kind, cell.max_score, cell.id, boxes.get(cell.name, cell.id)
                )
                found.append((notebook.name, order.get(cell.name, len(order)), question))
        self.db.rollback()
        return [question for *_, question in sorted(found, key=lambda each: each[:2])]

    def question(self, notebook: str, cell: str) -> Question:
        """The question with this nbgrader id."""
        for question in self.questions():
            if (question.notebook, question.cell) == (notebook, cell):
                return question
        raise InputError(f"{self.assignment} has no question {cell!r} in a notebook {notebook!r}")

    def rubric(self, question: Question) -> Rubric:
        """The question's rubric as it is now."""
        return rubrics.read_rubric(self.db, question.key)

    def rows(self, question: Question) -> list[Row]:
        """The gradebook's grade and comment for each student, in an order that tells nothing."""
        student, records = SUBMISSIONS.c.student_id, rubrics.RECORDS
        its_comment = sql.and_(
            COMMENTS.c.notebook_id == GRADES.c.notebook_id,
            COMMENTS.c.cell_id == question.comment_cell,
        )
        its_record = sql.and_(
            records.c.student == student, *(records.c[k] == v for k, v in question.key.items())
        )
        tables = GRADES.join(NOTEBOOKS).join(SUBMISSIONS).outerjoin(COMMENTS, its_comment)
        query = (
            sql.select(*(GRADES.c[name] for name in Row._fields if name in GRADES.c))
            .add_columns(student, SUBMISSIONS.c.timestamp, COMMENTS.c.id, COMMENTS.c.manual_comment)
            .add_columns(records.c.version, records.c.content)
            .select_from(tables.outerjoin(records, its_record))
            .where(GRADES.c.cell_id == question.grade_cell)
            .order_by(GRADES.c.id)
        )
        rows = map(Row._make, self.db.connection().execute(query).all())
        return [row for row in rows if row.student_id not in self.replaced]

    def entries(
        self, question: Question, rubric: Rubric, ids: Set[str] | None = None
    ) -> list[Entry]:
        """The answers with these ids, or all, with any changes that were made in formgrader."""
        summary, known = self.answers[question.notebook].summary, self._entries
        if self._rubric != rubric:
            known.clear()
            self._rubric = rubric
        entries = []
        for row in self.rows(question):
            name, student = row.id[:ID_LENGTH], row.student_id
            if ids is None or name in ids:
                answer, entry = summary(student, question.cell), known.get(student)
                if not entry or (entry.row, entry.digest) != (row, answer.digest):
                    record, marking = _marking(row, rubric)
                    entry = Entry(
                        name, student, *answer, marking, record, row.needs_manual_grade, row
                    )
                    known[student] = entry
                entries.append(entry)
        return entries

    def uses(self, question: Question) -> list[tuple[str, list[str]]]:
        """Each rubric point in words, with the students who have it."""
        rubric = self.rubric(question)
        points = [item for item in rubric.items if item.points is not None]
        chosen = [(r.student_id, _marking(r, rubric)[1]) for r in self.rows(question) if points]
        return [
            (
                f"{item.text} ({item.points:+g})",
                [student for student, marking in chosen if item.id in marking.items],
            )
            for item in points
        ]

    def save(
        self,
        question: Question,
        ids: Sequence[str],
        marking: Marking,
        *,
        digest: str,
        seen: Sequence[Marking],
        marker: str,
        confirm: bool = False,
    ) -> None:
        """Give these answers a marking, all or none, if each has that digest and a `seen` marking.

        A new mark, or `confirm` of the present one, ends an answer's wait. A comment does not.
        """
        with self._transaction():
            rubric, wanted = self.rubric(question), set(ids)
            entries = self.entries(question, rubric, wanted)
            marking, seen = rubric.without_removed(marking), list(map(rubric.without_removed, seen))
            if (
                not entries
                or len(entries) < len(wanted)
                or any(e.digest != digest for e in entries)
            ):
                raise Conflict(
                    "This answer has been graded again since you opened it, so look again."
                )
            if any(entry.marking not in (*seen, marking) for entry in entries):
                raise Conflict("Somebody else has just marked this answer, and their mark stands.")
            if confirm and rubric.score(marking, question.points) is None:
                marking = replace(marking, typed=entries[0].row.auto_score)
            retyped = marking.typed not in (None, entries[0].marking.typed)
            if retyped and not 0 <= (marking.typed or 0) <= question.points:
                raise InputError(f"The mark must be from 0 to {question.points:g}.")
            comments = {item.id for item in rubric.items if item.points is None}

            def reasons(marking: Marking) -> object:
                return marking.items - comments, marking.adjustment, marking.typed

            changes = []
            for entry in entries:
                looked = confirm or reasons(marking) != reasons(entry.marking)
                record = replace(entry.record, answer=digest, marker=marker) if looked else None
                changes.append((entry, marking, record))
            self._write(question, rubric, changes)

    def edit(self, question: Question, edit: rubrics.Edit | Rubric) -> None:
        """Change or replace the rubric, and with it every mark and comment that it gave."""
        with self._transaction():
            old = self.rubric(question)
            new = edit if isinstance(edit, Rubric) else rubrics.edited(old, edit)
            rubrics.write_rubric(self.db, question.key, new)
            self._write(question, new, self.changes(question, old, new))

    def changes(self, question: Question, old: Rubric, new: Rubric) -> list[Change]:
        """The answers whose mark or comment would differ under a new rubric."""

        @functools.cache
        def differs(was: Marking) -> bool:
            now = new.without_removed(was)
            before = was, old.score(was, question.points), old.comment(was)
            return (now, new.score(now, question.points), new.comment(now)) != before

        # The record counts too: its lines must stay those that are in the gradebook's comment.
        return [
            (entry, new.without_removed(entry.marking), None)
            for entry in self.entries(question, old)
            if differs(entry.marking) or differs(entry.record.marking)
        ]

    def _write(self, question: Question, rubric: Rubric, changes: Sequence[Change]) -> None:
        records, grades, comments, new_comments = {}, [], [], []
        for entry, marking, judged in changes:
            score, comment = rubric.score(marking, question.points), rubric.comment(marking)
            record = judged or entry.record
            if not judged and entry.row.manual_score != record.score:
                record = Record(marker=FORMGRADER)
            records[entry.student] = replace(record, marking=marking, score=score, comment=comment)
            if score is None and entry.row.manual_score is not None:
                waiting = entry.row.auto_score is None or bool(self.held(question, entry.student))
            else:
                waiting = entry.waiting and (score is None or not judged)
            grades.append(
                {"row": entry.row.id, "manual_score": score, "needs_manual_grade": waiting}
            )
            if entry.row.comment_id:
                comments.append({"row": entry.row.comment_id, "manual_comment": comment})
            elif comment:  # nbgrader makes no row for a comment on a test
                place = {"notebook_id": entry.row.notebook_id, "cell_id": question.comment_cell}
                new_comments.append(place | {"manual_comment": comment})
        for statement, values in (
            (GRADES.update().where(GRADES.c.id == sql.bindparam("row")), grades),
            (COMMENTS.update().where(COMMENTS.c.id == sql.bindparam("row")), comments),
            (COMMENTS.insert(), new_comments),
        ):
            if values:
                self.db.execute(statement, values)
        if records:
            rubrics.write_records(self.db, question.key, records)
        # A late penalty may be a share of the mark.
        due = self.gradebook.find_assignment(self.assignment).duedate
        if late := [e.student for e, *_ in changes if due and (e.row.timestamp or due) > due]:
            apply_penalties(self.course, self.gradebook, self.assignment, late)

    def held(self, question: Question, student: str) -> str:
        """Why the grader left this student's mark for a person to decide, if it did."""
        known = self.status_of(question, student)
        return known.reviews.get(question.cell, "") if known else ""

    def status_of(self, question: Question, student: str) -> status.Status | None:
        """What the grader recorded of the student's notebook that holds this question."""
        known = status.read(self.gradebook, self.assignment, student).get(student, {})
        return known.get(question.notebook)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self.course.lock:
            try:
                # Any write takes SQLite's lock, so formgrader cannot change what is read next.
                self.db.execute(rubrics.RUBRICS.delete().where(sql.false()))
                yield
                self.db.commit()
            except sql.exc.OperationalError as error:
                raise OSError(f"cannot write the gradebook ({error.orig})") from error
            finally:
                self.db.rollback()


def _marking(row: Row, rubric: Rubric) -> tuple[Record, Marking]:
    """What was stored for an answer, and its marking as it stands in the gradebook."""
    record = rubrics.decode(row.record_version or 0, row.record, Record) if row.record else UNMARKED
    return record, rubric.reconcile(record, row.manual_score, row.manual_comment)
