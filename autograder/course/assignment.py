"""Turn a course's folders into jobs for the engine.

`source/` is the truth: a test that is fixed there counts from the next grading on.
"""

import hmac
import json
import os
from dataclasses import replace
from pathlib import Path

import nbformat
from nbgrader.converters import Autograde, GenerateAssignment
from traitlets.utils.importstring import import_item

from agentfix.errors import InputError
from agentfix.lessons import REFERENCE
from agentfix.saving import MIB, read_text
from autograder.course import fingerprints, settings
from autograder.course.course import PRIVATE, Course
from autograder.course.submissions import Submission
from autograder.grading import notebooks, versions
from autograder.grading.engine import Handed, Job
from autograder.grading.folders import files_in
from autograder.grading.master import Master, Terms
from autograder.grading.notebooks import as_text
from autograder.grading.workfolder import without_clashes

STEPS = ("source", "solution", "submitted", "autograded", "feedback")  # that hold others' work
PROGRAM_STARTS = (b"#!", b"\x7fELF")


class Assignment:
    """An assignment's source and settings, as they are now."""

    def __init__(
        self, course: Course, name: str, unconfined: bool = False, hints: bool = False
    ) -> None:
        self.course, self.name = course, name
        # First: if the source is saved while it is read, the marks then count as stale.
        self.fingerprint = fingerprints.of_assignment(course, name)
        run = Autograde(course.directory, config=course.config)
        settings.refuse_others(run, name)
        source = course.source(name)
        paths = list(files_in(source, [*course.directory.ignore, REFERENCE], links=True))
        self._sources = [p for p in paths if p.suffix == ".ipynb" and p.parent == source]
        self.masters = tuple(_master(course, name, path) for path in self._sources)
        data = {p.relative_to(source).as_posix(): p for p in paths if p.suffix != ".ipynb"}
        self.files = {name: path.read_bytes() for name, path in data.items()}
        self._executable = frozenset(n for n, path in data.items() if path.stat().st_mode & 0o100)
        self._secret = course.secret()
        class_seed = hmac.digest(self._secret, ascii((name,)).encode(), "sha256")
        self.terms = replace(_terms(course, run, unconfined), class_seed=class_seed, hints=hints)
        self.terms.own_exercises()  # a private check that does not load stops the run here
        # Files that the instructor lets students replace, such as a module to complete.
        self._theirs = run.exclude_overwriting.get(name, [])

    def job(self, submission: Submission) -> Job:
        """All that the engine needs to grade a submission."""
        student = submission.student
        files = {n: c for n, c in submission.files.items() if not n.startswith(f"{REFERENCE}/")}
        handed = tuple(
            Handed(as_text(name), content, submission.modified[name])
            for name, content in submission.notebooks.items()
        )
        ours = {n: c for n, c in self.files.items() if not (n in self._theirs and n in files)}
        theirs = {n: c for n, c in without_clashes(files, ours).items() if n not in ours}
        # An LMS drops a file's mode, so a student's script or program is known by its first bytes.
        programs = {name for name, content in theirs.items() if content.startswith(PROGRAM_STARTS)}
        folder = Path(os.path.normpath(self.course.folder("autograded", student, self.name)))
        if not folder.is_relative_to(self.course.root):
            folder = self.course.root / "autograded" / student / self.name
        return Job(
            student,
            self.masters,
            self.terms,
            hmac.digest(self._secret, ascii((self.name, student)).encode(), "sha256"),
            handed,
            theirs | ours,
            submission.problem,
            own_files=frozenset(theirs),
            executable=self._executable | programs,
            folder=folder.relative_to(self.course.root).as_posix(),
        )

    def sample_job(self, student: str, solved: bool) -> Job:
        """The job for the source's own solution, or for the notebooks as they were released."""
        handed = {}
        for master, path in zip(self.masters, self._sources, strict=True):
            solution = notebooks.read(path.read_bytes()).cells if solved else ()
            answers = {cell.grade_id: cell.source for cell in solution if cell.is_answer}
            cells = (
                replace(cell, source=answers.get(cell.grade_id, released))
                for cell, released in zip(master.cells, master.released, strict=True)
            )
            handed[path.name] = notebooks.write(((c, [], {}) for c in cells), master.metadata)
        return self.job(Submission(student, handed, dict.fromkeys(handed, 0.0)))


def _master(course: Course, assignment: str, path: Path) -> Master:
    """Put a source notebook through the steps of `nbgrader generate_assignment`, saving nothing."""
    generator = GenerateAssignment(course.directory, config=course.config)
    steps = [import_item(s) if isinstance(s, str) else s for s in generator.preprocessors]
    resources = {
        "nbgrader": {"notebook": path.stem, "assignment": assignment, "student": "."},
        "metadata": {"path": str(path.parent)},
    }
    try:
        notebook = nbformat.read(path, 4)
        stored = notebooks.from_json(notebook)
        for cell in notebook.cells:
            if "setup" in cell.metadata.get("tags", []):
                cell.source = versions.migrate_setup(cell.source, stored)
        for step in steps:
            if step.__name__ == "SaveCells":  # the hidden tests are still in at this point
                full = notebooks.from_json(json.loads(json.dumps(notebook)))
            else:
                notebook, resources = step(parent=generator)(notebook, resources)
    except Exception as error:
        raise InputError(f"{path} is not a valid source notebook: {error}") from error
    released = notebooks.from_json(notebook).cells
    return Master(path.stem, full, tuple(cell.source for cell in released))


def _terms(course: Course, run: Autograde, unconfined: bool) -> Terms:
    own, obeyed = course.settings, settings.obeyed(run)
    if own.cell_seconds:
        obeyed["cell_seconds"] = own.cell_seconds
    private = sorted((course.root / "exercises").glob("*.py"))
    hidden = [course.folder(step, ".", ".") for step in STEPS]
    hidden += [course.root / name for name in (PRIVATE, "exercises", "gradebook.db")]
    hidden += filter(None, [course.exchange])
    return Terms(
        check_seconds=own.check_seconds,
        seconds_for=dict(own.seconds_for),
        memory_mib=own.memory_mib,
        unconfined=unconfined or own.unconfined,
        hidden=(course.root, *hidden),
        private=tuple((f"exercises/{p.name}", read_text(p, MIB)) for p in private),
        root=course.root.resolve(),
        data_folders=tuple(_granted(path, hidden) for path in course.data_folders),
        **obeyed,
    )


def _granted(path: Path, hidden: list[Path]) -> Path:
    real = path.resolve()
    if not real.exists():
        raise InputError(f"c.Grader.data_folders names {path}, which is not there")
    for secret in map(Path.resolve, hidden):
        if secret.is_relative_to(real) or real.is_relative_to(secret):
            raise InputError(
                f"c.Grader.data_folders names {path}, but students' code may not read {secret}; "
                "put the data in a folder of its own"
            )
    return path
