"""`autograder grade`"""

import subprocess
import sys
from typing import Annotated
lazy from concurrent.futures import Executor

from agentfix.cli.running import FLAG, progress
from agentfix.errors import InputError
from agentfix.text import printable
lazy from agentfix.workers import head_start
lazy from autograder.course import groups
lazy from autograder.course.assignment import Assignment
lazy from autograder.course.batch import Summary, grade_all
lazy from autograder.course.course import Course
lazy from autograder.grading.engine import FAULT

NAMED = 12  # students listed in a line, before "and so many more"


def grade(
    assignment: str,
    /,
    *,
    student: str | None = None,
    force: Annotated[bool, FLAG] = False,
    hints: Annotated[bool, FLAG] = False,
    scheduler: str | None = None,
    unconfined: Annotated[bool, FLAG] = False,
) -> None:
    """Grade the submissions that are new or changed, and say what needs a person.

    Parameters
    ----------
    assignment
        Its name, such as 01-agent-contract.
    student
        Only this student.
    force
        Grade everything again. Manual marks and comments are kept.
    hints
        Search for a small edit that makes each wrong answer pass, for up to 3 s each. Feedback then
        names the line, and the report groups these near misses. No mark changes.
    scheduler
        The address of a Dask scheduler, whose workers then do the grading.
    unconfined
        Where code cannot be confined (a Mac, Windows), run it anyway, with all your rights.
    """
    with head_start("autograder.grading.engine") as workers:  # nbgrader takes a second to import
        _grade(assignment, student, force, hints, scheduler or workers, unconfined)


def _grade(
    assignment: str,
    student: str | None,
    force: bool,
    hints: bool,
    scheduler: str | Executor | None,
    unconfined: bool,
) -> None:
    course = Course.open()
    if assignment.rstrip("/") in course.settings.stock:
        return _grade_with_stock(assignment.rstrip("/"), student, force)
    chosen = Assignment(course, assignment.rstrip("/"), unconfined, hints)
    students = [s for s in groups.counted(course, chosen.name) if student in (None, s)]
    if not students:
        raise InputError(
            f"there is no submission of {chosen.name}{f' from {student}' if student else ''}; "
            "get them with `nbgrader collect` or `autograder import`"
        )
    with progress("Grading", len(students)) as advance:
        summary = grade_all(chosen, students, force=force, scheduler=scheduler, advance=advance)
    print(printable(describe(chosen.name, summary)))
    if faults := [cause for cause in summary.not_graded.values() if FAULT in cause]:
        raise InputError(f"{len(faults)} not graded through no fault of the student's: {faults[0]}")


def _grade_with_stock(assignment: str, student: str | None, force: bool) -> None:
    options = ["--student", student] if student else []
    command = [sys.executable, "-m", "nbgrader", "autograde", *options, *["--force"] * force]
    if subprocess.run([*command, "--assignment", assignment]).returncode:
        raise InputError(f"stock nbgrader did not grade all of {assignment}; its log is above")


def describe(assignment: str, summary: Summary) -> str:
    lines = [
        f"{assignment}: {summary.graded} graded, {summary.unchanged} unchanged, "
        f"{len(summary.not_graded)} not graded."
    ]
    if summary.not_graded:
        lines.append("Not graded (blank in exports):")
        lines += [f"  {student}: {cause}" for student, cause in summary.not_graded.items()]
    if summary.findings:
        lines += ["In the source:", *(f"  {finding}" for finding in summary.findings)]
    for title, notes in (
        ("Waiting for a person", summary.reviews),
        ("Worth a look", summary.notes),
    ):
        sharing: dict[str, list[str]] = {}  # after an upgrade, a whole class has the same note
        for student in notes:
            for note in notes[student]:
                sharing.setdefault(note, []).append(student)
        lines += [f"{title}:"] * bool(sharing)
        lines += [f"  {_named(students)}: {note}" for note, students in sharing.items()]
    for title, students in (
        ("Changed since a person marked it, so look again", summary.to_review),
        (f"To mark, with `autograder mark {assignment}`", summary.to_mark),
    ):
        if students:
            lines.append(f"{title}: {_named(students)}")
    return "\n".join(lines)


def _named(students: list[str]) -> str:
    more = f" and {len(students) - NAMED} more" * (len(students) > NAMED)
    return ", ".join(students[:NAMED]) + more
