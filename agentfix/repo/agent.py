"""A coding agent: ask the model for a tool call, run it, show it the result, and repeat.

The model chooses every action. A harness, which is lesson 7's folder, says all the rest:

    guardrails.md, skills/NAME.md   the system message
    instructions.md                 follows the issue, where a small model is likelier to obey it
    tools.md                        `NAME: what it does` for each tool on offer, and `NAME: yes`
                                    for each of the environment's `SETTINGS` that is on
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentfix.data import DATA
from agentfix.env import Observation
from agentfix.errors import InputError
from agentfix.harness.files import Harness, load
from agentfix.llm.model import Message, Model, Reply, Request, function_tool, object_schema
from agentfix.llm.recording import tool_output
from agentfix.repo.env import MAX_TURNS, RUN_SECONDS, SETTINGS, TOOLS, Call, Permission, RepoEnv
from agentfix.repo.episodes import Episode
from agentfix.repo.tasks import RepoTask
from agentfix.rollout import Step, Trace
from agentfix.text import is_utf8

__all__ = ["Caps", "RepoAgent", "describe", "load_harness", "parse_call", "parse_tool_call"]

JSON_FORM = 'Reply with one JSON object: {"thought": "...", "call": {"tool": "NAME", ...arguments}}'


def load_harness(name: str = "careful") -> Harness:
    """The shipped harness "careful" or "plain", or else the one in the folder of that name."""
    return load(DATA / "repo" / "harnesses" / name if name in ("careful", "plain") else Path(name))


@dataclass(frozen=True)
class Caps:
    """When to give up. They are checked before each turn, so the last turn may overshoot."""

    turns: int = MAX_TURNS
    tokens: int = 300_000  # read and written, over all calls: each call reads the history again
    seconds: float = 1800.0
    run_seconds: float = RUN_SECONDS


@dataclass(frozen=True)
class RepoAgent:
    """A model with a harness. With a live model, call `require_confinement` first."""

    model: Model
    harness: Harness
    native_tools: bool = False  # the provider's own tool calls, or else JSON held to a schema
    caps: Caps = Caps()
    temperature: float = 0.3
    seed: int = 0
    clock: Callable[[], float] = time.monotonic
    permission: Permission | None = None

    def run(self, task: RepoTask, on_step: Callable[[Episode], None] = lambda _: None) -> Episode:
        """Play one episode. `on_step` is given the episode so far, after each turn."""
        env, caps, trace = self.environment(task), self.caps, list[Step]()
        episode = Episode(task.id, task.spec, dict(self.harness.files), self.seed, trace)
        deadline = self.clock() + caps.seconds
        while not episode.ending:
            reply = self.model.reply(self.request(task.public_view(), trace))
            call = parse_call(reply)
            observation, reward, done = env.step(call)
            trace.append(Step(len(trace) + 1, call, observation, reward))

            episode.patch = env.patch()
            if done:
                episode.ending = "submitted" if env.submitted else "out of turns"
            elif episode.tokens >= caps.tokens:
                episode.ending = "out of tokens"
            elif self.clock() >= deadline:
                episode.ending = "out of time"
            on_step(episode)
        return episode

    def environment(self, task: RepoTask) -> RepoEnv:
        """The task's environment, with the harness's tools and settings."""
        lines = self.harness.files.get("tools.md", "").splitlines()
        return RepoEnv(
            task,
            list(self.tools()),
            settings=[each for each in SETTINGS if f"{each}: yes" in lines],
            max_turns=self.caps.turns,
            seconds=self.caps.run_seconds,
            permission=self.permission,
        )

    def request(self, task: RepoTask, trace: Trace) -> Request:
        """What to ask next. A model remembers nothing, so each call tells it everything again."""
        messages = [
            {"role": "system", "content": self.system_message()},
            {"role": "user", "content": self.task_message(task)},
        ]
        for step in trace:
            messages += exchange(step)
        request, tools = Request(messages, (), self.temperature, self.seed), self.tools()
        if self.native_tools:
            offer = [function_tool(name, tools[name], **_arguments(name)) for name in tools]
            return replace(request, tools=offer)
        calls = [object_schema(tool={"enum": [name]}, **_arguments(name)) for name in tools]
        schema = object_schema(thought={"type": "string", "maxLength": 300}, call={"anyOf": calls})
        return replace(request, schema=schema)

    def tools(self) -> dict[str, str]:
        """The tools that the harness offers, and what it says of each."""
        lines = (
            line.partition(":") for line in self.harness.files.get("tools.md", "").splitlines()
        )
        tools = {name: text.strip() for name, _, text in lines if name in TOOLS}
        if "submit" not in tools:
            raise InputError("the harness's tools.md needs a line such as `submit: Finish.`")
        return tools

    def task_message(self, task: RepoTask) -> str:
        """The issue, and how to go about it."""
        return f"The issue:\n{task.spec}\n\n{self.harness.files.get('instructions.md', '')}".strip()

    def system_message(self) -> str:
        """The harness as text. A schema only limits a reply, so the tools are described too."""
        files, tools = self.harness.files, self.tools()
        skills = sorted(name for name in files if name.startswith("skills/"))
        parts = [files.get(name, "") for name in ["guardrails.md", *skills]]
        if not self.native_tools:
            menu = (f"{name}({', '.join(TOOLS[name])}): {tools[name]}" for name in tools)
            parts += ["\n".join(["The tools:", *menu]), JSON_FORM]
        return "\n\n".join(part.strip() for part in parts if part)


def _arguments(tool: str) -> dict[str, Any]:
    return {name: {"type": "string"} for name in TOOLS[tool]}


def parse_call(reply: Reply) -> Call:
    """The reply's first tool call, or the JSON in its text. It never raises."""
    if reply.tool_calls:
        first = reply.tool_calls[0]
        if isinstance(arguments := _json(first.arguments or "{}"), dict):
            return Call(first.name, arguments, reply.text, reply)
    return replace(parse_tool_call(reply.text), reply=reply)


def parse_tool_call(text: str) -> Call:
    """The call in the JSON from the text's first brace to its last. If none, its tool is ""."""
    match _json(text[text.find("{") : text.rfind("}") + 1]):
        case {"call": {"tool": str(tool)} as call} as whole:
            arguments = {name: value for name, value in call.items() if name != "tool"}
            return Call(tool, arguments, str(whole.get("thought", "")))
    return Call("", {}, text)


def _json(text: str) -> Any:
    try:
        value = json.loads(text, strict=False)  # models put real line breaks in strings
        return value if is_utf8(json.dumps(value, ensure_ascii=False)) else None
    except ValueError, RecursionError:
        return None


def exchange(step: Step) -> list[Message]:
    """One step as two messages: what the model said, and what came of it."""
    reply, result = step.action.reply, describe(step.observation)
    if not (reply.tool_calls and step.action.tool):  # a server may refuse a broken call's history
        said = {"role": "assistant", "content": reply.text or "..."}
        return [said, {"role": "user", "content": result}]
    first = reply.tool_calls[0]  # only it was run, and each call in a history needs an answer
    first = replace(first, arguments=first.arguments or "{}")
    said = replace(reply, tool_calls=(first,)).message()
    return [said, {"role": "tool", "tool_call_id": first.id, "content": result}]


def describe(observation: Observation) -> str:
    """An observation as the model reads it."""
    match observation:
        case {"error": error}:
            return f"Error: {error}"
        case {"private_tests": verdict}:
            return f"Submitted. The final tests: {describe(verdict)}"
        case {"public_tests": verdict, "output": output}:
            return f"{output} The tests: {describe(verdict)}"
        case {"passed": passed, "exit_code": code, "output": output}:
            return f"{'OK' if passed else f'FAILED (exit code {code})'}\n{tool_output(output)}"
    return observation["output"] or "(nothing)"
