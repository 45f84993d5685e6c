"""Lesson 6: a language model as a coding agent. No check here needs a model."""

import json
import re
from typing import Any

from numpy.random import Generator

from agentfix.llm.agent import build_messages
from agentfix.llm.model import Reply
from agentfix.llm.passk import pass_at_k
from agentfix.repo.agent import describe, parse_call, parse_tool_call
from agentfix.repo.env import Call
from agentfix.repo.tools import replace_once
from agentfix.sandbox.peer import Raised
from autograder.checking import Answer, Mistake, close, exercise, expect, show

OUTAGE = "A server's failure is not a wrong answer. Do not catch the OSError from `ask`."


def numbered(rng: Generator, kind: str, count: int) -> list[str]:
    """Texts that all differ, such as "reply 417"."""
    return [f"{kind} {number}" for number in rng.choice(900, count, replace=False) + 100]


def _pairs(rng: Generator, first: str, second: str, count: int) -> list[tuple[str, str]]:
    return list(zip(numbered(rng, first, count), numbered(rng, second, count), strict=True))


@exercise(rebuilds=[build_messages])
def check_build_messages(answer: Answer, rng: Generator) -> None:
    swapped = {"reply": "user", "feedback": "assistant"}
    for shown, tried in ((0, 0), (1, 0), (0, 1), (2, 3)):
        (system,), (question,) = numbered(rng, "rules", 1), numbered(rng, "task", 1)
        examples = _pairs(rng, "question", "answer", shown)
        attempts = _pairs(rng, "reply", "feedback", tried)
        right = build_messages(system, examples, question, attempts)
        mistakes = {
            "The system message is missing.": right[1:],
            "The worked examples are missing.": build_messages(system, [], question, attempts),
            "Put the examples before the real question.": [right[0], right[-1], *right[1:-1]],
            "The model's own replies are missing, and it has no memory of them.": [
                each for each in right if not each["content"].startswith("reply")
            ],
            "Feedback comes from outside the model, so its role is 'user'.": [
                each | {"role": "assistant"} if each["content"].startswith("feedback") else each
                for each in right
            ],
            "Put the question before the attempts to answer it.": [
                *(each for each in right if each["content"] != question),
                {"role": "user", "content": question},
            ],
            "In an attempt the reply is the assistant's, and the feedback is the user's.": [
                each | {"role": swapped.get(each["content"].split()[0], each["role"])}
                for each in right
            ],
            "Here a tool's result has the role 'user'.": [
                each | {"role": "tool"} if each["content"].startswith("feedback") else each
                for each in right
            ],
            "Send every attempt, not only the latest.": build_messages(
                system, examples, question, attempts[-1:]
            ),
        }
        expect(answer, [system, examples, question, attempts], right, mistakes)


def _said(call: Any) -> str:
    return json.dumps({"thought": "I look.", "call": call})


@exercise(rebuilds=[parse_tool_call, parse_call])
def check_parse_tool_call(answer: Answer, rng: Generator) -> None:
    path, key = f"shop{rng.integers(99)}.py", f"key{rng.integers(99)}"
    read, nothing = _said({"tool": "read", "path": path}), Call("")
    reading = Call("read", {"path": path})
    edit = {"path": path, "old": "{}", "new": f"{{'{key}': 1}}\nx = 2"}
    editing = _said({"tool": "edit", **edit})
    broken = 'A reply with no call in it gives Call("").'
    cases = [
        (_said({"tool": "test"}), Call("test"), "The arguments are the entries other than `tool`."),
        (read, reading, "The arguments are the entries other than `tool`."),
        ("I am sorry.", nothing, broken),
        ("", nothing, broken),
        (f"Here:\n```json\n{read}\n```\nDone.", reading, "Leave out the text around the JSON."),
        (
            f"So: {editing}. OK?",
            Call("edit", edit),
            "A string may hold braces: go to the last one.",
        ),
        (editing.replace("\\n", "\n"), Call("edit", edit), "Allow a real line break in a string."),
        (read[:-2], nothing, 'A reply that was cut off gives Call("").'),
        (read[:-1], nothing, 'A reply that was cut off gives Call("").'),
        ('{"thought": "I look."}', nothing, 'JSON with no `call` gives Call("").'),
        (_said("test"), nothing, 'A `call` that is not a dict gives Call("").'),
        (_said({"path": path}), nothing, 'A `call` with no `tool` gives Call("").'),
        (_said({"tool": 7}), nothing, 'A `tool` that is not a string gives Call("").'),
        (json.dumps({"call": {"tool": key}}), Call(key), "Accept any tool, and need no thought."),
    ]
    for text, expected, mistake in cases:
        got = answer(text)
        if not isinstance(got, Call):
            raise answer.wrong("Return a Call, whatever the reply holds.", got, expected)
        if not close([got.tool, got.arguments], [expected.tool, expected.arguments]):
            if text == cases[0][0] and close(got.tool, ""):
                mistake = (
                    "You found no call in a valid reply. Does your slice include the last `}`?"
                )
            raise answer.wrong(mistake, got, expected)


def _refusal(answer: Answer, arguments: tuple[str, str, str], rule: str) -> str:
    """The message of the ToolError that these arguments must cause."""
    try:
        got = answer(*arguments)
    except Raised as error:
        if error.name in ("NotPlain", "ValueError"):
            name = "Refuse with `raise ToolError(...)`. Do not return it, or raise another error."
            raise Mistake(name, f"{answer.latest_call()}\n  error:    {error.summary()}") from None
        if error.name != "ToolError":
            raise
        if not str(error).strip():
            raise Mistake("Give the ToolError a message.", answer.latest_call()) from None
        return str(error)
    raise Mistake(rule, f"{answer.latest_call()}\n  got:      {show(got)}")


@exercise(rebuilds=[replace_once])
def check_replace_once(answer: Answer, rng: Generator) -> None:
    cost, fee = rng.choice(["price", "amount", "charge"]), rng.choice(["postage", "deposit"])
    lines = [*["#"] * rng.integers(2, 9), "def bill(order):", f"    total = {cost} - {fee}"]
    lines += ["    if order.empty:", "        return None", *["#"] * 3, "    return None", ""]
    text, wrong = "\n".join(lines), lines[-8]
    for old, new in [(f"{cost} - ", f"{cost} + "), ("bill(order):\n    total", "f():\n    t")]:
        expect(answer, [text, old, new], text.replace(old, new), {"Nothing has changed.": text})
    expect(answer, [text, wrong + "\n", ""], text.replace(wrong + "\n", ""))
    _refusal(answer, (text, wrong, wrong), "Refuse an edit whose `old` and `new` are the same.")
    _refusal(answer, (text, "@@", "x"), "Refuse an `old` that is not in the text.")

    def unhelpful(rule: str, message: str) -> Mistake:
        return Mistake(rule, f"{answer.latest_call()}\n  message:  {show(message)}")

    message = _refusal(answer, (text, "", "x"), "Refuse an `old` that is empty.")
    if len(re.findall("[0-9]+", message)) > 2:
        raise unhelpful("If `old` is empty, say that, and list no lines.", message)

    for old, line in [(f"total={cost}-{fee}", wrong), ("if order.emty:", lines[-7])]:
        message = _refusal(answer, (text, old, "x"), "Refuse an `old` that is not in the text.")
        if line.strip() not in message:
            raise unhelpful("When `old` is not found, quote the most similar line.", message)
        if "def bill" in message or "return None" in message:
            raise unhelpful("Quote only the most similar line, and not the others.", message)

    alike = "total = 100\ntotal = 250\ntotal = 375\n"
    message = _refusal(
        answer, (alike, "total=250", "x"), "Refuse an `old` that is not in the text."
    )
    if "100" in message or "375" in message:
        raise unhelpful("Quote only the most similar line, and not the others.", message)

    for old in ("return None", "order", "return None\n"):
        message = _refusal(answer, (text, old, "x"), "Refuse an `old` that occurs more than once.")
        places = {number for number, line in enumerate(lines, 1) if old in f"{line}\n"}
        said = set(map(int, re.findall("[0-9]{1,9}", message)))
        if not places <= said:
            from_zero = {number - 1 for number in places} <= said
            rule = "When `old` occurs more than once, give the line number of each place."
            rule = (
                "`old` may go on past a line break. Say where it starts." if "\n" in old else rule
            )
            raise unhelpful("Count the lines from 1." if from_zero else rule, message)


class _Episode:
    """A model and an environment, which name the rule that an agent's loop breaks."""

    shared = ("step",)

    def __init__(self, rng: Generator, replies: list[str], ends: int, turns: int, cap: int) -> None:
        self.system, self.task = numbered(rng, "text", 2)
        self.results = [{"output": each} for each in numbered(rng, "result", len(replies))]
        self.replies, self.ends, self.turns, self.cap = replies, ends, turns, cap
        self.asked = self.stepped = 0

    def attempts(self) -> list[tuple[str, str]]:
        return list(zip(self.replies, map(describe, self.results), strict=True))[: self.stepped]

    def ask(self, messages: Any) -> Reply:
        if self.replies[: self.asked][-1:] == ["outage"]:
            raise Mistake(OUTAGE)
        if self.stepped < self.asked:
            raise Mistake("Every reply takes one step, even a reply with no call in it.")
        if self.asked == self.ends:
            raise Mistake("The episode was done, and you asked the model again.")
        if self.asked == self.turns:
            name = "You asked again after the tokens of all calls had reached `max_tokens`."
            spent = f"  spent:    {100 * self.asked} tokens, read and written"
            raise Mistake(
                name, f"{spent}\n  allowed:  {self.cap}, and an equal total has reached it"
            )
        expected = build_messages(self.system, [], self.task, self.attempts())
        if not close(messages, expected):
            name = "Send the whole history: each reply's text, and its observation as `describe`d."
            raise Mistake(name, f"  got:      {show(messages)}\n  expected: {show(expected)}")
        self.asked += 1
        if self.replies[self.asked - 1] == "outage":
            raise OSError("the model cannot be reached")
        return Reply(self.replies[self.asked - 1], prompt_tokens=70, completion_tokens=30)

    def step(self, call: Any) -> tuple[dict[str, str], float, bool]:
        if self.stepped == self.asked:
            raise Mistake("Take one step for each reply, and none of your own.")
        expected = parse_tool_call(self.replies[self.stepped])
        given = [call.tool, call.arguments] if isinstance(call, Call) else None
        if not close(given, [expected.tool, expected.arguments]):
            name = "Give `env.step` the Call that is in the reply."
            raise Mistake(name, f"  got:      {show(call)}\n  expected: {show(expected)}")
        self.stepped += 1
        return self.results[self.stepped - 1], -0.01, self.stepped == self.ends


@exercise(supplies=[build_messages, parse_tool_call])
def check_agent_loop(answer: Answer, rng: Generator) -> None:
    first, second, third = (_said({"tool": "read", "path": p}) for p in numbered(rng, "file", 3))
    submit = _said({"tool": "submit"})
    # The replies, the turn on which the environment is done, the cap, and the turns to be taken.
    for replies, ends, cap, turns in [
        ([submit], 1, 1000, 1),
        ([first, second, submit], 3, 1000, 3),
        ([first, "I am sorry.", first, submit], 4, 1000, 4),
        ([first, second], 2, 1000, 2),
        ([submit, first], 2, 1000, 2),  # an environment may refuse to take a submission
        ([first, second, third, submit], 4, 200, 2),
        ([first, second, third, submit], 4, 201, 3),
        ([first, submit], 2, 1, 1),
    ]:
        episode = _Episode(rng, replies, ends, turns, cap)
        got = answer(episode.ask, episode, episode.system, episode.task, cap)
        if episode.stepped < turns:
            name = "You stopped early: the episode was not done, and tokens were left."
            if episode.asked == turns:
                name = "Run the call in the last reply too, even if it used up the tokens."
            raise Mistake(
                name, f"  replies:  {show(replies)}\n  allowed:  {cap} tokens, at 100 a call"
            )
        if not close(got, episode.attempts()):
            name = "Return (the reply's text, its described observation) for every turn."
            raise answer.wrong(name, got, episode.attempts())
    episode = _Episode(rng, [first, "outage"], 2, 2, 1000)
    try:
        answer(episode.ask, episode, episode.system, episode.task, 1000)
    except Raised as error:
        if error.name == "OSError":
            return
        raise
    raise Mistake(OUTAGE)


@exercise(rebuilds=[pass_at_k])
def check_pass_at_k(answer: Answer, rng: Generator) -> None:
    drawn = int(rng.integers(12, 30)), int(rng.integers(2, 5)), int(rng.integers(2, 6))
    for n, c, k in [(4, 1, 1), (4, 1, 2), (4, 0, 2), (4, 3, 2), (5, 1, 5), drawn, (2000, 2, 900)]:
        right = pass_at_k(n, c, k)
        mistakes = {
            "That is the chance that all k are wrong.": 1 - right,
            "That can draw one sample twice, and is too low on average.": 1 - (1 - c / n) ** k,
            "That is pass@1, whatever k is.": c / n,
            "That is pass@n, or you divided with `//`. Use k samples, and `/`.": float(c > 0),
        }
        expect(answer, [n, c, k], right, mistakes)
