"""New copies of a lesson for a learner. Their own file is never changed."""

import hashlib
import itertools
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from agentfix import lessons
from agentfix.errors import InputError
from agentfix.saving import write_atomically
from autograder.grading import notebooks
from autograder.grading.master import Master
from autograder.grading.mending import align, likeness
from autograder.grading.names import names
from autograder.grading.notebooks import Cell
from autograder.grading.selfcheck import kit_lesson_of

RETIRED = "**Your answer to `{}`.** The lesson no longer asks for it, and it earns no marks here."


def clean_copy(wanted: str, folder: Path) -> Path:
    """Write a blank copy of a lesson into `folder`, under a name that is not taken."""
    lesson = lessons.NOTEBOOKS / lessons.find(wanted).name
    target = folder / lesson.name
    content = lessons.with_references(lesson.read_bytes(), folder)
    return _save(_beside(target, "clean") if target.exists() else target, content)


def move_answers(path: Path, corrected: Path | None = None) -> Path:
    """Put the learner's answers, and cells that they added or edited, into a corrected lesson."""
    mine = notebooks.read(path.read_bytes())
    if corrected is None:
        if (lesson := kit_lesson_of(mine)) is None:
            raise InputError(
                f"{path} is not one of the lessons; name the corrected one with --onto"
            )
        corrected = lessons.NOTEBOOKS / f"{lesson.name}.ipynb"
    master = Master.of(corrected.stem, notebooks.read(corrected.read_bytes()))
    if not likeness(mine, master):
        raise InputError(f"{path} and {corrected} are different lessons")
    new = nbformat.reads(corrected.read_text("utf-8-sig"), 4)
    ids = {cell.grade_id for cell in master.cells}
    places = align(mine.cells, master).items()
    if any(cell.is_answer and cell.grade_id not in ids for cell in mine.cells):
        # The exercises have changed, so a cell's position does not say which one it answers.
        places = {own: at for own, at in places if _fits(mine.cells[at], master.cells[own])}.items()
    standing_for = {theirs: own for own, theirs in places}
    added: dict[int, list[NotebookNode]] = {}
    retired: list[NotebookNode] = []
    above = -1  # the corrected lesson's cell that the next added one goes below
    for index, cell in enumerate(mine.cells):
        if index in standing_for:
            above = standing_for[index]
            if master.cells[above].is_answer:
                new.cells[above].source = cell.source
                if cell.attachments and master.cells[above].kind == "markdown":
                    new.cells[above].attachments = cell.attachments
            elif "setup" in master.cells[above].tags and (lines := _new_imports(cell, master)):
                added.setdefault(above, []).append(new_code_cell(lines))
        elif cell.is_answer and cell.grade_id not in ids:
            retired += [new_markdown_cell(RETIRED.format(cell.grade_id)), _copy(cell)]
        elif not _as_released(cell):
            added.setdefault(above, []).append(_copy(cell))
    below = ([cell, *added.get(index, [])] for index, cell in enumerate(new.cells))
    new.cells = [*added.get(-1, []), *itertools.chain.from_iterable(below), *retired]
    content = lessons.with_references(nbformat.writes(new).encode(), path.parent)
    return _save(_beside(path, "updated"), content)


def cell_id(source: str, occurrence: int = 1) -> str:
    """A lesson's plain cell is named for its text, so an edit shows in any version's notebook."""
    return hashlib.sha256(f"{occurrence}{source}".encode()).hexdigest()[:8]


def _fits(cell: Cell, original: Cell) -> bool:
    same_function = names(cell.source).functions & names(original.source).functions
    return not original.is_answer or cell.grade_id == original.grade_id or bool(same_function)


def _new_imports(setup: Cell, master: Master) -> str:
    known = {
        line for cell in master.cells if "setup" in cell.tags for line in cell.source.split("\n")
    }
    imports = re.findall(r"(?m)^(?:import|from) (?!agentfix|autograder)[^(\n]*$", setup.source)
    return "\n".join(line for line in imports if line not in known)


def _as_released(cell: Cell) -> bool:
    unedited = cell.id == cell_id(lessons.with_original_links(cell.source))
    return cell.is_test or unedited or not cell.source.strip()


def _copy(cell: Cell) -> NotebookNode:
    if cell.kind == "code":
        return new_code_cell(cell.source)
    return new_markdown_cell(cell.source, attachments=cell.attachments)


def _beside(path: Path, word: str) -> Path:
    free = (f"{path.stem}-{word}{f'-{n}' * (n > 1)}.ipynb" for n in itertools.count(1))
    return next(each for name in free if not (each := path.with_name(name)).exists())


def _save(path: Path, content: bytes) -> Path:
    write_atomically(path, content)
    return path
