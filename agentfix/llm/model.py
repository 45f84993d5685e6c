"""What the course needs of a language model: a request goes in, and a reply comes out."""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from agentfix.errors import InputError
from agentfix.sandbox.wire import Record

__all__ = ["CapSpent", "Metered", "Model", "Outage", "Reply", "Request", "ToolCall"]

Message = dict[str, Any]  # as in OpenAI's chat format: {"role": "user", "content": "..."}


@dataclass(frozen=True)
class Request:
    """One call to a model: the whole conversation so far, and how to sample the reply."""

    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]] = ()
    temperature: float = 0.0
    seed: int = 0  # tells apart the samples of one prompt
    schema: dict[str, Any] | None = None  # a JSON Schema, to which the server holds the reply


def object_schema(**fields: Any) -> dict[str, Any]:
    """The JSON Schema of an object that has all these fields."""
    return {"type": "object", "properties": fields, "required": list(fields)}


def function_tool(name: str, description: str, **fields: Any) -> dict[str, Any]:
    """A tool, as a `Request` offers it."""
    function = {"name": name, "description": description, "parameters": object_schema(**fields)}
    return {"type": "function", "function": function}


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: str  # meant to be JSON, but a model wrote it
    extra: dict[str, Any] = field(default_factory=dict, repr=False)  # as in `Reply`

    @staticmethod
    def of(id: str, name: str, arguments: Any, extra: dict[str, Any] | None = None) -> ToolCall:
        """A tool call whose arguments may be already parsed, as some servers and TRL give them."""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return ToolCall(id, name, text, extra or {})


@dataclass(frozen=True)
class Reply(Record):
    """What a model sent back: some text, some tool calls, or both."""

    text: str
    prompt_tokens: int = 0  # both counts are 0 if the server gives none
    completion_tokens: int = 0
    tool_calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False  # it reached the limit on tokens
    extra: dict[str, Any] = field(default_factory=dict, repr=False)  # a provider's own fields

    def message(self) -> Message:
        """The reply as a message of the history, with the fields that its provider needs back."""
        message: Message = {"role": "assistant", "content": self.text, **self.extra}
        for call in self.tool_calls:
            function = {"name": call.name, "arguments": call.arguments}
            entry = {"id": call.id, "type": "function", "function": function, **call.extra}
            message.setdefault("tool_calls", []).append(entry)
        return message


def text_of(content: str | Sequence[dict[str, Any]] | None) -> str:
    """The text in a message's content, which may be a list of parts. Reasoning is left out."""
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(str(p.get("text") or "") for p in content if p.get("type", "text") == "text")


class Model(Protocol):
    """A language model: live, recorded or scripted."""

    def reply(self, request: Request, /) -> Reply:
        """Answer, or raise. A model that cannot be reached has not given a wrong answer."""


class Outage(OSError):
    """The model gave no usable reply, for a reason that is not its own fault."""


class CapSpent(InputError):
    """One more call would go past the cap."""


class Metered:
    """A `Model` that counts another's calls and tokens, and refuses any call past `max_calls`.

    Threads may share one. It cannot be pickled, since each copy would have the whole cap to spend.
    """

    def __init__(self, model: Model, max_calls: int) -> None:
        if max_calls < 0:
            raise InputError(f"the cap on model calls cannot be negative, as {max_calls} is")
        self.model, self.max_calls = model, max_calls
        self.calls = self.prompt_tokens = self.completion_tokens = 0
        self._lock = threading.Lock()

    def reply(self, request: Request) -> Reply:
        """The model's reply, or `CapSpent`."""
        with self._lock:
            if self.calls >= self.max_calls:
                raise CapSpent(
                    f"the cap of {self.max_calls} model calls is spent ({self.prompt_tokens:,} "
                    f"tokens in, {self.completion_tokens:,} out); raise it with --max-calls, or "
                    "max_calls in Python"
                )
            self.calls += 1  # a call that fails may be charged for too
        reply = self.model.reply(request)
        with self._lock:
            self.prompt_tokens += reply.prompt_tokens
            self.completion_tokens += reply.completion_tokens
        return reply
