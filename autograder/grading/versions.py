"""Notebooks from another version of the kit: graded if that is fair, and never marked wrongly.

Each lesson is stamped with the kit's version and a digest of every exercise's stub. An exercise
whose stub has changed since may ask for something else, so failing today's check proves nothing.
"""

import ast
import functools
import hashlib
from collections.abc import Iterable

import agentfix
from agentfix import lessons
from autograder.checking import NO_ANSWER
from autograder.grading import notebooks
from autograder.grading.marking import Mark
from autograder.grading.names import without_magics
from autograder.grading.notebooks import Json, Notebook, NotGraded

FORMAT = 1  # of a lesson notebook: its stamp, tags, cell ids and `check` calls


def stamp(lesson: str, notebook: Notebook) -> Json:
    stubs = (cell.source for cell in notebook.cells if cell.is_answer and cell.kind == "code")
    exercises = {}
    for node in (node for source in stubs for node in ast.parse(source).body):
        if isinstance(node, ast.FunctionDef):
            asked = f"{[each.arg for each in node.args.args]} {ast.get_docstring(node)}"
            exercises[node.name] = hashlib.sha256(asked.encode()).hexdigest()[:8]
    return {"format": FORMAT, "kit": agentfix.__version__, "lesson": lesson, "exercises": exercises}


@functools.cache
def kit_lessons() -> dict[str, Notebook]:
    """The learners' notebooks of the installed kit, in order."""
    paths = sorted(lessons.NOTEBOOKS.glob("*.ipynb"))
    return {path.stem: notebooks.read(path.read_bytes()) for path in paths}


def mismatch(notebook: Notebook) -> str:
    """Says so if the notebook is from another version."""
    made_by = notebooks.as_text(str(notebook.stamp.get("kit", agentfix.__version__)))[:20]
    if made_by == agentfix.__version__:
        return ""
    return f"the notebook is from agentfix {made_by}, and {agentfix.__version__} is installed"


def migrate_setup(source: str, notebook: Notebook) -> str:
    """The set-up cell of another version's lesson, after today's.

    Its imports of names that have moved are passed over. All else that it does, it still does.
    """
    today = kit_lessons().get(str(notebook.stamp.get("lesson")))
    if not (today and mismatch(notebook)):
        return source
    lines = source.split("\n")
    for node in reversed(without_magics(source).body):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("agentfix"):
            own = "\n    ".join(lines[node.lineno - 1 : node.end_lineno])
            guarded = f"try:\n    {own}\nexcept ImportError:\n    pass"
            lines[node.lineno - 1 : node.end_lineno] = [guarded]
    return "\n".join([*(cell.source for cell in today.cells if "setup" in cell.tags), *lines])


def require_fair(notebook: Notebook, marks: Iterable[Mark]) -> None:
    if not mismatch(notebook):
        return
    theirs, lesson = notebook.stamp.get("exercises"), str(notebook.stamp.get("lesson"))
    ours = kit_lessons()[lesson].stamp["exercises"] if lesson in kit_lessons() else {}
    for mark in marks:
        changed = isinstance(theirs, dict) and theirs.get(mark.id) != ours.get(mark.id)
        if changed and mark.mistake not in ("", NO_ANSWER):
            raise NotGraded(
                f"{mismatch(notebook)}, in which {mark.id} has changed. Install that version, or "
                "move the answers into today's lesson with `autograder update` and revise this one"
            )


def require_given(notebook: Notebook, master: Notebook, marks: Iterable[Mark]) -> None:
    """Nobody loses marks for an exercise that their version of the lesson does not have."""
    given, asked = (each.stamp.get("exercises") for each in (notebook, master))
    if isinstance(given, dict) and isinstance(asked, dict) and given.keys() != asked.keys():
        for mark in marks:
            if mark.id in asked and mark.id not in given and mark.mistake:
                raise NotGraded(
                    f"the notebook is another version of the lesson, which has no exercise "
                    f"{mark.id}. Grade it in an assignment whose source is that version"
                )
