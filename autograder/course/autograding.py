"""`nbgrader autograde` and formgrader's Autograde button, done as `autograder grade` does it."""

import shutil
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

from nbgrader.converters import Autograde
from nbgrader.converters.base import NbGraderException
from nbgrader.utils import rmtree, temp_attrs

from agentfix.errors import InputError
from agentfix.sandbox.limits import SandboxError
from autograder.course import groups, results, status
from autograder.course.assignment import Assignment
from autograder.course.batch import grade_all
from autograder.course.course import PRIVATE, Course
from autograder.grading.notebooks import graded_cells

Stock = Callable[[Autograde], None]


def autograde(run: Autograde, stock: Stock) -> None:
    """Grade what nbgrader's converter was asked to. `stock` is that converter's own `start`."""
    try:
        failures = _autograde(run, stock)
    except (InputError, OSError, SandboxError) as error:
        failures = [str(error)]
    for failure in failures:
        run.log.error("%s", failure)
    if failures:
        raise NbGraderException("\n".join(failures))


def _autograde(run: Autograde, stock: Stock) -> list[str]:
    course, wanted, failures = Course.of(run), run.coursedir, []
    names = [name for name in course.assignments() if fnmatchcase(name, wanted.assignment_id)]
    if not names:
        course.source(wanted.assignment_id)  # unless this is its very name, says what there is
    classes = {
        name: _whose_work(course, name, wanted.student_id)
        for name in names or [wanted.assignment_id]
    }
    if not any(classes.values()):
        raise InputError(f"there is no such submission of {wanted.assignment_id}")
    for name, students in classes.items():
        if not students:
            continue
        if name in course.settings.stock:
            run.log.warning("%s: c.Grader.stock names it, so its code runs unconfined", name)
            grade_with_stock(run, stock, name, students)
            continue
        summary = grade_all(Assignment(course, name), students, force=run.force, converter=run)
        for finding in summary.findings:
            run.log.warning("In the source: %s", finding)
        run.log.info("%s: %d graded, %d unchanged", name, summary.graded, summary.unchanged)
        for student, notes in summary.notes.items():
            run.log.warning("%s: %s", student, "; ".join(notes))
        for student, reasons in summary.reviews.items():
            run.log.warning("%s waits for a person: %s", student, " ".join(reasons))
        for student in summary.to_review:
            run.log.warning("%s: it changed since a person marked it, so look again", student)
        failures += [f"{s} was not graded: {cause}" for s, cause in summary.not_graded.items()]
    return failures


def _whose_work(course: Course, assignment: str, pattern: str) -> list[str]:
    """The students who match, but for a group the member whose submission counts."""
    owners = groups.owners(course, assignment)
    return sorted({owners.get(s, s) for s in course.students_at("submitted", assignment, pattern)})


def grade_with_stock(run: Autograde, stock: Stock, assignment: str, students: list[str]) -> None:
    """Let nbgrader grade in its own way, unconfined, without losing a graded notebook.

    It removes a student's graded folder before it starts, and skips a folder that a killed run
    left. So earlier work is set aside first, and put back unless new work takes its place.
    """
    course = Course.of(run)
    aside = course.root / PRIVATE / "regrading" / assignment

    def folder(student: str) -> Path:
        return course.folder("autograded", student, assignment)

    with course.lock_named("autograde"), course.gradebook() as gradebook:
        for kept in list(aside.glob("*")):  # by a run that was killed
            if folder(kept.name).exists():
                rmtree(str(folder(kept.name)))
            shutil.move(kept, folder(kept.name))
        aside.mkdir(parents=True, exist_ok=True)
        for result in results.current(course, gradebook, assignment, students):
            graded = folder(result.student)
            files = list(map(graded_cells, graded.glob("*.ipynb")))
            whole = files and None not in files
            again = run.force or result.not_graded or not whole
            if again and graded.exists() and run.coursedir.notebook_id == "*":
                shutil.move(graded, aside / result.student)
        gradebook.db.commit()
        try:
            with temp_attrs(run.coursedir, assignment_id=assignment):
                stock(run)
        finally:  # it removes the folder of any student whom it fails to grade
            for kept in list(aside.glob("*")):
                if folder(kept.name).exists():
                    status.forget(gradebook, assignment, kept.name)
                    rmtree(str(kept))
                else:
                    shutil.move(kept, folder(kept.name))
