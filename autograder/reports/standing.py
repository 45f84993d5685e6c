"""Where each student stands on one assignment: their result beside their own deadline."""

import functools
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sql
from nbgrader import api

from autograder.course import results
from autograder.course.course import Course
from autograder.course.deadlines import JUST_LATE
from autograder.course.results import CellMark, Result


@dataclass(frozen=True)
class Standing:
    """One student's result, and whether it is late, missing or not final."""

    result: Result
    deadline: datetime | None  # in UTC, with any extension
    due: bool  # the deadline has passed, or there is none

    @property
    def missing(self) -> bool:
        """Whether nothing was handed in by the deadline."""
        return self.due and not self.result.submitted

    @functools.cached_property
    def late(self) -> timedelta | None:
        """How late the work was. A stale result has an earlier submission's time, so none."""
        when = None if self.result.stale else self.result.timestamp
        return when - self.deadline if when and self.deadline and when > self.deadline else None

    @property
    def lateness(self) -> str:
        """How late, in words."""
        if self.late is None or self.late == JUST_LATE:  # Canvas says only that it was late
            return "late" if self.late else ""
        minutes = -(-self.late // timedelta(minutes=1))
        parts = {"d": minutes // 1440, "h": minutes // 60 % 24, "min": minutes % 60}
        return " ".join([f"{count} {unit}" for unit, count in parts.items() if count][:2]) + " late"

    @property
    def undecided(self) -> list[CellMark]:
        """The marks that wait for a person who has not yet given one."""
        return [mark for mark in self.result.marks if mark.needs_a_person and mark.manual is None]

    @property
    def state(self) -> str:
        """A few words on all that is not simply graded and on time."""
        result = self.result
        if not result.submitted:
            return "not handed in" if self.due else "not due yet"
        if result.not_graded:
            return "out of date" if result.stale else "not graded"
        waits = "to mark" if self.undecided else "to review" * result.needs_a_person
        return ", ".join(filter(None, (self.lateness, waits)))


def read(course: Course, gradebook: api.Gradebook, assignment: str) -> list[Standing]:
    """One for each student of the course, in order of id."""
    everybody = results.current(course, gradebook, assignment)
    row, submission = gradebook.find_assignment(assignment), api.SubmittedAssignment
    query = sql.select(submission.student_id, submission.extension).where(
        submission.assignment_id == row.id, submission.extension.is_not(None)
    )
    extensions = dict(gradebook.db.execute(query).all())
    now, usual = datetime.now(UTC).replace(tzinfo=None), row.duedate
    return [
        Standing(result, deadline, not deadline or deadline < now)
        for result in everybody
        for deadline in [usual and usual + extensions.get(result.owner, timedelta())]
    ]


def hint(result: Result, mark: CellMark) -> str:
    """The line at which a small edit would have earned this mark, if the grader found one."""
    known = result.notebooks.get(mark.notebook)
    return known.near_miss(mark.cell).get("hint", "") if known else ""


def review(result: Result, mark: CellMark) -> str:
    """Why the grader asked a person to decide this mark, in words that the student may read."""
    known = result.notebooks.get(mark.notebook)
    return known.reviews.get(mark.cell, "") if known else ""
