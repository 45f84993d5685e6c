"""The course's checks, and the grader that runs them.

A notebook uses `check`, `hint` and `ready`.
A check is written with `exercise`, `expect` and `Mistake`.
"""

# Lazy, so that `autograder --help` need not wait for NumPy.
lazy from autograder.checking import Mistake, exercise, expect
lazy from autograder.hints import hint
lazy from autograder.learner import check, ready

__all__ = ["Mistake", "check", "exercise", "expect", "hint", "ready"]
