"""`autograder fresh` and `autograder update`"""

import os
from pathlib import Path

from agentfix.errors import InputError
lazy from autograder.copies import clean_copy, move_answers
lazy from autograder.course.course import Course
lazy from autograder.course.upgrading import upgrade


def fresh(lesson: str, /) -> None:
    """Put a clean copy of a lesson in this folder, beside your own.

    Parameters
    ----------
    lesson
        Its number or name.
    """
    print(clean_copy(lesson, Path()))


def update(notebook: Path, /, *, onto: Path | None = None) -> None:
    """Move your answers into a corrected lesson, or bring a course's lessons up to date.

    Parameters
    ----------
    notebook
        Your copy of the lesson, which is not changed: the new file is put beside it. Instructors
        give the course's folder.
    onto
        The corrected lesson from your instructor. By default, the installed kit's.
    """
    if not notebook.is_dir():
        print(move_answers(notebook, onto))
    elif onto:
        raise InputError(f"--onto goes with one notebook, and {notebook} is a folder")
    else:
        _update_course(Course.open(notebook))


def _update_course(course: Course) -> None:
    advice = "There is nothing to update."
    for each in upgrade(course):
        source, new, old = (os.path.relpath(path) for path in (each.source, each.new, each.old))
        if source == new:
            print(f"{source} is updated. The earlier version is {old}.")
        else:
            print(f"{source} has submissions, so it and its marks stay. The new version is {new}.")
        for title, edits in (("kept", each.kept), ("NOT kept, so repeat it", each.left)):
            print("".join(f"    {title}: you {edit}\n" for edit in edits), end="")
        advice = "Run `autograder test`, and then generate each updated assignment again."
    print(advice)
