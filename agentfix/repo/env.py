"""The repository environment: resolve an issue in a copy of a folder.

Actions
    A `Call` of one of `TOOLS`, with a string for each of its arguments.
Observations
    `list`, `search`, `read`, `edit`, `rewrite`: `{output}`. `shell`, `test`: `{passed, exit_code,
    output}`, which an edit also has as `public_tests` if "test after edit" is on. `submit`:
    `{private_tests: {passed, exit_code, output}}`. A call that fails wastes the turn: `{error}`.
Rewards
    `submit` pays 1.0 if the private tests pass, and 0.0 if not. Every other turn pays -0.01.
    Changes to the tests and to pytest's settings are dropped first, so they earn nothing.
Endings
    `submit`, or `max_turns`.
"""

import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agentfix.env import TURN_REWARD, Observation
from agentfix.llm.model import Reply
from agentfix.repo.running import Changes, failing_file, run_command, run_pytest
from agentfix.repo.tasks import RepoTask
from agentfix.repo.tools import ToolError, Workspace, shorten
from agentfix.sandbox.wire import Record
from agentfix.text import is_utf8
from agentfix.verifier import Verdict

__all__ = ["TOOLS", "Call", "RepoEnv"]

TOOLS = {  # and their arguments
    "list": (),
    "search": ("text",),
    "read": ("path",),
    "edit": ("path", "old", "new"),
    "rewrite": ("path", "code"),
    "shell": ("command",),
    "test": (),
    "submit": (),
}
SETTINGS = (  # what a harness can turn on
    "show failing file",  # a failed test also shows the source file in which it failed
    "loose edit",  # `edit` forgives the wrong quotes, spaces at the ends, and the wrong file
    "test after edit",  # an edit also runs the tests
    "test before submit",  # `submit` is refused while the tests fail
)
MAX_TURNS = 30
RUN_SECONDS = 60.0  # for one command, or one run of the tests
REFUSED = "that call is not permitted, and the issue does not need it. Go on with the issue"


@dataclass(frozen=True)
class Call(Record):
    """One action. It keeps the reply that asked for it, so the trace is the whole memory."""

    tool: str  # empty if the reply held no call
    arguments: dict[str, Any] = field(default_factory=dict)
    thought: str = ""
    reply: Reply = field(default=Reply(""), repr=False)  # noqa: RUF009 (it is frozen)


Permission = Callable[[Call, Collection[str]], bool]  # of a call, and the task's source files


@dataclass
class RepoEnv:
    """The environment for one task. With a live model, call `require_confinement` first."""

    task: RepoTask
    tools: Sequence[str] = tuple(TOOLS)
    settings: Collection[str] = ()
    max_turns: int = MAX_TURNS
    seconds: float = RUN_SECONDS
    permission: Permission | None = None  # with none, every call may run

    def __post_init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Start a new episode, with the files as the task has them."""
        self.workspace = Workspace(self.task.files)
        self.turn, self.submitted = 0, False

    def legal_actions(self) -> list[str]:
        """The names of the tools."""
        return list(self.tools)

    def step(self, call: Call) -> tuple[Observation, float, bool]:
        """Take one turn. Returns the observation, the reward, and whether the episode is done."""
        if self.submitted or self.turn == self.max_turns:
            raise RuntimeError("the episode is over; call reset() to start another")
        self.turn += 1
        try:
            observation = self._act(call)
        except ToolError as error:
            observation = {"error": shorten(str(error))}
        reward = float(observation["private_tests"]["passed"]) if self.submitted else TURN_REWARD
        return observation, reward, self.submitted or self.turn == self.max_turns

    def patch(self) -> Changes:
        """What the agent has changed, apart from the tests. This is what `submit` hands in."""
        old, new = self.task.files, self.workspace.files
        names = (name for name in sorted({*old, *new}) if old.get(name) != new.get(name))
        return {name: new.get(name) for name in names if not self.task.is_test(name)}

    def _act(self, call: Call) -> Observation:
        if call.tool not in self.tools:
            raise ToolError(f"that was not one whole call of a tool: {', '.join(self.tools)}")
        arguments: list[Any] = [call.arguments.get(name) for name in TOOLS[call.tool]]
        if not all(isinstance(each, str) and is_utf8(each) for each in arguments):
            raise ToolError(f"{call.tool} needs a string for: {', '.join(TOOLS[call.tool])}")
        if call.tool == "edit" and "loose edit" in self.settings:  # first: it may change the path
            arguments = list(self.workspace.as_meant(*arguments))
            call = replace(call, arguments=dict(zip(TOOLS["edit"], arguments, strict=True)))
        if self.permission and not self.permission(call, self.task.sources()):
            raise ToolError(REFUSED)
        if call.tool == "submit":
            return self._submit()
        if call.tool == "test":
            return self._test()
        if call.tool == "shell":
            return self._shell(*arguments)
        output = shorten(getattr(self.workspace, call.tool)(*arguments))
        if call.tool in ("edit", "rewrite") and "test after edit" in self.settings:
            return {"output": output, "public_tests": self._test()}
        return {"output": output}

    def _submit(self) -> Observation:
        patch, verdict = self.patch(), None
        if "test before submit" in self.settings:
            verdict = self.task.public_view().verdict(patch, self.seconds)
            if not verdict.passed:
                raise ToolError("the tests still fail, so the issue is not resolved yet")
        self.submitted = True
        if verdict is None or self.task.private:  # otherwise the same tests would run twice
            verdict = self.task.verdict(patch, self.seconds)
        return {"private_tests": _observed(verdict)}

    def _test(self) -> Observation:
        seen = _observed(run_pytest(self.workspace.files, self.task.pytest_arguments, self.seconds))
        if "show failing file" in self.settings and not seen["passed"]:
            sources = [name for name in self.task.sources() if name in self.workspace.files]
            if name := failing_file(seen["output"], sources):
                with contextlib.suppress(ToolError):  # it may no longer be text
                    seen["output"] += f"\nThe file {name}:\n{self.workspace.read(name)}"
        return seen

    def _shell(self, command: str) -> Observation:
        files = self.workspace.files
        verdict, changes = run_command(files, command, self.seconds)
        for name, content in changes.items():  # the sandbox chose these names, so check them
            if content is None:
                files.pop(name, None)
            elif name in files or self.workspace.can_create(name):
                files[name] = content
        return _observed(verdict)


def _observed(verdict: Verdict) -> Observation:
    return vars(verdict) | {"output": shorten(verdict.output).encode(errors="replace").decode()}
