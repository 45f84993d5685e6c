"""What the grader knows of a submission beyond nbgrader's marks.

It is one more table in the gradebook, so it is written in the same transaction as the marks.
Stock nbgrader ignores it.
"""

from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sql
from nbgrader.api import Gradebook

from agentfix.errors import InputError

FORMAT = 2
TABLE = sql.Table(
    "agentfix_status",
    sql.MetaData(),
    sql.Column("assignment", sql.String(128), primary_key=True),
    sql.Column("student", sql.String(128), primary_key=True),
    sql.Column("notebook", sql.String(128), primary_key=True),
    sql.Column("format", sql.Integer, nullable=False),
    sql.Column("status", sql.JSON, nullable=False),
)
_DELETE = TABLE.delete().where(*(each == sql.bindparam(each.name) for each in TABLE.primary_key))


@dataclass(frozen=True)
class Status:
    """Of one notebook of one submission."""

    fingerprint: str  # of the student's files that were graded
    work: str  # a digest of the student's cells when they were last graded
    not_graded: str = ""  # the cause; any marks in the gradebook are then an earlier submission's
    notes: list[str] = field(default_factory=list)  # the student reads these too
    mistakes: dict[str, str] = field(default_factory=dict)  # by test cell's id
    # By a contest's cell: the fields of a `checking.Score` for each task.
    scores: dict[str, list[Any]] = field(default_factory=dict)
    tests: str = ""  # the fingerprint of the tests and settings; format 1 has none
    time: str = ""  # when the work was handed in, as its folder then said
    kit: str = ""  # the version that graded it
    reviews: dict[str, str] = field(default_factory=dict)  # why a cell waits for a person, by id
    limited: list[str] = field(default_factory=list)  # those that met a limit, denial or lack
    # Errors in the words of the student's code or of a private check. They may quote hidden inputs.
    staff_notes: list[str] = field(default_factory=list)
    # By test cell's id: the student's `hint`, and for staff the edit's `group` and `diff`. None if
    # no search was made.
    near_misses: dict[str, dict[str, str]] | None = None

    def near_miss(self, cell: str) -> dict[str, str]:
        """What the search found for a test cell, if anything."""
        return (self.near_misses or {}).get(cell, {})


def read(gradebook: Gradebook, assignment: str, *students: str) -> dict[str, dict[str, Status]]:
    """By student, then by notebook. With no student named, for all of them."""
    if not sql.inspect(gradebook.db.connection()).has_table(TABLE.name):
        return {}
    query = TABLE.select().where(TABLE.c.assignment == assignment)
    if students:
        query = query.where(TABLE.c.student.in_(students))
    found: dict[str, dict[str, Status]] = {}
    for row in gradebook.db.execute(query):
        if row.format > FORMAT:
            raise InputError("a newer agentfix has written to this gradebook; upgrade this one")
        found.setdefault(row.student, {})[row.notebook] = Status(**row.status)
    return found


def write(gradebook: Gradebook, assignment: str, student: str, notebook: str, new: Status) -> None:
    key = {"assignment": assignment, "student": student, "notebook": notebook}
    gradebook.db.execute(_DELETE, key)
    gradebook.db.execute(TABLE.insert(), key | {"format": FORMAT, "status": vars(new)})


def forget(gradebook: Gradebook, assignment: str, student: str) -> None:
    """Drop a student's statuses and commit, once stock nbgrader has replaced their marks."""
    TABLE.create(gradebook.db.connection(), checkfirst=True)
    gradebook.db.execute(TABLE.delete().filter_by(assignment=assignment, student=student))
    gradebook.db.commit()
