"""`autograder update COURSE`: bring a course's lessons up to date, and keep the instructor's edits.

This is a three-way merge, cell by cell. `released.json` says what each release's lessons held, so a
cell that differs from it is the instructor's. A lesson with submissions is never changed, since its
marks were given for the questions that it asks.
"""

import copy
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from agentfix import __version__, lessons
from agentfix.errors import InputError
from agentfix.saving import write_atomically
from agentfix.text import one_line
from autograder.copies import cell_id
from autograder.course.course import PRIVATE, Course
from autograder.course.creation import for_a_class

RELEASED = Path(__file__).with_name("released.json")  # by version, and then by lesson
UPDATED = "updated"  # the course's folder for new versions of lessons that have submissions

Contents = dict[str, str]  # each cell's key, and a digest of its text followed by its points


@dataclass(frozen=True)
class Upgrade:
    """What became of one source notebook."""

    source: Path
    new: Path  # the source itself, unless it has submissions
    old: Path  # where the earlier version is now
    kept: list[str]  # the instructor's edits that the new version has
    left: list[str]  # and those that it lacks


def upgrade(course: Course) -> Iterator[Upgrade]:
    """Update each source notebook that is a lesson from an earlier release."""
    released, today = json.loads(RELEASED.read_bytes()), {p.stem: p for p in lessons.solutions()}
    for assignment in course.assignments():
        for source in sorted(course.source(assignment).glob("[!.]*.ipynb")):
            theirs = _read(source)
            stamp = theirs.metadata.get("agentfix", {})
            version, lesson = str(stamp.get("kit")), str(stamp.get("lesson"))
            if version == __version__ or lesson not in today:
                continue
            if version not in released:
                raise InputError(f"{source} is from agentfix {version}, which is not known here")
            ours = for_a_class(today[lesson])
            kept, left = merge(released[version][lesson], theirs, ours)

            new, old = (
                source,
                course.root / PRIVATE / "sources" / version / assignment / source.name,
            )
            if _has_submissions(course, assignment):
                new, old = course.root / UPDATED / assignment / source.name, source
                if new.exists():  # the instructor may have worked on it since
                    continue
            else:
                write_atomically(old, source.read_bytes())
            write_atomically(
                new, lessons.with_references(nbformat.writes(ours).encode(), new.parent)
            )
            yield Upgrade(source, new, old, kept, left)


def _read(path: Path) -> NotebookNode:
    try:
        return nbformat.read(path, 4)
    except (ValueError, nbformat.ValidationError) as error:
        raise InputError(f"{path} is not a valid source notebook: {error}") from None


def _has_submissions(course: Course, assignment: str) -> bool:
    with course.gradebook() as gradebook:
        rows = [each for each in gradebook.assignments if each.name == assignment]
        graded = any(row.submissions for row in rows)
    return graded or bool(course.students_who_submitted(assignment))


def contents(notebook: NotebookNode) -> Contents:
    """What `released.json` keeps of a lesson."""
    return {_key(cell): f"{_digest(cell)}{_points(cell)}" for cell in notebook.cells}


def merge(base: Contents, theirs: NotebookNode, ours: NotebookNode) -> tuple[list[str], list[str]]:
    """Repeat in `ours` what was changed from `base` to `theirs`. Returns what was kept and left."""
    new = {_key(cell): cell for cell in ours.cells}
    kept, left, seen = list[str](), list[str](), set[str]()
    below: dict[str, list[NotebookNode]] = {}
    above = ""  # the latest cell that both notebooks have
    for cell in theirs.cells:
        key = _key(cell) if _key(cell) in base else cell_id(cell.source)  # an editor may change ids
        if key not in base or key in seen:
            if not (cell.source.strip() == "" or _key(cell) in new):
                below.setdefault(above, []).append(copy.deepcopy(cell))
                kept.append(f"added {_name(cell)}")
            elif cell.source.strip() and _digest(cell) != _digest(new[_key(cell)]):
                left.append(f"added {_name(cell)}, whose id the lesson now uses")
            continue
        seen.add(key)
        above, twin = key if key in new else above, new.get(key)
        digest, points = base[key][:8], base[key][8:]
        if _digest(cell) != digest:
            if can_keep := twin is not None and _digest(twin) == digest:
                new[key].update(copy.deepcopy(cell))
            (kept if can_keep else left).append(f"edited {_name(cell)}")
        if _points(cell) != points:
            if twin is not None:
                _reweight(twin, cell)
            (left if twin is None else kept).append(f"gave {_name(cell)} {_points(cell)} points")

    dropped = [key for key in new if key in base and key not in seen]
    kept += [f"deleted {_name(new[key])}" for key in dropped]
    if gone := len(base.keys() - seen - new.keys()):
        left.append(f"deleted {gone} cell(s) that have since been rewritten: look for new text")
    cells = ([cell] * (key not in dropped) + below.get(key, []) for key, cell in new.items())
    ours.cells = [*below.get("", []), *(cell for group in cells for cell in group)]
    ours.metadata = theirs.metadata | {"agentfix": ours.metadata.agentfix}
    return kept, left


def _reweight(cell: NotebookNode, like: NotebookNode) -> None:
    points = like.metadata.get("nbgrader", {}).get("points", 0)
    cell.metadata.nbgrader.points = points
    cell.source = re.sub(r"(?m)^(check\(.*\bpoints=)[\d.]+", rf"\g<1>{points:g}", cell.source)


def _key(cell: NotebookNode) -> str:
    return str(cell.metadata.get("nbgrader", {}).get("grade_id") or cell.get("id"))


def _digest(cell: NotebookNode) -> str:
    text = re.sub(r"\bpoints=[\d.]+", "", lessons.with_original_links(cell.source))
    return hashlib.sha256(text.strip().encode()).hexdigest()[:8]


def _points(cell: NotebookNode) -> str:
    points = cell.metadata.get("nbgrader", {}).get("points")
    return "" if points is None else f"{float(points):g}"


def _name(cell: NotebookNode) -> str:
    grade_id = cell.metadata.get("nbgrader", {}).get("grade_id")
    return f"the cell {grade_id or one_line(cell.source, 40)!r}"


def record_release() -> None:
    """Add the installed lessons to `released.json`. Run this when a version is released."""
    today = {p.stem: contents(for_a_class(p)) for p in lessons.solutions()}
    released = json.loads(RELEASED.read_bytes()) | {__version__: today}
    write_atomically(RELEASED, f"{json.dumps(released)}\n".encode())


if __name__ == "__main__":
    record_release()
