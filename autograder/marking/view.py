"""What the marking page asks for: the questions, one answer after another, and changes to them.

Identical answers with the same mark form a stack, which is shown and marked once. The page keeps
no more than the stack in front of it, so a restart of the server loses nothing.
"""

import contextlib
import time
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
from nbgrader import api

from autograder.course import results, staleness, status
from autograder.course.course import PRIVATE
from autograder.grading.notebooks import Cell, Json
from autograder.marking import rubrics
from autograder.marking.answers import answer_to
from autograder.marking.marks import FORMGRADER, Conflict, Entry, Marks, Question
from autograder.marking.rubrics import Marking, Rubric
from autograder.reports import markup, work

CLAIM_SECONDS = 30  # an answer counts as open for this long after its page was last heard from
MAX_CHECKED = 5  # of a stack's submissions are compared with the graded ones each time it is shown
Stack = list[Entry]


class Save(msgspec.Struct):
    """A new marking for the stack on the page. See `Marks.save`."""

    marking: Marking
    seen: list[Marking]
    confirm: bool = False


class Request(msgspec.Struct):
    """What the page has in front of it, and what to do: save, then edit, then go."""

    notebook: str
    cell: str
    tab: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{8,40}\Z")]
    ids: list[str] = []  # the stack
    digest: str = ""  # of its answer, whose HTML is not sent twice
    save: Save | None = None
    edit: rubrics.Edit | None = None
    # "stack" and "alone" open the answer of the first of `ids`, with and without its like.
    go: Literal["stay", "next", "previous", "waiting", "stack", "alone", "away"] = "stay"
    only: str = ""  # go only to answers that have this rubric item
    names: bool = False


class View:
    """The marking page's side of one assignment. It is for one thread at a time."""

    def __init__(self, marks: Marks) -> None:
        self.marks = marks
        self._claims = marks.course.root / PRIVATE / "marking"
        self._claims.mkdir(exist_ok=True)
        self._not_graded: set[str] = set()

    def questions(self) -> list[Json]:
        """Each question, with how many students wait for it."""
        self.marks.refresh()
        found = []
        for question in self.marks.questions():
            rows = self.marks.rows(question)
            counts = {"students": len(rows), "waiting": sum(r.needs_manual_grade for r in rows)}
            found.append(vars(question) | counts)
        return found

    def not_graded(self) -> int:
        """How many submissions have no current result. It is slow, so any thread may call it."""
        with self.marks.course.gradebook() as gradebook:
            everybody = results.read(self.marks.course, gradebook, self.marks.assignment)
        self._not_graded = {result.owner for result in everybody if result.not_graded}
        return len(self._not_graded)

    def prompt(self, request: Request) -> Json:
        """The question's text, and the model answer or mark scheme in its source cell."""
        question = self.marks.question(request.notebook, request.cell)
        handout = self.marks.answers[question.notebook].handout
        own = next((cell for cell in handout.cells if cell.grade_id == question.cell), None)
        asks = own if question.kind == "task" else handout.question(question.cell)
        model = own if question.kind in ("written", "code") else None
        source = [self.marks.course.folder("source", ".", question.assignment)]

        def html(cell: Cell | None) -> str:
            shown = [work.Shown(work.with_pictures(cell, source), [])] if cell else []
            return _cells(shown, handout.language)

        return {"question": html(asks), "model": html(model)}

    def step(self, request: Request, marker: str) -> Json:
        """Do what the page asks, and give it all that it then shows."""
        question, go, conflict = self.marks.question(request.notebook, request.cell), request.go, ""
        if save := request.save:
            try:
                about: Json = {"digest": request.digest, "marker": marker, "confirm": save.confirm}
                self.marks.save(question, request.ids, save.marking, seen=save.seen, **about)
            except Conflict as error:
                go, conflict = "stay", str(error)
        if request.edit:
            self.marks.edit(question, request.edit)
        if go == "away":
            (self._claims / request.tab).unlink(missing_ok=True)
            return {}
        rubric = self.marks.rubric(question)
        entries = self.marks.entries(question, rubric)
        stacks = _stacks(entries)
        with self.marks.course.lock_named("marking.lock"):  # or two markers could take one answer
            taken = self._taken(question, request.tab)
            stack, message = _go(stacks, request, go, taken)
            if stack:
                claim = f"{_claim(question, stack[0].digest)} {marker}"
                (self._claims / request.tab).write_text(claim, "utf-8")
        scores = [entry.score for entry in entries if not entry.waiting and entry.score is not None]
        return {
            "rubric": rubric,
            "uses": Counter(item for entry in entries for item in entry.marking.items),
            "students": len(entries),
            "waiting": sum(entry.waiting for entry in entries),
            "mean": sum(scores) / len(scores) if scores else None,
            "stacks": len(stacks),
            "conflict": conflict,
            "message": message,
            "answer": self._answer(question, rubric, request, stack, stacks, taken)
            if stack
            else None,
        }

    def everybody(self, request: Request) -> list[Json]:
        """A line for each stack."""
        question = self.marks.question(request.notebook, request.cell)
        entries = self.marks.entries(question, self.marks.rubric(question))
        names = self._names(entries) if request.names else {}
        return [
            {
                "id": first.id,
                "count": len(stack),
                "excerpt": first.excerpt,
                "score": first.score,
                "waiting": first.waiting,
                "items": first.marking.items,
                "names": [names[entry.student] for entry in stack if names],
            }
            for stack in _stacks(entries)
            for first in stack[:1]
        ]

    def notebook(self, request: Request) -> Json:
        """The whole notebook of the first of the stack."""
        question = self.marks.question(request.notebook, request.cell)
        answers = self.marks.answers[question.notebook]
        rows = (row for row in self.marks.rows(question) if row.id.startswith(request.ids[0]))
        cells = next((answers.cells(row.student_id) for row in rows), []) if request.ids else []
        return {"html": _cells(cells, answers.handout.language, question.cell)}

    def _answer(
        self,
        question: Question,
        rubric: Rubric,
        request: Request,
        stack: Stack,
        stacks: list[Stack],
        taken: dict[str, str],
    ) -> Json:
        first, html = stack[0], None
        if first.digest != request.digest:
            answers = self.marks.answers[question.notebook]
            cells = answers.cells(first.student)
            shown = [cells[place] for place in answer_to(cells, question.cell, answers.stubs)]
            html = _cells(shown, answers.handout.language, question.cell, answer=True)
            if cells and not shown:
                html = "<p>There is no work here. The whole notebook may have some.</p>"
        alike = [each for each in stacks if each[0].digest == first.digest]
        marked = (s[0] for s in alike if s[0].row.manual_score is not None and not s[0].waiting)
        twin = next(marked, None) if first.waiting else None
        in_formgrader = first.row.manual_score != first.record.score
        return {
            "ids": [entry.id for entry in stack],
            "digest": first.digest,
            "html": html,
            "place": next(
                n
                for n, each in enumerate(stacks, 1)
                if each[0].digest == first.digest and first in each
            ),
            "alike": sum(map(len, alike)),
            "marking": first.marking,
            "manual": first.row.manual_score,
            "automatic": first.row.auto_score,
            "extra": first.row.extra_credit,
            "waiting": first.waiting,
            "marker": FORMGRADER if in_formgrader else first.record.marker,
            "twin": twin and {"marking": twin.marking, "score": twin.score},
            "notices": self._notices(question, stack, taken),
            "names": list(self._names(stack).values()) if request.names else [],
        }

    def _notices(self, question: Question, stack: Stack, taken: dict[str, str]) -> list[str]:
        """What the marker must know. None of it names a student or their files."""
        first, notices = stack[0], []
        if other := taken.get(first.digest):
            notices.append(f"This answer is also open in another tab ({other}).")
        students = [entry.student for entry in stack]
        students.sort(key=lambda student: student not in self._not_graded)
        gradebook, name, checked = self.marks.gradebook, question.assignment, students[:MAX_CHECKED]
        stale = staleness.stale(self.marks.course, gradebook, name, checked)
        whose = "This submission" if len(stack) == 1 else "One of these submissions"
        for reason in dict.fromkeys(stale.values()):
            notices.append(
                f"{whose} is out of date: {reason}. You see the copy that was graded. "
                "Run `autograder grade` before you mark it."
            )
        for student in set(checked) - stale.keys():
            known = status.read(gradebook, name, student).get(student, {})
            if any(each.not_graded for each in known.values()):
                notices.append(f"{whose} was replaced by one that could not be graded.")
        shown = self.marks.status_of(question, first.student)
        if shown and (reason := shown.reviews.get(question.cell, "")):
            notices.append(f"The grader left this mark for you to decide: {reason}")
        if shown and (miss := shown.near_miss(question.cell)):
            notices.append(f"A near miss ({miss['group']}). This edit passes: {miss['diff']}")
        if first.waiting and first.row.manual_score is not None:
            change = "It was handed in or graded again after it was marked."
            if first.record.answer and first.row.manual_score == first.record.score:
                same = first.record.answer == first.digest
                change += (
                    " This answer is the same as before." if same else " This answer has changed."
                )
            notices.append(f"{change} Keep the mark, or change it.")
        return list(dict.fromkeys(notices))

    def _names(self, entries: Sequence[Entry]) -> dict[str, str]:
        people = self.marks.db.query(api.Student.id, api.Student.first_name, api.Student.last_name)
        full = {student: " ".join(filter(None, parts)) for student, *parts in people}
        students = (entry.student for entry in entries)
        return {s: f"{full[s]} ({s})" if full.get(s) else s for s in students}

    def _taken(self, question: Question, tab: str) -> dict[str, str]:
        """Who has which of this question's answers open in another tab, by the answer's digest."""
        taken = {}
        for path in self._claims.iterdir():
            with contextlib.suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > CLAIM_SECONDS:
                    path.unlink()
                elif path.name != tab:
                    claim, _, marker = path.read_text("utf-8").partition(" ")
                    if claim.startswith(prefix := _claim(question, "")):
                        taken[claim.removeprefix(prefix)] = marker
        return taken


def _claim(question: Question, digest: str) -> str:
    return f"{question.grade_cell}/{digest}"


def _likeness(entry: Entry) -> Any:
    changed = entry.waiting and entry.record.answer != entry.digest
    grade = entry.score, entry.row.extra_credit, entry.waiting, changed
    return entry.digest, entry.marking, grade


def _stacks(entries: list[Entry]) -> list[Stack]:
    """In the order of their first ids. A mark from formgrader keeps an answer out of its stack."""
    stacks: dict[Any, Stack] = {}
    for entry in entries:
        stacks.setdefault(_likeness(entry), []).append(entry)
    return list(stacks.values())


def _go(stacks: list[Stack], request: Request, go: str, taken: dict[str, str]) -> tuple[Stack, str]:
    """The stack to show, and a message if there is none further."""
    at, ids = min(request.ids, default=""), set(request.ids)
    home = next((stack for stack in stacks if any(entry.id == at for entry in stack)), [])
    # The page's stack never grows: or a click could reach answers that were marked before.
    here = [entry for entry in home if entry.id in ids]
    if here and go in ("stay", "alone", "stack"):
        return {"stay": here, "alone": here[:1], "stack": home}[go], ""
    others = [stack for stack in stacks if stack is not home]
    before = [stack for stack in others if stack[0].id < at]
    after = [stack for stack in others if stack[0].id > at]
    if go in ("next", "previous") and here:
        way = after if go == "next" else before[::-1]
        found = next((s for s in way if not request.only or request.only in s[0].marking.items), [])
        return found or here, "" if found else f"This is the {'last' if go == 'next' else 'first'}."
    waiting = [stack for stack in after + before if stack[0].waiting]
    if free := [stack for stack in waiting if stack[0].digest not in taken]:
        return free[0], ""
    if waiting:
        message = "The other answers that wait are open in other tabs."
    elif home and home[0].waiting:
        here, message = home, "Only this answer still waits."
    else:
        message = "Every answer to this question is marked. The key . opens the next question."
    return here or next(iter(waiting or stacks), []), message


def _cells(cells: list[work.Shown], language: str, own: str = "", answer: bool = False) -> str:
    values = {"cells": cells, "language": language, "own": own, "answer": answer}
    return markup.render("answer.html", **values).decode()
