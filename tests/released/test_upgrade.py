"""`autograder update`, on a course and on lessons that agentfix 0.2.0 made."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell

from agentfix import __version__
from autograder.copies import move_answers
from autograder.course.assignment import Assignment
from autograder.course.submissions import Submission
from autograder.grading import engine
from tests import course_kit as kit
from tests.course.quiz import LESSON
from tests.released.test_course import assert_exports_as_before, desk  # noqa: F401

REWRITTEN = "06-language-model"
SOURCE = Path("source", REWRITTEN, f"{REWRITTEN}.ipynb")


@pytest.fixture
def old(desk, tmp_path_factory):  # noqa: F811
    """The course also has lesson 6, with no submissions."""
    sources = tmp_path_factory.mktemp("sources")
    shutil.unpack_archive(Path(__file__).with_name("sources-0.2.0.zip"), sources)
    shutil.copytree(sources / REWRITTEN, SOURCE.parent)
    return desk


def graded(course, notebook):
    handed = Submission("ana", {SOURCE.name: notebook}, {SOURCE.name: 0.0})
    return engine.grade(Assignment(course, REWRITTEN, unconfined=True).job(handed))[1][0]


def test_an_instructors_edits_are_kept_or_named_and_marks_stay(old):
    edited = nbformat.read(SOURCE, 4)
    kit.cell(edited, "pass_at_k").metadata.nbgrader.points = 7
    kit.cell(edited, "parse_action-answer").source += "\n# a tip"
    place = edited.cells.index(kit.cell(edited, "pass_at_k"))
    edited.cells.insert(place + 1, new_markdown_cell("Due on Friday."))
    edited.cells = [cell for cell in edited.cells if not cell.id.startswith("build_messages")]
    nbformat.write(edited, SOURCE)
    before, first = SOURCE.read_bytes(), Path("source", LESSON, f"{LESSON}.ipynb").read_bytes()

    said = old.run("update", ".")
    new = nbformat.read(SOURCE, 4)
    nbformat.validate(new)
    assert new.metadata.agentfix.kit == __version__ and kit.cell(new, "agent_loop")
    assert kit.cell(new, "pass_at_k").metadata.nbgrader.points == 7
    assert new.cells[new.cells.index(kit.cell(new, "pass_at_k")) + 1].source == "Due on Friday."
    assert not any(cell.id.startswith(("build_messages", "parse_action")) for cell in new.cells)
    assert "NOT kept, so repeat it: you edited the cell 'parse_action-answer'" in said
    assert Path(".autograder/sources/0.2.0", *SOURCE.parts[1:]).read_bytes() == before

    assert Path("source", LESSON, f"{LESSON}.ipynb").read_bytes() == first
    beside = nbformat.read(Path("updated", LESSON, f"{LESSON}.ipynb"), 4)
    assert len(beside.cells) == len(kit.solution(LESSON).cells) - 1  # less the model answer
    assert_exports_as_before(old)
    assert "nothing to update" in old.run("update", ".")


def test_work_on_another_version_of_the_lesson_gets_no_mark_and_never_a_wrong_one(old):
    earlier, today = SOURCE.read_bytes(), nbformat.writes(kit.solution(REWRITTEN)).encode()
    assert "no exercise parse_action" in graded(old.course, today).not_graded
    old.run("update", ".")
    assert "no exercise parse_tool_call" in graded(old.course, earlier).not_graded


def test_a_students_answers_to_retired_exercises_are_kept_apart(old):
    before, after = nbformat.read(SOURCE, 4), nbformat.read(move_answers(SOURCE), 4)
    sources, blank = [cell.source for cell in after.cells], kit.blank(REWRITTEN)
    for cell in before.cells:
        assert not cell.metadata.get("nbgrader", {}).get("solution") or cell.source in sources
    assert kit.cell(after, "pass_at_k-answer").source == kit.cell(before, "pass_at_k-answer").source
    for name in ("parse_tool_call-answer", "agent_loop-answer", "model-or-harness"):
        assert kit.cell(after, name).source == kit.cell(blank, name).source
