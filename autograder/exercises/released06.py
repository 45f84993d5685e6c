"""Two exercises of release 0.2.0's lesson 6, which its courses and saved notebooks still have."""

from typing import Any

from numpy.random import Generator

from agentfix.llm.agent import MALFORMED, fenced, parse_action
from agentfix.repair.env import Action
from agentfix.sandbox.peer import Raised
from autograder.checking import Answer, Mistake, close, exercise, show
from autograder.exercises.lesson06 import numbered


@exercise(rebuilds=[parse_action])
def check_parse_action(answer: Answer, rng: Generator) -> None:
    old, new = (f"def f(x):\n    return x + {n}\n" for n in rng.choice(99, 2, replace=False))
    patch, usage = Action("patch", new), fenced("print(f(1))")
    cases = [
        (fenced(new), patch, "A patch's source is the code between the fences, and nothing else."),
        ("submit", Action("submit"), "A reply that is just `test` or `submit` is that action."),
        (" Test\n", Action("test"), "Ignore the case of a one-word reply, and space around it."),
        ("Sorry, I cannot.", MALFORMED, "A reply with no action in it is Action('malformed')."),
        ("", MALFORMED, "A reply with no action in it is Action('malformed')."),
        ("I would not submit yet.", MALFORMED, "A word inside a sentence is not an action."),
        (f"Here:\n{fenced(new)}\nNow test it.", patch, "Leave out the prose around the block."),
        (f"```\n{new}```", patch, "A fence need not name its language."),
        (f"```py\n{new}```", patch, "A fence may name any language, not only `python`."),
        (f"Was:\n{fenced(old)}\nNow:\n{fenced(new)}", patch, "Of two functions, take the last."),
        (f"{fenced(new)}\nUse:\n{usage}", patch, "Skip a block that defines no function."),
        (usage, MALFORMED, "Skip a block that defines no function."),
        (f"```python\n{new[:-3]}", MALFORMED, "A block that never closes was cut off: malformed."),
        (
            f"{fenced(new)}\nOr:\n```python\n{old[:-3]}",
            patch,
            "A closed block still counts when a later one is cut off.",
        ),
    ]
    for text, expected, mistake in cases:
        got = answer(text)
        if not (isinstance(got, Action) and isinstance(got.source, str)):
            raise answer.wrong("Return an Action, whatever the reply holds.", got, expected)
        if not (close(got.kind, expected.kind) and got.source.strip() == expected.source.strip()):
            raise answer.wrong(mistake, got, expected)


class _Script:
    """A model and a verifier, which name the rule that a retry loop breaks."""

    def __init__(self, replies: list[str], tries: int) -> None:
        self.replies, self.tries = replies, tries
        self.asked = 0
        self.tested: list[str] = []

    def ask(self, attempts: Any) -> str:
        past = self.replies[: self.asked]
        if past and past[-1].startswith("good"):
            raise Mistake("A reply had passed, and you asked the model again.")
        if self.asked == self.tries:
            raise Mistake("You asked the model more than `tries` times.", f"  tries: {self.tries}")
        expected = [(reply, f"{reply} failed") for reply in past]
        if not close(attempts, expected):
            name = "Give `ask` every earlier attempt as (reply, feedback), repeats included."
            if (
                past
                and self.tested
                and close(attempts, [*expected[:-1], (past[-1], f"{self.tested[-1]} failed")])
            ):
                name = "A repeated reply needs its own feedback, not that of the latest test."
            raise Mistake(name, f"  got:      {show(attempts)}\n  expected: {show(expected)}")
        self.asked += 1
        if self.replies[self.asked - 1] == "outage":
            raise OSError("the model cannot be reached")
        return self.replies[self.asked - 1]

    def test(self, reply: Any) -> tuple[bool, str]:
        if not (isinstance(reply, str) and reply in self.replies[: self.asked]):
            raise Mistake("Give `test` the reply that `ask` returned.", f"  got: {show(reply)}")
        if reply in self.tested:
            raise Mistake("You tested the same reply twice. Reuse its feedback.")
        self.tested.append(reply)
        return (True, "passed") if reply.startswith("good") else (False, f"{reply} failed")


@exercise()
def check_retry_until_pass(answer: Answer, rng: Generator) -> None:
    (good,), (a, b, c) = numbered(rng, "good", 1), numbered(rng, "bad", 3)
    for replies, tries in (([good], 3), ([a, good], 2), ([a, b, c], 3), ([a, b, a, a, good], 6)):
        script = _Script(replies, tries)
        got, expected = answer(script.ask, script.test, tries), good if good in replies else None
        if script.asked < len(replies):
            name = "You stopped with tries left, and no reply had passed."
        elif not close(got, expected):
            name = "Return the reply that passed." if expected else "If none passes, return None."
        else:
            continue
        raise Mistake(
            name, f"  replies:  {replies}\n  got:      {show(got)}\n  expected: {expected!r}"
        )
    script = _Script([a, "outage"], 2)
    try:
        answer(script.ask, script.test, 2)
    except Raised as error:
        if error.name == "OSError":
            return
        raise
    raise Mistake("An outage is not a wrong answer. Let the OSError from `ask` rise.")
