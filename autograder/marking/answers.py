"""Which cells of a graded notebook answer a question, and whose answers are identical."""

import functools
import hashlib
import itertools
import json
import os
from collections.abc import Sequence, Set
from pathlib import Path
from typing import NamedTuple

from autograder.course.course import Course
from autograder.grading.notebooks import graded_cells
from autograder.reports.work import Handout, Shown

EXCERPT = 160  # characters


class Summary(NamedTuple):
    """What is kept in memory of one answer."""

    digest: str  # the same for identical answers
    excerpt: str


class Answers:
    """The class's graded copies of one notebook. A file is read again only when it changes."""

    def __init__(self, course: Course, assignment: str, name: str, stubs: Set[str]) -> None:
        self.handout = Handout(course, assignment, name)
        self.stubs = stubs  # what the answer boxes held when they were handed out
        self._pattern = str(course.folder("autograded", "\0", assignment) / f"{name}.ipynb")
        self._known: dict[str, tuple[object, dict[str, Summary]]] = {}

    def cells(self, student: str) -> list[Shown]:
        """The student's whole notebook, or nothing if its file is gone or broken."""
        path = Path(self._pattern.replace("\0", student))
        return self.handout.show(graded_cells(path) or [], [path.parent])

    def summary(self, student: str, cell: str) -> Summary:
        """Of the student's answer to one question. One that cannot be read is like no other."""
        try:
            file = os.stat(self._pattern.replace("\0", student))
            stamp: object = file.st_ino, file.st_mtime_ns, file.st_size
        except FileNotFoundError:
            stamp = None
        if student not in self._known or self._known[student][0] != stamp:
            self._known[student] = stamp, _summaries(self.cells(student), self.stubs)
        return self._known[student][1].get(cell) or Summary(_digest([student]), "")


def answer_to(cells: list[Shown], grade_id: str, stubs: Set[str] = frozenset()) -> list[int]:
    """The places of the cells that a marker must see: the box, and what the student put near it.

    A test comes with the code above it. A task has no box, and may be about any of the work. The
    top of the notebook, where students are asked for their names, is left out.
    """
    place = next((n for n, each in enumerate(cells) if each.cell.grade_id == grade_id), None)
    if place is None:
        return []
    cell = cells[place].cell
    below = list(itertools.takewhile(lambda n: not _counts(cells[n]), range(place + 1, len(cells))))
    added = [n for n in below if cells[n].added]
    start = next(n for n, each in enumerate(cells) if _counts(each))
    if cell.nbgrader.get("task"):
        rest = (n for n in range(start, len(cells)) if n not in added)
        return added + [n for n in rest if cells[n].cell.kind == "code" or _is_own(cells[n])]
    if cell.is_answer and cell.kind == "code":  # the instructor's next cell may draw its result
        added = [n for n in below if cells[n].added or cells[n].raw_outputs]
    top = _tested_from(cells, place) if cell.is_test else place
    while top and cells[top - 1].added:
        top -= 1
    near = [*(n for n in range(top, place) if _is_own(cells[n])), place, *added]
    # Where a box was left as it was, the answer could be in any cell of its kind.
    kinds = {cells[n].cell.kind for n in near if _is_blank(cells[n], stubs)}
    far = (n for n in range(start, len(cells) if kinds else 0) if cells[n].added and n not in near)
    return near + [n for n in far if cells[n].cell.kind in kinds]


def _is_blank(shown: Shown, stubs: Set[str]) -> bool:
    return shown.cell.is_answer and (
        shown.cell.source.strip() in stubs or not shown.cell.source.strip()
    )


def _tested_from(cells: list[Shown], test: int) -> int:
    """The first of the code boxes that come before a test, and after the previous exercise."""
    top = test
    for place in range(test - 1, -1, -1):
        cell = cells[place].cell
        if cell.points is not None and top < test:
            break
        if cell.is_answer and cell.kind == "code":
            top = place
    return top


def _counts(shown: Shown) -> bool:
    return shown.cell.is_answer or shown.cell.points is not None


def _is_own(shown: Shown) -> bool:
    return shown.added or shown.cell.is_answer


def _summaries(cells: list[Shown], stubs: Set[str]) -> dict[str, Summary]:
    @functools.cache
    def digest(place: int) -> str:
        shown = cells[place]
        lines = [line.rstrip() for line in shown.cell.source.strip().split("\n")]
        outputs = [each | {"execution_count": 0, "metadata": 0} for each in shown.raw_outputs]
        return _digest([shown.cell.kind, lines, shown.cell.attachments, outputs])

    found = {}
    for name in (each.cell.grade_id for each in cells if each.cell.points is not None):
        places = answer_to(cells, name, stubs)
        text = " ".join(cells[n].cell.source[:EXCERPT] for n in places if _is_own(cells[n]))
        excerpt = " ".join(text.split())[:EXCERPT]
        if any(_is_blank(cells[n], stubs) for n in places):  # so even the top is compared
            places += [n for n, each in enumerate(cells) if each.added and each.cell.kind != "code"]
        found[name] = Summary(_digest(list(map(digest, places))), excerpt)
    return found


def _digest(parts: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
