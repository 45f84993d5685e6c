"""`autograder grade --hints`, from the search to the feedback, the report and the marking view."""

import pytest

from autograder.course import results
from autograder.course.assignment import Assignment
from autograder.course.batch import grade_all
from autograder.grading import near_misses
from autograder.marking.marks import Marks
from autograder.marking.view import Request, View
from autograder.reports import feedback, report
from tests.course import quiz

CLASS = {
    "ana": "def double(x):\n    return x * 3",
    "bo": "def double(value):\n    twice = value * 3\n    return twice",
    "cy": "def double(x):\n    return x * 2",
    "di": "def double(x):\n    pass",
}


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.setattr(near_misses, "SECONDS", 60)
    monkeypatch.setattr("autograder.course.batch.parallel_map", lambda f, jobs, _: map(f, jobs))
    course = quiz.make_course(tmp_path)
    for student, code in CLASS.items():
        quiz.hand_in(course, "quiz", student, quiz.quiz_answer(code))
    return course


def current(course):
    with course.gradebook() as gradebook:
        return results.current(course, gradebook, "quiz")


def test_hints_reach_the_student_and_the_instructor_and_change_no_mark(course):
    quiz.grade(course, "quiz")
    before, hinting = (
        [each.marks for each in current(course)],
        Assignment(course, "quiz", True, True),
    )
    assert grade_all(hinting, list(CLASS)).unchanged == 1  # cy has nothing to search for
    assert grade_all(hinting, list(CLASS)).graded == 0
    assert [each.marks for each in current(course)] == before

    pages = {name: page.decode() for name, page in feedback.pages(course, "quiz", current(course))}
    assert "line 2: return x * 3" in pages["ana"] and "line 2: twice = " in pages["bo"]
    assert "small edit" not in pages["cy"] + pages["di"]
    assert "SECRET" not in "".join(pages.values()) and "x * 2" not in pages["ana"]
    assert "Near misses" in (page := report.page(course, "quiz").decode())
    assert "2 ×" in page.partition("Near misses")[2][:200]

    view = View(marks := Marks(course, "quiz"))
    asked = Request("quiz", "doubles", "0123abcd", names=True)
    (asked.ids,) = ([each["id"]] for each in view.everybody(asked) if each["names"] == ["ana"])
    assert "A near miss" in view.step(asked, "marker")["answer"]["notices"][0]
    marks.close()
