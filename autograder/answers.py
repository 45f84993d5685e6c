"""The learner's side of a check: find the answer in the notebook's namespace, and call it.

In a notebook this runs in the kernel; in the grader, in the confined child. It sits beside the
learner's code, so nothing here awards a mark. It can only explain why one is lost.
"""

import builtins
import contextlib
import functools
import importlib
import inspect
import io
import linecache
import sys
import traceback
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from autograder.reading import stubs

Name = tuple[str, str]  # a library function, as its module and its name
_TOOL = 3  # an id of `sys.monitoring` that no debugger, profiler or coverage tool takes


class Missing(Exception):
    """The notebook has no function of the exercise's name."""


class Blank(Exception):
    """The function is still the stub."""


class StubLeftIn(Exception):
    """The function has an answer, below the stub's `raise`."""


class Borrowed(Exception):
    """The answer called the library function that the exercise rebuilds."""


class Printed(io.StringIO):
    """Keeps the start of what is printed, and drops the rest."""

    LIMIT = 10_000

    def write(self, text: str) -> int:
        if (room := self.LIMIT - self.tell()) >= 0:
            super().write(text if len(text) <= room else f"{text[:room]}\n[the rest was cut]\n")
        return len(text)


class Answers:
    """A notebook's functions, as a check calls them."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self._printed = Printed()

    def printed(self) -> str:
        """What the latest call printed. It is shown only if that call was the one that failed."""
        return self._printed.getvalue()

    def call(
        self,
        name: str,
        rebuilds: list[Name],
        supplies: list[Name],
        args: list[Any],
        kwargs: dict[str, Any],
        through: Name | None = None,
    ) -> Any:
        """Call the function `name`, with `supplies` in place and a watch on `rebuilds`.

        If `through` names a library function, that is called with the answer and then `args`.
        """
        if not callable(answer := self.namespace.get(name)):
            raise Missing
        if through:
            answer = functools.partial(_function(*through), answer)
        self._printed = Printed()
        right_parts = {part: _function(module, part) for module, part in supplies}
        try:
            with (
                _swapped(self.namespace, right_parts),
                _swapped(vars(sys), {"stdout": self._printed, "stderr": self._printed}),
                _swapped(vars(builtins), {"input": no_input}),
                _watching_for(rebuilds),
            ):
                return answer(*args, **kwargs)
        except NotImplementedError as error:
            raise _explain_stub(error) from None


def first_argument_after(answer: Callable[..., Any], *args: Any) -> Any:
    """Call the answer, and return its first argument, which it may have changed."""
    answer(*args)
    return args[0]


def no_input(prompt: object = "") -> str:
    """Stands in for `input` during a check."""
    raise EOFError("nobody is there to answer input() while a notebook is checked")


@functools.cache
def _function(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


@contextlib.contextmanager
def _swapped(namespace: dict[str, Any], values: dict[str, Any]) -> Iterator[None]:
    before = {name: namespace[name] for name in values if name in namespace}
    namespace.update(values)
    try:
        yield
    finally:
        for name in values.keys() - before.keys():
            namespace.pop(name, None)
        namespace.update(before)


@contextlib.contextmanager
def _watching_for(functions: list[Name]) -> Iterator[None]:
    """Notice the functions' code being run, so that no alias, wrapper or reload hides a call.

    `sys.monitoring` reports other code only once. `sys.settrace` would slow down every call.
    """
    if not functions:
        yield
        return
    codes = {inspect.unwrap(_function(*name)).__code__: ".".join(name) for name in functions}
    watched = {(code.co_filename, code.co_name): name for code, name in codes.items()}
    monitoring, start, called = sys.monitoring, sys.monitoring.events.PY_START, []

    def on_start(code: CodeType, offset: int) -> object:
        if name := watched.get((code.co_filename, code.co_name)):
            called.append(name)
        return monitoring.DISABLE

    if not monitoring.get_tool(_TOOL):
        monitoring.use_tool_id(_TOOL, "autograder")
    events = monitoring.get_events(_TOOL)
    before = monitoring.register_callback(_TOOL, start, on_start)
    monitoring.set_events(_TOOL, start)
    monitoring.restart_events()
    try:
        yield
    finally:
        monitoring.set_events(_TOOL, events)
        monitoring.register_callback(_TOOL, start, before)
        monitoring.restart_events()  # for a watch that is round this one
    if called:
        raise Borrowed(called[0])


def _explain_stub(error: NotImplementedError) -> Exception:
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    source = "".join(linecache.getlines(frame.f_code.co_filename))
    for stub in stubs(source):
        if stub.line == line:
            return StubLeftIn() if stub.blocks_code else Blank() if stub.is_all else error
    return error if source else Blank()
