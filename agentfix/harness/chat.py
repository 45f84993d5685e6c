"""A chat model as the executor: the one-function agent, with its prompt read from the harness.

guardrails.md, tools.md   the system message          tries: 2         replies, with test feedback
instructions.md           comes before the task       show: spec       hide the function's body
skills/NAME.md            come after the task         test first: yes  show how the code fails now

The three lines on the right are settings, which go in `tools.md`.
"""

from dataclasses import dataclass, replace

from agentfix.env import Observation
from agentfix.errors import InputError
from agentfix.harness.files import Harness
from agentfix.harness.loop import Executor, Trajectory
from agentfix.llm.agent import (
    MAX_OUTPUT,
    REPAIR,
    SPEC_ONLY,
    TEMPERATURE,
    ModelAction,
    ModelAgent,
    Prompt,
    build_messages,
)
from agentfix.llm.model import Model, Request
from agentfix.llm.recording import tool_output
from agentfix.llm.tasks import spec_only
from agentfix.repair.env import TEST_SECONDS, Action, CodeEnv
from agentfix.rollout import Environment, Policy, Step, Trace
from agentfix.tasks import Task

__all__ = ["Chat"]

# Each setting's values. The first is the default.
SETTINGS = {"tries": ("1", "2", "3"), "show": ("code", "spec"), "test first": ("no", "yes")}
MAX_PROMPT = 12_000  # characters of harness


def prompt_harness(system: str, ask: str) -> Harness:
    """A harness that holds only a system message and the first line of each task."""
    return Harness({"guardrails.md": f"{system}\n", "instructions.md": f"{ask}\n"})


BASE = prompt_harness(REPAIR.system, REPAIR.ask)


@dataclass(frozen=True)
class Chat(Executor):
    """The `Executor` for a chat model. With a live one, call `require_confinement` first.

    For a task with no entry point, such as a review, the reply itself is the deliverable.
    """

    model: Model
    base: Harness = BASE
    seconds: float = TEST_SECONDS  # for one run of the tests

    def check(self, harness: Harness) -> None:
        """Refuse a harness that is too long, or has a setting that is out of range."""
        if sum(map(len, harness.files.values())) > MAX_PROMPT:
            raise InputError(f"a chat model's harness has at most {MAX_PROMPT:,} characters")
        _parse(harness)

    def environment(self, task: Task) -> Environment:
        """Lesson 5's environment, or one for a written answer."""
        return CodeEnv(task, seconds=self.seconds) if task.entry_point else WritingEnv()

    def policy(self, harness: Harness, task: Task, seed: int) -> Policy:
        """The model, prompted as the harness says."""
        settings, system, ask, skills = _parse(harness)

        def write(trace: Trace, legal: list[str]) -> Action:
            messages = build_messages(system, (), _join(ask, task.spec, task.source, skills), ())
            reply = self.model.reply(Request(messages, (), TEMPERATURE, seed))
            return ModelAction("submit", reply.text.strip(), reply=reply)

        if not task.entry_point:
            return write
        hidden = settings["show"] == "spec"
        return _HarnessedAgent(
            self.model,
            Prompt(system, ask, (SPEC_ONLY if hidden else REPAIR).examples),
            tries=int(settings["tries"]),
            seed=seed,
            shown=(spec_only(task) if hidden else task).source,
            skills=skills,
            test_first=settings["test first"] == "yes",
        ).policy


@dataclass(frozen=True)
class _HarnessedAgent(ModelAgent):
    shown: str = ""  # the code as the model sees it
    skills: str = ""
    test_first: bool = False

    def policy(self, trace: Trace, legal: list[str]) -> Action:
        if self.test_first and len(trace) == 1 and "test" in legal:
            return Action("test", report=True)
        action = super().policy(trace, legal)
        untested = "test" in legal and Trajectory.of(trace).passed is None
        if action.kind == "test" or (action.kind == "submit" and untested):
            return replace(action, kind="test", report=True)  # the editor needs a pass rate
        return action

    def question(self, trace: Trace) -> str:
        question = self.prompt.question(trace[0].observation | {"source": self.shown})
        if self.test_first and trace[0].observation["public_tests"] is not None:
            question += f"\nAt present the tests give:\n{tool_output(first_failure(trace[1]))}"
        return _join(question, self.skills)


class WritingEnv:
    """An environment of one turn, for a task whose deliverable is text: submit it as `source`."""

    def reset(self) -> None:
        """There is no state."""

    def legal_actions(self) -> list[str]:
        """Only `submit`."""
        return ["submit"]

    def step(self, action: Action) -> tuple[Observation, float, bool]:
        """Take the text. There are no tests, and so no reward."""
        return {"source": action.source}, 0.0, True


def first_failure(step: Step) -> str:
    """The message of the first test that failed at a step, or else "passed"."""
    failures = (test["message"] for test in step.observation["tests"] if not test["passed"])
    return next(failures, "passed")[:MAX_OUTPUT]


def _parse(harness: Harness) -> tuple[dict[str, str], str, str, str]:
    """The settings, the system message, and the text before and after the task."""
    files, prose = harness.files, []
    settings = {name: values[0] for name, values in SETTINGS.items()}
    for line in files.get("tools.md", "").splitlines():
        name, colon, value = (part.strip() for part in line.lower().partition(":"))
        if not (colon and name in SETTINGS):
            prose.append(line)
        elif value in SETTINGS[name]:
            settings[name] = value
        else:
            raise InputError(f"tools.md: `{name}` is one of {', '.join(SETTINGS[name])}")
    skills = _join(*(files[name] for name in sorted(files) if name.startswith("skills/")))
    system = _join(files.get("guardrails.md", ""), *prose)
    return settings, system, files.get("instructions.md", "").strip(), skills


def _join(*parts: str) -> str:
    return "\n".join(filter(None, map(str.strip, parts)))
