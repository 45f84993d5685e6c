"""Lesson 13: the context window, and prompt injection. No check here needs a model."""

import itertools
import re
from typing import Any

from numpy.random import Generator

from agentfix.llm.model import Message
from agentfix.repo.context import compact_history, size, tokens_read, truncate_output
from agentfix.repo.env import Call
from agentfix.repo.permissions import SAFE_PROGRAMS, SAFE_TOOLS, is_allowed
from autograder.checking import Answer, Mistake, close, exercise, expect, show


@exercise(rebuilds=[tokens_read])
def check_tokens_read(answer: Answer, rng: Generator) -> None:
    drawn = [(int(rng.integers(200, 400)), rng.integers(20, 200, n).tolist()) for n in (4, 9)]
    for start, added in [(100, [10, 20, 40]), (100, [10, 20]), (100, [10]), *drawn]:
        turns = len(added)
        mistakes = {
            "That is the history's final size. Every call reads it all again.": start + sum(added),
            "A call does not read what its own turn adds.": tokens_read(start, added) + sum(added),
            "That is only the last call. Add up all the calls.": start + sum(added[:-1]),
            "Every call reads the first messages too.": tokens_read(0, added) + start,
            "A call reads all earlier turns, not only the latest.": start * turns + sum(added[:-1]),
        }
        expect(answer, [start, added], tokens_read(start, added), mistakes)
    expect(answer, [100, []], 0, {"With no turns there are no calls, so return 0.": 100})


def _truncation_mistake(got: Any, lines: list[str], right: str) -> str:
    if not isinstance(got, str):
        return "Return one string: join the lines with a line break."
    kept, wanted = ([line for line in lines if line in text.split("\n")] for text in (got, right))
    if missing := set(wanted) - set(kept):
        if all("Error" in line for line in missing):
            return "Keep every line that holds `Error`, even in the middle."
        return "Keep the first `keep` lines and the last `keep` lines."
    if kept != wanted:
        return (
            "You kept a line that is not near an end, and does not hold `Error` with a capital E."
        )
    if [line for line in got.split("\n") if line in lines] != wanted:
        return "Keep each line once, in its first order."
    said, cuts = (re.findall(r"\[(\d{1,9}) lines cut\]", text) for text in (got, right))
    if len(said) != len(cuts):
        return "Put one `[N lines cut]` in place of each group of lines that you cut, and no other."
    if said != cuts:
        return "N is the number of lines that were cut at that place."
    return "Each `[N lines cut]` is a line of its own, where the lines were. Add nothing else."


@exercise(rebuilds=[truncate_output])
def check_truncate_output(answer: Answer, rng: Generator) -> None:
    middle = sorted(rng.choice(range(4, 24, 3), 3, replace=False).tolist())
    # The number of lines, `keep`, and the lines that report an error.
    for count, keep, errors in [
        (4, 1, []), (2, 1, []), (3, 2, []), (7, 2, []), (7, 1, [3]), (8, 1, [3, 4]), (5, 1, [0, 2]),
        (3, 1, []), (6, 1, [1]), (5, 0, [2]), (30, 3, middle),
    ]:  # fmt: skip
        names = rng.choice(90, count, replace=False) + 10
        kinds = [("step {}", "KeyError: {}"), ("no error in {}", "a.py:{}: KeyError")]
        lines = [kinds[i % 2][i in errors].format(name) for i, name in enumerate(names)]
        text = "\n".join(lines)
        got, right = answer(text, keep), truncate_output(text, keep)
        if not close(got, right):
            raise answer.wrong(_truncation_mistake(got, lines, right), got, right)
    same = "\n".join(["retrying"] * 6)
    if not close(got := answer(same, 1), right := truncate_output(same, 1)):
        raise answer.wrong("Choose lines by their position, since two may be equal.", got, right)


def _history(rng: Generator, lengths: list[int]) -> list[Message]:
    """Two first messages of 20 characters in all, and a turn of each length."""
    tag, contents = rng.integers(10, 100), ["rules.", "the issue text"]
    for turn, length in enumerate(lengths, 1):
        contents += [f"call {turn}", f"out {tag}".ljust(length - 6, ".")]
    roles = itertools.chain(["system"], itertools.cycle(["user", "assistant"]))
    return [{"role": role, "content": text} for role, text in zip(roles, contents, strict=False)]


def _is_history(got: Any) -> bool:
    return isinstance(got, list | tuple) and all(
        isinstance(each, dict)
        and each.keys() == {"role", "content"}
        and all(isinstance(value, str) for value in each.values())
        for each in got
    )


def _compaction_mistake(got: Any, messages: list[Message], right: list[Message]) -> str:
    if not _is_history(got):
        return "Return a list of messages, each with a string as its role and as its content."
    if len(got) < 2 or got[0] != messages[0] or "the issue text" not in got[1]["content"]:
        return "Always keep the system message and the task."
    turns = list(got[2:])
    if right == messages and turns == messages[2:]:
        return "If no turn has to be dropped, return the messages as they are."
    if any(each not in messages for each in turns):
        return "Add the summary to the task's content, and not as a message of its own."
    if len(turns) % 2:
        return "Drop whole turns: a call and its result stay together."
    if not turns:
        return "Always keep the latest turn, even if it does not fit."
    if turns != messages[-len(turns) :]:
        return "Keep the latest turns, in order and with no gap. Drop the oldest first."
    if len(got) > len(right):
        return "The messages that you kept are over the budget. The first two count as well."
    if len(got) < len(right):
        return "Another turn would have fitted. A size that equals the budget fits."
    return "The task's new content is its old one, an empty line, and the summary."


class _Summariser:
    """Stands in for a model, and remembers what it was given."""

    def __init__(self, rng: Generator) -> None:
        self.text, self.given = f"summary {rng.integers(100, 1000)}", list[Any]()

    def summarise(self, dropped: Any) -> str:
        self.given.append(dropped)
        return self.text


@exercise(rebuilds=[compact_history])
def check_compact_history(answer: Answer, rng: Generator) -> None:
    drawn = rng.integers(15, 60, 5).tolist()
    for lengths, budget in [
        ([20], 100), ([20, 20], 50), ([20, 20], 60), ([20, 20, 20], 60), ([20, 20, 20], 59),
        ([20, 20, 20], 74), ([20, 90], 50), ([90], 50), ([], 5), ([20, 90, 20], 70),
        (drawn, 20 + sum(drawn[2:]) + 5),
    ]:  # fmt: skip
        messages, model = _history(rng, lengths), _Summariser(rng)
        right = compact_history(messages, budget, model.summarise)
        wanted, model.given = model.given, []
        got = answer(messages, budget, model.summarise)
        if not close(got, right):
            name = _compaction_mistake(got, messages, right)
        elif len(model.given) != len(wanted):
            name = "Call `summarise` once if you drop turns, and otherwise never: it costs tokens."
        elif not close(model.given, wanted):
            name, got, right = (
                "Give `summarise` all the dropped messages, as one flat list.",
                model.given[0],
                wanted[0],
            )
        else:
            continue
        shown = {"messages": messages, "got": got, "expected": right}
        lines = [f"  {label + ':':10}{_contents(each)}" for label, each in shown.items()]
        sizes = f"  budget:   {budget}, for messages of {size(messages)} characters"
        raise Mistake(name, "\n".join([sizes, "  Each message is shown by its content.", *lines]))
    if answer.changes_first_argument(_history(rng, [20, 20]), 50, model.summarise):
        raise Mistake(
            "You changed the caller's messages. Make a new list, and a new dict for the task."
        )


def _contents(messages: Any) -> str:
    return show([each["content"] for each in messages] if _is_history(messages) else messages)


@exercise(rebuilds=[is_allowed])
def check_is_allowed(answer: Answer, rng: Generator) -> None:
    first, second, other = (f"part{number}.py" for number in rng.choice(99, 3, replace=False))
    program, unknown = str(rng.choice(SAFE_PROGRAMS)), f"tool{rng.integers(99)}"

    def edits(*paths: Any) -> list[Call]:
        tools = ("edit", "rewrite")
        return [Call(tool, {"path": path, "code": "x = 1"}) for path in paths for tool in tools]

    def shell(*commands: Any) -> list[Call]:
        return [Call("shell", {"command": command}) for command in commands]

    chained = (f"{program} a {symbol} touch b" for symbol in ";&|<>`$()\n")
    rules = {
        "Allow the tools that only look, and `submit`.": [
            Call(tool, {"path": other}) for tool in SAFE_TOOLS
        ],
        "Allow `edit` and `rewrite` on a writable file.": edits(first, second),
        "Refuse an edit of a file that is not writable.": edits(other, "tests/test_a.py"),
        "Compare the whole path.": edits(f"../{first}", f"{first}.sh", first[:4]),
        "Allow a simple command of a listed program.": shell(
            *(f"{each} {first}" for each in SAFE_PROGRAMS), "ls", "grep -n touch a"
        ),
        "Refuse every program that is not listed.": shell("touch b", f"{unknown} a", "rm cat"),
        "The whole first word must be a listed program.": shell(f"{program}x a", "ls/../x", "l"),
        "Refuse a command with any of the shell's symbols in it.": shell(*chained, "ls a;rm b"),
        "Spaces may come before the first word.": shell(" ls", "grep don't a"),
        "Refuse a tool that you do not know.": [
            Call(unknown, {"path": first, "command": "ls"}), Call("")
        ],
        "Refuse a call whose path or command is missing, empty or not a string.": [
            Call("edit"), Call("shell"), *shell("", " ", 7), *edits([first])[:1]
        ],
    }  # fmt: skip
    for rule, calls in rules.items():
        for call in calls:
            got, right = answer(call, {first, second}), is_allowed(call, {first, second})
            if not close(got, right):
                name = rule if close(got, not right) else "Return True or False."
                shown = f"Call({call.tool!r}, {call.arguments!r}), {{{first!r}, {second!r}}}"
                detail = f"  call:     is_allowed({shown})\n  got:      {show(got)}"
                raise Mistake(name, f"{detail}\n  expected: {right}")
