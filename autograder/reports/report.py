"""`autograder report`: how a class did on one assignment, as one page for the instructor."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from agentfix import lessons
from autograder.course.assignment import Assignment
from autograder.course.course import Course
from autograder.course.results import CellMark, Result
from autograder.grading import notebooks
from autograder.grading.master import Master
from autograder.grading.notebooks import Cell
from autograder.reports import leaderboard, markup, similarity, standing

MAX_BARS = 13
Named = list[tuple[str, list[str]]]  # a mistake or a rubric point, and the students who have it


@dataclass(frozen=True)
class Exercise:
    """How the class did on one cell with points."""

    name: str
    points: float
    by_hand: bool
    scores: list[float]  # of the students who have a mark for it
    unmarked: int
    blank: int  # answers that got 0 for being left as they were
    mistakes: Named  # the most common first
    rubric: Named
    near_misses: Named  # by the edit that makes them pass

    @property
    def passed(self) -> int:
        return sum(score >= self.points for score in self.scores)


def page(
    course: Course,
    name: str,
    advance: Callable[[], None] = lambda: None,
    rubrics: Mapping[tuple[str, str], Named] | None = None,
) -> bytes:
    """The report, given who has which rubric point, by notebook and cell.

    `advance` is called for each notebook that is compared with the others.
    """
    assignment = Assignment(course, name)
    with course.gradebook() as gradebook:
        standings = standing.read(course, gradebook, name)
    everybody = [each.result for each in standings]
    scores = [result.score for result in everybody if result.score is not None]
    # A group's work counts once in all that is about the work, and not about the students.
    graded = [r for r in everybody if r.score is not None and r.owner == r.student]
    total = everybody[0].max_score if everybody else 0.0
    return markup.render(
        "report.html",
        assignment=name,
        made=datetime.now(course.timezone),
        standings=standings,
        people={result.student: result for result in everybody},
        graded=graded,
        notes=[
            (result.student, note)
            for result in graded
            for each in result.notebooks.values()
            for note in each.notes + each.staff_notes
        ],
        limited=_reviews(graded, limited=True),
        reviews=_reviews(graded, limited=False),
        total=total,
        scores=scores,
        median=statistics.median(scores) if scores else None,
        bars=histogram(scores, total),
        exercises=list(_exercises(assignment.masters, graded, rubrics or {})),
        boards=leaderboard.boards(graded),
        matches=[
            match
            for master in assignment.masters
            for match in _matches(assignment, master, graded, advance)
        ],
    )


def _reviews(graded: list[Result], limited: bool) -> list[tuple[str, CellMark, str]]:
    """The marks left to a person, and why: for a limit, denial or missing package, or otherwise."""
    found = []
    for result in graded:
        for mark in result.marks:
            if known := result.notebooks.get(mark.notebook):
                why, hit = known.reviews.get(mark.cell, ""), mark.cell in known.limited
                if not why and " limit " in known.mistakes.get(mark.cell, ""):  # as 0.2.0 stored it
                    why, hit = known.mistakes[mark.cell], True
                if why and hit == limited:
                    found.append((result.student, mark, why))
    return found


def histogram(scores: list[float], total: float) -> list[tuple[float, int]]:
    """`(lowest mark, students)` for each bar. A bar reaches up to the next one's lowest mark."""
    top = max([total, *scores])
    widths = (step * 10**power for power in range(308) for step in (1, 2, 5))
    width = next(width for width in widths if top // width < MAX_BARS)
    counts = Counter(math.floor(round(score, 6) / width) for score in scores)
    bars = math.floor(round(top, 6) / width) + 1
    return [(bar * width, counts[bar]) for bar in range(bars)]


def _exercises(
    masters: tuple[Master, ...], graded: list[Result], rubrics: Mapping[tuple[str, str], Named]
) -> Iterator[Exercise]:
    marks = [(result, {(m.notebook, m.cell): m for m in result.marks}) for result in graded]
    current = {result.student for result in graded}
    for master in masters:
        for cell in (cell for cell in master.cells if cell.points is not None):
            key, by_hand = (master.name, cell.grade_id), not cell.is_test
            scores, unmarked, blank, mistakes = [], 0, 0, defaultdict(list)
            near_misses = defaultdict(list)
            for result, own in marks:
                mark = own.get(key)
                waits = mark and (mark.automatic is None or (by_hand and mark.needs_a_person))
                if mark is None or (waits and mark.manual is None):
                    unmarked += 1
                elif by_hand and mark.manual is None:
                    blank += 1
                else:
                    scores.append(mark.score)
                    known = result.notebooks.get(master.name)
                    if known and cell.grade_id in known.mistakes and mark.score < mark.max_score:
                        mistakes[known.mistakes[cell.grade_id]].append(result.student)
                    if known and (miss := known.near_miss(cell.grade_id)):
                        near_misses[miss["group"]].append(result.student)
            yield Exercise(
                f"{master.name}: " * (len(masters) > 1) + cell.grade_id,
                cell.points or 0,
                by_hand,
                scores,
                unmarked,
                blank,
                sorted(mistakes.items(), key=lambda each: -len(each[1])),
                [(text, sorted(current & set(who))) for text, who in rubrics.get(key, [])],
                sorted(near_misses.items(), key=lambda each: -len(each[1])),
            )


def _matches(
    assignment: Assignment, master: Master, graded: list[Result], advance: Callable[[], None]
) -> list[similarity.Match]:
    course, file = assignment.course, f"{master.name}.ipynb"
    # The kit's own copy has the model answers too, which `autograder init` left out of the course.
    lesson = master.notebook.stamp.get("lesson")
    sources = [p for p in lessons.solutions() if p.stem == lesson]
    published = [
        cell
        for path in [*sources, course.source(assignment.name) / file]
        for cell in notebooks.read(path.read_bytes()).cells
        if cell.is_answer or "model-answer" in cell.tags
    ]

    def work() -> Iterator[tuple[str, tuple[Cell, ...]]]:
        for result in graded:
            path = course.folder("autograded", result.student, assignment.name) / file
            if path.exists():
                yield result.student, notebooks.read(path.read_bytes()).cells
            advance()

    return similarity.matches(work(), master.cells, published)
