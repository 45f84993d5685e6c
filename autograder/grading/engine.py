"""Grade one student's files. A job carries all that it needs, so it can run on any machine."""

import hashlib
import re
import traceback
from dataclasses import dataclass, field

from agentfix.sandbox.judge import require_confinement
from agentfix.sandbox.limits import SandboxError
from autograder.grading import notebooks, versions
from autograder.grading.marking import Mark, Setting, mark
from autograder.grading.master import Master, Terms
from autograder.grading.mending import Mended, has_work, likeness, mend, written_elsewhere
from autograder.grading.notebooks import Notebook, NotGraded
from autograder.grading.workfolder import WorkFolder, without_clashes

FAULT = "the grader failed"  # begins a cause that is not the student's doing
MISSING = "The notebook was not handed in."
OPT_IN = "pass --unconfined (for nbgrader, set c.Grader.unconfined = True in nbgrader_config.py)"


@dataclass(frozen=True)
class Handed:
    """A notebook file as it was handed in."""

    name: str
    content: bytes
    modified: float = 0.0


@dataclass(frozen=True)
class Job:
    student: str
    masters: tuple[Master, ...]
    terms: Terms
    seed: bytes
    notebooks: tuple[Handed, ...]
    files: dict[str, bytes] = field(default_factory=dict)  # data and modules, to lie beside them
    problem: str = ""  # why the files could not even be gathered
    own_files: frozenset[str] = frozenset()  # those of `files` that the student wrote or changed
    executable: frozenset[str] = frozenset()
    folder: str = "work"  # the working folder, from the course's


@dataclass(frozen=True)
class Graded:
    """What came of one of the assignment's notebooks."""

    name: str
    not_graded: str = ""  # the cause, if there are no marks
    marks: tuple[Mark, ...] = ()
    unanswered: frozenset[str] = frozenset()  # ids of the answer cells left as they were
    notebook: bytes = b""
    work: str = ""  # a digest of the student's cells, to tell a resubmission by
    notes: tuple[str, ...] = ()
    changes: bytes = b""  # what it did to the working folder: see `workfolder.saved_files`


def grade(job: Job) -> tuple[str, list[Graded]]:
    """No submission makes this raise: a fault leaves that notebook not graded, with the cause."""
    require_confinement("students' code", unconfined=job.terms.unconfined, how=OPT_IN)
    found, unreadable, strangers = _recognise(job)
    folder = WorkFolder(job.folder, _notebook_files(job) | job.files, job.executable)
    modules = tuple(
        job.files[n].decode(errors="replace") for n in job.own_files if n.endswith(".py")
    )
    results, after_hidden = [], False
    for master in job.masters:
        setting = Setting(master, job.terms, folder, job.seed, after_hidden, modules)
        after_hidden |= bool(master.hidden_tests)
        try:
            if job.problem:
                raise NotGraded(job.problem)
            if not found[master.name] and (unreadable or strangers or not any(found.values())):
                raise NotGraded("; ".join(unreadable + strangers) or "no notebook was handed in")
            results.append(_grade(setting, found[master.name], unreadable))
            folder.changes += filter(None, [results[-1].changes])
        except NotGraded as cause:
            results.append(Graded(master.name, str(cause)[:1000]))
        except SandboxError as error:
            results.append(Graded(master.name, notebooks.as_text(f"{FAULT}: {error}"[:1000])))
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{type(error).__name__}: {error} (in {where.name}, line {where.lineno})"
            results.append(Graded(master.name, notebooks.as_text(f"{FAULT}: {fault}"[:1000])))
    return job.student, results


Found = list[tuple[Handed, Notebook]]


def _recognise(job: Job) -> tuple[dict[str, Found], list[str], list[str]]:
    """Sort the files by content, whatever their names."""
    found: dict[str, Found] = {master.name: [] for master in job.masters}
    unreadable, strangers = [], []
    for handed in job.notebooks:
        try:
            notebook = notebooks.read(handed.content)
        except NotGraded as cause:
            unreadable.append(f"{handed.name}: {cause}")
            continue
        score, _, name = max(
            (likeness(notebook, master), handed.name == f"{master.name}.ipynb", master.name)
            for master in job.masters
        )
        if score:
            found[name].append((handed, notebook))
        else:
            lesson = notebooks.as_text(str(notebook.stamp.get("lesson", "")))[:60]
            which = f"lesson {lesson}" if lesson else "some other notebook"
            strangers.append(f"{handed.name}: it is {which}, not this assignment")
    return found, unreadable, strangers


def _notebook_files(job: Job) -> dict[str, bytes]:
    """The notebooks as they were handed in, for code that opens or runs one."""
    if all(master.is_lesson for master in job.masters):
        return {}
    return without_clashes({each.name: each.content for each in job.notebooks}, job.files)


def _grade(setting: Setting, found: Found, unreadable: list[str]) -> Graded:
    master = setting.master
    notes = [f"passed over {cause}" for cause in unreadable]
    if not found:
        return _not_handed_in(master, notes)
    copies = [(handed, mend(notebook, master), notebook) for handed, notebook in found]
    chosen, cells, theirs = max(copies, key=lambda copy: _recency(*copy[:2]))
    if len(found) > 1:
        others = ", ".join(handed.name for handed, _ in found if handed is not chosen)
        notes.append(f"graded {chosen.name}, the newest with work in it, and not {others}")
    elif chosen.name != f"{master.name}.ipynb":
        notes.append(f"graded {chosen.name}, recognised by its content")
    if not master.is_lesson:  # whatever the file was called, the notebook can open itself
        own_file = {f"{master.name}.ipynb": chosen.content}
        setting.folder.files = (
            without_clashes(own_file, setting.folder.files) | setting.folder.files
        )
    marked = mark(cells, setting)
    versions.require_given(theirs, master.notebook, marked.marks)
    for each in (theirs, master.notebook):
        versions.require_fair(each, marked.marks)
    if other := versions.mismatch(theirs):
        notes.append(other)
    own = "\0".join(cell.source for cell in theirs.cells)
    return Graded(
        master.name,
        marks=tuple(marked.marks),
        unanswered=frozenset(
            each.cell.grade_id
            for index, each in enumerate(cells)
            if each.cell.is_answer and each.untouched and not written_elsewhere(cells, index)
        ),
        notebook=marked.notebook,
        work=hashlib.sha256(own.encode()).hexdigest(),
        notes=(*notes, *marked.notes),
        changes=marked.changes,
    )


def _not_handed_in(master: Master, notes: list[str]) -> Graded:
    """As in nbgrader, a missing notebook earns 0, even where a blank one would earn more."""
    graded = (cell for cell in master.cells if cell.points is not None)
    return Graded(
        master.name,
        marks=tuple(
            Mark(cell.grade_id, 0.0, cell.points or 0.0, cell.is_test, MISSING, MISSING)
            for cell in graded
        ),
        unanswered=frozenset(cell.grade_id for cell in master.cells if cell.is_answer),
        notebook=notebooks.write(((cell, [], {}) for cell in master.cells), master.metadata),
        work=hashlib.sha256().hexdigest(),
        notes=(*notes, f"{master.name}.ipynb was not handed in, and earns 0"),
    )


def _recency(handed: Handed, cells: list[Mended]) -> tuple[bool, int, int, str]:
    """A fresh blank copy never beats work. In a tie, `lab (2)` is later than `lab (1)`."""
    copy = re.search(r"[-(](?:Copy)?(\d{1,3})\)?\.ipynb$", handed.name)
    return has_work(cells), int(handed.modified), int(copy[1]) if copy else 0, handed.name
