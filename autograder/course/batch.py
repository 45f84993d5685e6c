"""`autograder grade`: grade what is new or changed, on every core, with one writer."""

import contextlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field

import sqlalchemy as sql
from nbgrader import api
from nbgrader.converters import Autograde
from nbgrader.utils import temp_attrs

from agentfix.sandbox.judge import require_confinement
from agentfix.workers import parallel_map
from autograder.course import fingerprints, selftest, staleness, status, submissions
from autograder.course.assignment import Assignment
from autograder.course.penalties import apply_penalties
from autograder.course.submissions import Submission
from autograder.course.writer import Writer
from autograder.grading import engine

SAVE_EVERY = 0.5  # seconds: the most work that a crash can lose, and a rerun then repeats
NOT_ENROLLED = "they are not in the gradebook, and c.Autograde.create_student is off"


@dataclass(frozen=True)
class Summary:
    graded: int
    unchanged: int
    not_graded: dict[str, str]  # student -> cause
    notes: dict[str, list[str]]
    to_mark: list[str]  # students with an answer that nobody has marked
    to_review: list[str]  # students whose work or result changed after a person marked it
    reviews: dict[str, list[str]] = field(default_factory=dict)  # why a mark waits for a person
    findings: list[str] = field(default_factory=list)  # from testing the source


def grade_all(
    assignment: Assignment,
    students: list[str],
    *,
    force: bool = False,
    scheduler: str | Executor | None = None,
    advance: Callable[[], None] = lambda: None,
    converter: Autograde | None = None,
) -> Summary:
    """Grade those of the students whose marks are missing or stale, or with `force` all of them.

    `converter` holds nbgrader's `c.Autograde` settings, where its command line has changed them.
    """
    course, name = assignment.course, assignment.name
    run = converter or Autograde(course.directory, config=course.config)
    if not isinstance(scheduler, str):  # a cluster's workers each answer for their own machine
        require_confinement(
            "students' code", unconfined=assignment.terms.unconfined, how=engine.OPT_IN
        )
    waiting: dict[str, Submission] = {}
    done: list[tuple[Submission, list[engine.Graded]]] = []
    attempted = set()

    def call(hook: Callable[[], None], student: str) -> None:
        if run.pre_convert_hook or run.post_convert_hook:
            folder = course.folder("submitted", student, name)
            run.notebooks = sorted(map(str, folder.glob("*.ipynb")))
            with temp_attrs(run.coursedir, assignment_id=name, student_id=student):
                hook()

    def is_done(student: str) -> bool:
        known = [before.get(student, {}).get(master.name) for master in assignment.masters]
        same = student not in stale and all(each and not each.not_graded for each in known)
        same &= not any(each and _needs_hints(assignment, each) for each in known)
        return same and not force and student in recorded and writer.has_files(student)

    def jobs() -> Iterator[engine.Job]:
        for student in students:
            if student not in to_grade:
                advance()
            else:
                call(run.run_pre_convert_hook, student)
                waiting[student] = submissions.read(course, name, student)
                yield assignment.job(waiting[student])

    def save() -> None:
        # Files first: until the marks are in too, a rerun sees the submission as not yet graded.
        with course.lock:
            for submission, results in done:
                writer.write_files(submission, results)
            writer.save(done)
        for submission, results in done:
            if not any(each.not_graded for each in results):
                call(run.run_post_convert_hook, submission.student)
        done.clear()

    with _database_errors(), course.gradebook() as gradebook:
        writer = Writer(assignment, gradebook, int(str(run.permissions), 8))
        enrolled = set(gradebook.db.scalars(sql.select(api.Student.id)))
        strangers = [s for s in students if s not in enrolled and not run.create_student]
        students = [s for s in students if s not in strangers]
        stale = staleness.stale(course, gradebook, name, students)
        before = status.read(gradebook, name)
        recorded = {each.student_id for each in gradebook.assignment_submissions(name)}
        gradebook.db.commit()
        to_grade = {student for student in students if not is_done(student)}
        findings = selftest.require_gradable(assignment, scheduler) if to_grade else []
        saved = time.monotonic()
        for student, results in parallel_map(engine.grade, jobs(), scheduler):
            done.append((waiting.pop(student), results))
            attempted.add(student)
            advance()
            if time.monotonic() - saved > SAVE_EVERY:
                save()
                saved = time.monotonic()
        save()
        with course.lock:  # a deadline may have moved for those who were skipped
            apply_penalties(course, gradebook, name, [s for s in students if s not in attempted])
            gradebook.db.commit()
        summary = _summary(gradebook, name, students, attempted)
        summary.not_graded.update(staleness.stale(course, gradebook, name, attempted))  # meanwhile
    summary.not_graded.update(dict.fromkeys(strangers, NOT_ENROLLED))
    summary.findings.extend(findings)
    return summary


def _needs_hints(assignment: Assignment, known: status.Status) -> bool:
    """Another version's marks are left alone, since grading again could change them."""
    unsearched = bool(known.mistakes) and known.near_misses is None
    return assignment.terms.hints and unsearched and known.kit == fingerprints.of_kit()


def _summary(
    gradebook: api.Gradebook, name: str, students: list[str], attempted: set[str]
) -> Summary:
    known = status.read(gradebook, name)
    not_graded, notes = {}, {}
    for student in students:
        notebooks = known.get(student, {}).values()
        if causes := [each.not_graded for each in notebooks if each.not_graded]:
            not_graded[student] = "; ".join(dict.fromkeys(causes))
        said = [note for each in notebooks for note in each.notes + each.staff_notes]
        others = {each.kit for each in notebooks} - {fingerprints.of_kit(), ""}
        said += [f"keeps the marks that agentfix {kit} gave; --force regrades" for kit in others]
        if said:
            notes[student] = said
    waiting = gradebook.db.execute(
        sql.select(api.SubmittedAssignment.student_id, api.Grade.manual_score.is_not(None))
        .add_columns(api.BaseCell.name)
        .select_from(api.Grade)
        .join(api.BaseCell, api.Grade.cell_id == api.BaseCell.id)
        .join(api.SubmittedNotebook, api.Grade.notebook_id == api.SubmittedNotebook.id)
        .join(api.SubmittedAssignment)
        .join(api.Assignment)
        .where(api.Assignment.name == name, api.Grade.needs_manual_grade)
        .distinct()
    ).all()
    graded = set(students) - not_graded.keys()
    undecided = {(student, cell) for student, marked, cell in waiting if not marked}
    unmarked = {student for student, _ in undecided} & graded
    reviews: dict[str, list[str]] = {}
    for student in sorted(unmarked):
        for each in known.get(student, {}).values():
            for cell, why in each.reviews.items():
                if (student, cell) in undecided:
                    reviews.setdefault(student, []).append(f"{cell}: {why}")
    return Summary(
        graded=len(attempted & graded),
        unchanged=len(students) - len(attempted),
        not_graded=not_graded,
        notes=notes,
        to_mark=sorted(unmarked),
        to_review=sorted({student for student, marked, _ in waiting if marked} & graded),
        reviews=reviews,
    )


@contextlib.contextmanager
def _database_errors() -> Iterator[None]:
    try:
        yield
    except (sql.exc.OperationalError, api.InvalidEntry) as error:
        cause = getattr(error, "orig", error)
        raise OSError(
            f"cannot write the gradebook ({cause}); no mark is lost, so run again"
        ) from error
