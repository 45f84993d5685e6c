"""A permission rule: code that decides which tool calls may run, whatever the model was told.

It is an allowlist, so a call that it does not know is refused. It cannot judge what an allowed edit
says, and the tests then run that code. The sandbox limits the damage there.
"""

from collections.abc import Collection

from agentfix.repo.env import Call

__all__ = ["is_allowed"]

SAFE_TOOLS = ("list", "search", "read", "test", "submit")
SAFE_PROGRAMS = ("ls", "cat", "grep", "head", "wc")
SHELL_SYMBOLS = ";&|<>`$()\n"  # these start another command, or write a file


def is_allowed(call: Call, writable: Collection[str]) -> bool:
    """Whether a call only looks at the repository, or edits one of the `writable` files."""
    match call.tool, call.arguments:
        case "edit" | "rewrite", {"path": str(path)}:
            return path in writable
        case "shell", {"command": str(command)} if set(command).isdisjoint(SHELL_SYMBOLS):
            return command.strip(" ").partition(" ")[0] in SAFE_PROGRAMS
    return call.tool in SAFE_TOOLS
