"""Measure `hint` on the wrong answers in `tests/exercises`, which were written to test the checks.

python -m benchmarks.hints [LESSON...]

A hint is true if its edit passes the check under fresh seeds. Most wrong answers were made by
changing a right one. For those, the hint misleads if its line was not changed, nor is next to one
that was removed.
"""

import difflib
import sys
import time
from collections import Counter
from statistics import median

from autograder import hints
from autograder.exercises import find
from autograder.grading.near_misses import SECONDS, NearMiss
from tests import course_kit as kit

SIMILAR = 0.6  # the share of lines that a wrong answer has in common with the one it was made from


def misleads(found: NearMiss, wrong: str, rights: list[str]) -> bool | None:
    """None if the answer was not made from one of the right ones."""
    pairs = (difflib.SequenceMatcher(None, wrong.split("\n"), r.split("\n")) for r in rights)
    if (nearest := max(pairs, key=lambda pair: pair.ratio())).ratio() < SIMILAR:
        return None
    changed = (
        range(start + (tag != "insert"), end + 1 + (tag == "insert"))
        for tag, start, end, *_ in nearest.get_opcodes()
        if tag != "equal"
    )
    return not any(found.line in lines for lines in changed)


def main(numbers: list[str]) -> None:
    counts, seconds = Counter[str](), []
    for lesson in kit.LESSONS:
        if (numbers and int(lesson[:2]) not in map(int, numbers)) or not kit.can_run(lesson):
            continue
        setup, answers = kit.cell(kit.blank(lesson), "setup").source, kit.answers(lesson)
        for name in kit.exercises(lesson):
            exercise = find(name)
            assert exercise
            for wrong in answers.WRONG[name].values():
                started = time.monotonic()
                found = hints.search(exercise, [setup, wrong], started + SECONDS)
                seconds.append(time.monotonic() - started)
                verdict = found and misleads(found, wrong, answers.RIGHT[name])
                counts.update(answers=1, hints=bool(found), misleading=verdict is True)
                counts.update(comparable=verdict is not None)
                what = f"{found.diff!r}{' MISLEADS' * bool(verdict)}" if found else "nothing"
                print(f"{name}, {seconds[-1]:.1f} s: {what}", flush=True)
    print(f"A true hint for {counts['hints']} of {counts['answers']} wrong answers.")
    print(f"The line misleads in {counts['misleading']} of the {counts['comparable']} compared.")
    print(f"Seconds: {median(seconds):.1f} at the median, and {max(seconds):.1f} at most.")


if __name__ == "__main__":
    main(sys.argv[1:])
